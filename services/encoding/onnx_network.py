"""The network in this process."""

from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from offermatch.services.domain.offers import Vectors


class OnnxNetwork:
    def __init__(self, path: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # its idle threads spin, and the graph is too small to gain from them
        self._session = onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])

    def run(self, tokens: NDArray[np.int32]) -> Vectors:
        vectors: Vectors = self._session.run(["vectors"], {"tokens": tokens})[0]
        return vectors

"""The network in this process."""

from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from offermatch.services.domain.offers import Vectors

SMALL_BYTES = 5_000_000  # such a graph gains nothing from threads


class OnnxNetwork:
    def __init__(self, path: Path, threads: int = 0) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1 if path.stat().st_size < SMALL_BYTES else threads  # 0 is all cores
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])

    def run(self, tokens: NDArray[np.int32]) -> Vectors:
        vectors: Vectors = self._session.run(["vectors"], {"tokens": tokens})[0]
        return vectors

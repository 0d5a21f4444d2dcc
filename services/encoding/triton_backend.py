"""Runs inside Triton, as `model.py`. It may import only numpy and onnxruntime."""

from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import triton_python_backend_utils as triton


class TritonPythonModel:
    def initialize(self, args: dict[str, str]) -> None:
        providers: list[Any] = ["CPUExecutionProvider"]
        if args["model_instance_kind"] == "GPU" and "CUDAExecutionProvider" in onnxruntime.get_available_providers():
            providers.insert(0, ("CUDAExecutionProvider", {"device_id": int(args["model_instance_device_id"])}))
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        path = Path(args["model_repository"], args["model_version"], "encoder.onnx")
        self._session = onnxruntime.InferenceSession(str(path), options, providers=providers)
        triton.Logger.log_info(f"{args['model_name']} runs on {self._session.get_providers()[0]}")

    def execute(self, requests: list[Any]) -> list[Any]:
        """The requests of one dynamic batch run as one, padded to the widest."""
        parts = [np.from_dlpack(triton.get_input_tensor_by_name(request, "tokens")) for request in requests]
        width = max(part.shape[1] for part in parts)
        tokens = np.concatenate([np.pad(part, ((0, 0), (0, width - part.shape[1]))) for part in parts])
        vectors = self._session.run(["vectors"], {"tokens": tokens})[0]
        ends = np.cumsum([len(part) for part in parts])[:-1]
        # Under numpy 2 Triton's plain constructor gives empty tensors; under numpy 1 its DLPack one hangs.
        tensor = triton.Tensor if np.__version__.startswith("1.") else triton.Tensor.from_dlpack
        return [triton.InferenceResponse([tensor("vectors", each.copy())]) for each in np.split(vectors, ends)]

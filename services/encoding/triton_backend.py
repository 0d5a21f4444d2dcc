"""Runs inside Triton, as `model.py`. It may import no package but numpy and onnxruntime."""

import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import triton_python_backend_utils as triton

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"


class TritonPythonModel:
    def initialize(self, args: dict[str, str]) -> None:
        on_gpu = args["model_instance_kind"] == "GPU"
        providers = [(CUDA, {"device_id": int(args["model_instance_device_id"])}), CPU] if on_gpu else [CPU]
        # The instances share the server's cores. They must not spin, since the other networks use the same cores.
        instances = sum(group["count"] for group in json.loads(args["model_config"])["instance_group"])
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads = max(1, len(os.sched_getaffinity(0)) // instances)
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        path = Path(args["model_repository"], args["model_version"], "encoder.onnx")
        self._session = onnxruntime.InferenceSession(str(path), options, providers=providers)
        # ONNX Runtime moves to the CPU by itself, with only a warning: when CUDA does not start, and when a run fails.
        self._session.disable_fallback()
        provider = self._session.get_providers()[0]
        if on_gpu and provider != CUDA:
            raise triton.TritonModelException(
                f"{args['model_name']} was given a GPU, but ONNX Runtime cannot use CUDA. Install onnxruntime-gpu for "
                "this server's CUDA version. To run on the CPU, start Triton with an empty CUDA_VISIBLE_DEVICES."
            )
        triton.Logger.log_info(f"{args['model_instance_name']} runs on {provider}, threads: {threads}")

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

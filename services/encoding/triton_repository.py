"""A Triton model repository, from a model folder's networks."""

import warnings
from pathlib import Path
from typing import Literal, NamedTuple

from offermatch.services.encoding.encoder import LARGEST_BATCH
from offermatch.services.encoding.ngrams import DIMENSIONS
from offermatch.services.encoding.triton_placement import place

Backend = Literal["python", "onnxruntime"]

_CONFIG = """\
name: "{name}"
backend: "{backend}"
default_model_filename: "{file}"
max_batch_size: {largest_batch}
input [{{ name: "tokens", data_type: TYPE_INT32, dims: [-1], allow_ragged_batch: {ragged} }}]
output [{{ name: "vectors", data_type: TYPE_FP32, dims: [{dimensions}] }}]
dynamic_batching {{ max_queue_delay_microseconds: 500 }}
instance_group [{{ count: {instances}, kind: {kind} }}]
"""


class Serving(NamedTuple):
    backend: Backend = "python"
    instances: int = 2  # on each device; one computes while the other's tensors travel
    gpu: bool = False  # required, so that a server without one cannot load the model


def served_name(fingerprint: str) -> str:
    """The fingerprint is in the name, so a worker cannot get another encoder's vectors."""
    return f"offermatch_encoder_{fingerprint}"


def write_repository(
    network: Path,
    fingerprint: str,
    repository: Path,
    dimensions: int = DIMENSIONS,
    half: bool = False,
    largest_batch: int = LARGEST_BATCH,
    serving: Serving | None = None,
) -> Path:
    folder, (backend, instances, gpu) = repository / served_name(fingerprint), serving or Serving()
    files = {"1/encoder.onnx": _in_half_precision(network) if half else network.read_bytes()}
    if in_python := backend == "python":
        files["1/model.py"] = Path(__file__).with_name("triton_backend.py").read_bytes()
    config = _CONFIG.format(
        name=folder.name,
        backend=backend,
        file="model.py" if in_python else "encoder.onnx",
        largest_batch=largest_batch,
        # The ONNX Runtime backend would flatten ragged requests, so it batches only those of one width.
        ragged=str(in_python).lower(),
        dimensions=dimensions,
        instances=instances,
        kind="KIND_GPU" if gpu else "KIND_AUTO",  # each GPU, or the CPU where there is none
    )
    place(folder, files | {"config.pbtxt": config.encode()})  # last, since it names the others
    return folder


def _in_half_precision(network: Path) -> bytes:
    """Its output stays in single precision, and so do the steps that would overflow or lose bits."""
    import onnx
    from onnxruntime.transformers.float16 import DEFAULT_OP_BLOCK_LIST, convert_float_to_float16
    from onnxruntime.transformers.onnx_model import OnnxModel

    kept = [*DEFAULT_OP_BLOCK_LIST, "ReduceL2"]
    with warnings.catch_warnings(action="ignore"):
        halved = OnnxModel(convert_float_to_float16(onnx.load(network), keep_io_types=True, op_block_list=kept))
    halved.topological_sort()
    return bytes(halved.model.SerializeToString())

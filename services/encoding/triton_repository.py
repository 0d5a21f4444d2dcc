"""A Triton model repository, from a model folder's networks."""

import shutil
import warnings
from pathlib import Path

from offermatch.services.encoding.encoder import LARGEST_BATCH
from offermatch.services.encoding.ngrams import DIMENSIONS

# With no `kind`, Triton starts an instance on each GPU, or on the CPU where there is none.
_CONFIG = """\
name: "{name}"
backend: "python"
max_batch_size: {largest_batch}
input [{{ name: "tokens", data_type: TYPE_INT32, dims: [-1], allow_ragged_batch: true }}]
output [{{ name: "vectors", data_type: TYPE_FP32, dims: [{dimensions}] }}]
dynamic_batching {{ max_queue_delay_microseconds: 500 }}
instance_group [{{ count: 1 }}]
"""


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
) -> Path:
    folder = repository / served_name(fingerprint)
    (folder / "1").mkdir(parents=True, exist_ok=True)
    (_copy_in_half_precision if half else shutil.copyfile)(network, folder / "1" / "encoder.onnx")
    shutil.copyfile(Path(__file__).with_name("triton_backend.py"), folder / "1" / "model.py")
    config = _CONFIG.format(name=folder.name, largest_batch=largest_batch, dimensions=dimensions)
    (folder / "config.pbtxt").write_text(config)
    return folder


def _copy_in_half_precision(network: Path, copy: Path) -> None:
    """Its output stays in single precision, and so do the steps that would overflow or lose bits."""
    import onnx
    from onnxruntime.transformers.float16 import DEFAULT_OP_BLOCK_LIST, convert_float_to_float16
    from onnxruntime.transformers.onnx_model import OnnxModel

    kept = [*DEFAULT_OP_BLOCK_LIST, "ReduceL2"]
    with warnings.catch_warnings(action="ignore"):
        halved = OnnxModel(convert_float_to_float16(onnx.load(network), keep_io_types=True, op_block_list=kept))
    halved.topological_sort()
    onnx.save(halved.model, copy)

"""A pretrained image network, from the hub or a folder, as an ONNX file. Only this module needs torch."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import orjson
import torch
import transformers
from onnxruntime import InferenceSession
from onnxruntime.quantization import QuantType, quantize_dynamic
from transformers.utils.hub import cached_file

from offermatch.services.domain.errors import OffermatchError
from offermatch.services.pictures.decoding import SIDE
from offermatch.services.pictures.quantising import sketches, smooth

FAITHFUL = 0.92  # the cosine of 8-bit vectors with the true ones, on sketches; photos stay closer
_VISION_TOWERS = {
    "siglip": "SiglipVisionModel",
    "clip": "CLIPVisionModelWithProjection",
}


class Backbone(torch.nn.Module):
    """Takes the table that `decoding.pixels` makes, so that it travels like any other network's tokens."""

    def __init__(self, name: str) -> None:
        super().__init__()
        transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
        transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
        try:
            kind = transformers.AutoConfig.from_pretrained(name).model_type
            self.model = getattr(transformers, _VISION_TOWERS.get(kind, "AutoModel")).from_pretrained(name).float()
            colours = orjson.loads(Path(cached_file(name, "preprocessor_config.json") or "").read_bytes())
            self.mean, self.spread = (
                255 * torch.tensor(colours[each]).view(1, 3, 1, 1) for each in ("image_mean", "image_std")
            )
            self.dimensions = int(self.eval()(torch.zeros((1, SIDE * SIDE), dtype=torch.int32)).shape[1])
        except (OSError, ValueError, KeyError, TypeError, ImportError, RuntimeError) as error:
            cause = f"The image network {name} cannot be loaded: {str(error).strip().splitlines()[0]}"
            remedy = f"Give the name on Hugging Face, or the folder, of a vision model that takes {SIDE} pixels square."
            raise OffermatchError(cause, remedy) from None

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        packed = tokens.reshape(-1, 1, SIDE, SIDE)
        colours = torch.cat([packed // 256**at % 256 for at in range(3)], dim=1).float()
        found: Any = self.model(pixel_values=(colours - self.mean) / self.spread)
        pooled = found.image_embeds if "image_embeds" in found else found.pooler_output
        return torch.nn.functional.normalize(pooled.flatten(1), dim=1)


def export_network(name: str, path: Path, quantised: bool = True) -> int:
    """Returns the length of its vectors. It stays in floating point if 8 bits would change them."""
    with torch.no_grad(), warnings.catch_warnings(action="ignore"), _quietly():
        backbone = Backbone(name)
        if quantised:
            smooth(backbone)
        onnx.save(_graph_of(backbone), path)
        if quantised:
            small, examples = path.with_suffix(".8"), sketches(seed=2)[:4]
            # Seven bits for the weights: before VNNI, x86 adds two products in 16 bits, and would overflow.
            options = {"per_channel": True, "reduce_range": True, "weight_type": QuantType.QInt8}
            quantize_dynamic(path, small, ["MatMul"], **options)
            session = InferenceSession(str(small), providers=["CPUExecutionProvider"])
            vectors = np.vstack([session.run(None, {"tokens": row[None]})[0] for row in examples.numpy()])
            if (vectors * backbone(examples).numpy()).sum(axis=1).mean() >= FAITHFUL:
                small.replace(path)
            small.unlink(missing_ok=True)
    return backbone.dimensions


def _graph_of(backbone: Backbone) -> onnx.ModelProto:
    program = torch.onnx.export(
        backbone,
        (torch.zeros((2, SIDE * SIDE), dtype=torch.int32),),
        input_names=["tokens"],
        output_names=["vectors"],
        dynamic_shapes={"tokens": {0: "pictures"}},
        opset_version=20,
        verbose=False,
    )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    del model.graph.value_info[:]
    for part in (model.graph, *model.graph.node, *model.graph.input, *model.graph.output, *model.graph.initializer):
        del part.metadata_props[:]  # source paths, which would change the fingerprint
    return model


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter and the quantiser give advice that no user can take."""
    handlers = logging.root.handlers[:]
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)
        logging.root.handlers[:] = handlers

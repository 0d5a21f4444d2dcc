"""From torch to an ONNX file that takes `tokens` and gives `vectors`."""

import logging
import warnings
from pathlib import Path

import onnx
import torch
from numpy.typing import ArrayLike


def device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def export(network: torch.nn.Module, path: Path, sample: ArrayLike = ((1, 2, 3), (1, 2, 0))) -> None:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    example = torch.tensor(sample, dtype=torch.int32)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network.cpu().eval(),
            (example,),
            input_names=["tokens"],
            output_names=["vectors"],
            dynamic_shapes=[{0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC}],
            opset_version=18,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    # The exporter notes source paths, which would change the fingerprint from one machine to the next.
    graph = model.graph
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        del part.metadata_props[:]
    onnx.save(model, path)

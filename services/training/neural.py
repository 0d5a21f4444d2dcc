"""The n-gram encoder in torch: its definition, its training and its export. Only this file needs the torch extra."""

import logging
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from numpy.typing import NDArray

from offermatch.services.encoding.ngrams import BUCKETS, DIMENSIONS, ngram_buckets, tokens

SEED = 7
BLOCKS = 4
BATCH = 256
EPOCHS = 2
MOST_PAIRS = 40_000
TEMPERATURE = 0.07
LEARNING_RATE = 0.02


class NgramEncoder(torch.nn.Module):
    """A weighted bag of n-grams under a fixed sparse random projection.

    Each bucket adds its weight to one dimension in each block, with a sign. That keeps cosines about as well
    as a dense projection does, at a sixty-fourth of the work and the size.
    """

    slots: torch.Tensor

    def __init__(self, weights: NDArray[np.float32]) -> None:
        super().__init__()
        self.weights = torch.nn.Parameter(torch.from_numpy(weights.copy()))
        random = np.random.default_rng(SEED)
        width = DIMENSIONS // BLOCKS
        dimensions = random.integers(width, size=(BUCKETS, BLOCKS)) + width * np.arange(BLOCKS)
        negative = random.integers(2, size=(BUCKETS, BLOCKS))
        self.register_buffer("slots", torch.from_numpy((dimensions + DIMENSIONS * negative).astype(np.int16)))

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        buckets = tokens.long()
        weights = (self.weights[buckets] * (buckets > 0)).unsqueeze(2).expand(-1, -1, BLOCKS).flatten(1)
        sums = weights.new_zeros(tokens.shape[0], 2 * DIMENSIONS)
        sums = sums.scatter_add(1, self.slots[buckets].flatten(1).long(), weights)
        return torch.nn.functional.normalize(sums[:, :DIMENSIONS] - sums[:, DIMENSIONS:], dim=1, eps=1e-6)


def fit_encoder(
    texts: Sequence[str], same: Sequence[tuple[str, str]], path: Path, progress: Callable[[str], None]
) -> None:
    """Starts from inverse document frequencies, and tunes them so that `same` pairs lie closer than others."""
    counts = np.zeros(BUCKETS)
    for start in range(0, len(texts), 10_000):
        counts += np.bincount(ngram_buckets(texts[start : start + 10_000])[1], minlength=BUCKETS)
    # The floor keeps n-grams that another catalog is full of from outweighing all that this one knows.
    rarity = np.log((len(texts) + 2) / (counts + 1 + len(texts) / 2_000))
    encoder = NgramEncoder(rarity.astype(np.float32))
    torch.set_num_threads(1)  # faster for tensors this small, and the same weights on every run
    device = "cuda" if torch.cuda.is_available() else "cpu"
    _tune(encoder.to(device), same, device, progress)
    export(encoder.cpu().eval(), path)


def _tune(encoder: NgramEncoder, same: Sequence[tuple[str, str]], device: str, progress: Callable[[str], None]) -> None:
    optimizer = torch.optim.Adam(encoder.parameters(), lr=LEARNING_RATE)
    random = np.random.default_rng(SEED)
    for epoch in range(EPOCHS):
        progress(f"tuning the encoder, pass {epoch + 1} of {EPOCHS}")
        order = random.permutation(len(same))[:MOST_PAIRS]
        for start in range(0, len(order), BATCH):
            sides = zip(*(same[at] for at in order[start : start + BATCH]), strict=True)
            left, right = (encoder(torch.from_numpy(tokens(side)).to(device)) for side in sides)
            cosines = left @ right.T / TEMPERATURE
            partners = torch.arange(len(cosines), device=device)
            loss = sum(torch.nn.functional.cross_entropy(each, partners) for each in (cosines, cosines.T))
            optimizer.zero_grad()
            torch.autograd.backward(torch.as_tensor(loss))
            optimizer.step()


def export(encoder: NgramEncoder, path: Path) -> None:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            encoder,
            (torch.ones((2, 3), dtype=torch.int32),),
            input_names=["tokens"],
            output_names=["vectors"],
            dynamic_shapes={"tokens": {0: "texts", 1: "ngrams"}},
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

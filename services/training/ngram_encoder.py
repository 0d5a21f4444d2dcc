"""The n-gram encoder in torch: its definition and its training."""

import copy
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from offermatch.services.domain.offers import Vectors
from offermatch.services.encoding.ngrams import BUCKETS, DIMENSIONS, ngram_buckets, tokens
from offermatch.services.scoring.terms import Indices
from offermatch.services.training.contrastive import Partners, batches, contrastive_loss
from offermatch.services.training.export import device, export

SEED = 7
BLOCKS = 4
BATCH = 512
MOST_EPOCHS = 6
MOST_PAIRS = 12_000  # in a pass
WEAK_COSINE = 0.1  # partners this far apart share only a label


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

    def run(self, tokens: NDArray[np.int32]) -> Vectors:
        with torch.no_grad():
            vectors: Vectors = self(torch.from_numpy(tokens)).numpy()
        return vectors


def untuned_encoder(texts: Sequence[str]) -> NgramEncoder:
    """Its weights are inverse document frequencies."""
    counts = np.zeros(BUCKETS)
    for start in range(0, len(texts), 10_000):
        counts += np.bincount(ngram_buckets(texts[start : start + 10_000])[1], minlength=BUCKETS)
    # The floor keeps n-grams that another catalog is full of from outweighing all that this one knows.
    rarity = np.log((len(texts) + 2) / (counts + 1 + len(texts) / 2_000))
    return NgramEncoder(rarity.astype(np.float32))


def fit_encoder(
    start: NgramEncoder, partners: Partners, rate: float, path: Path, progress: Callable[[str], None]
) -> None:
    """Tunes a copy for as long as held-out partners draw closer."""
    encoder = copy.deepcopy(start).to(device())
    optimizer = torch.optim.Adam(encoder.parameters(), lr=rate)
    held_out, threads = partners.pairs(held_out=True), torch.get_num_threads()

    def loss(pairs: Indices) -> torch.Tensor:
        left, right = (
            encoder(torch.from_numpy(tokens([partners.texts[at] for at in side])).to(device())) for side in pairs.T
        )
        strong = ((left * right).sum(1) >= WEAK_COSINE) | (not torch.is_grad_enabled())
        return contrastive_loss(left[strong], right[strong], partners.products[pairs[:, 0]][strong.cpu().numpy()])

    def held_out_loss() -> float:
        with torch.no_grad():
            return loss(held_out).item() if len(held_out) else 0.0

    torch.set_num_threads(1)  # faster for tensors this small, and the same weights on every run
    best, best_weights = held_out_loss(), encoder.weights.detach().clone()
    for epoch in range(MOST_EPOCHS):
        progress(f"tuning the encoder, pass {epoch + 1}")
        for batch in batches(partners.pairs()[:MOST_PAIRS], BATCH):
            optimizer.zero_grad()
            torch.autograd.backward(loss(batch))
            optimizer.step()
        if not (now := held_out_loss()) < best:
            break
        best, best_weights = now, encoder.weights.detach().clone()
    torch.set_num_threads(threads)
    encoder.weights.data = best_weights
    export(encoder, path)

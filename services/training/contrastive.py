"""The metric loss that both encoders are tuned with."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from offermatch.services.scoring.terms import Indices

TEMPERATURE = 0.07
HELD_OUT_SHARE = 0.1
MOST_HELD_OUT = 2_048


@dataclass
class Partners:
    """Texts, each with the number of its product."""

    texts: Sequence[str]
    products: Indices

    def __post_init__(self) -> None:
        self._random = np.random.default_rng(7)
        self._held_out = (self._random.random(self.products.max() + 1) < HELD_OUT_SHARE)[self.products]

    def pairs(self, held_out: bool = False) -> Indices:
        """Each text that has a partner, with one of them: another on each call."""
        order = np.lexsort([self._random.random(len(self.products)), self.products])
        order = order[self._held_out[order] == held_out]
        products = self.products[order]
        following = np.arange(len(order)) + 1
        ends = following == np.searchsorted(products, products, side="right")
        following[ends] = np.searchsorted(products, products)[ends]
        pairs = np.column_stack([order, order[following]])
        pairs = self._random.permutation(pairs[pairs[:, 0] != pairs[:, 1]])
        return pairs[:MOST_HELD_OUT] if held_out else pairs


def batches(pairs: Indices, size: int) -> Iterator[Indices]:
    return (pairs[start : start + size] for start in range(0, len(pairs), size))


def contrastive_loss(left: torch.Tensor, right: torch.Tensor, products: Indices) -> torch.Tensor:
    """Each vector must pick its partner from the other side. Other offers of its product are no wrong answer."""
    numbers = torch.as_tensor(products, device=left.device)
    also_right = (numbers[:, None] == numbers).fill_diagonal_(False)
    cosines = (left @ right.T / TEMPERATURE).masked_fill(also_right, -100)
    partners = torch.arange(len(cosines), device=left.device)
    return torch.nn.functional.cross_entropy(torch.cat([cosines, cosines.T]), partners.repeat(2))

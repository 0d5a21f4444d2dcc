"""The cross-encoder's part: it reads both offers at once, and only where the trees are unsure."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec import Struct

from offermatch.services.domain.offers import Offer
from offermatch.services.encoding.encoder import Transformer
from offermatch.services.encoding.wordpieces import spelled_out

CLOSE = 3.0  # log-odds, either way


class Blend(Struct, frozen=True, forbid_unknown_fields=True):
    """How the two opinions add up."""

    trees: float
    cross_encoder: float
    bias: float


def in_fixed_order(left: Offer, right: Offer) -> tuple[str, str]:
    """So that the score is the same from either side."""
    first, second = sorted((spelled_out(left), spelled_out(right)))
    return first, second


@dataclass(frozen=True)
class SecondOpinion:
    read: Transformer[tuple[str, str]]
    blend: Blend

    @staticmethod
    def wanted(log_odds: float) -> bool:
        return abs(log_odds) < CLOSE

    def __call__(self, pairs: Sequence[tuple[Offer, Offer]], first_opinions: Sequence[float]) -> list[float]:
        opinions = self.read([in_fixed_order(*pair) for pair in pairs])[:, 0]
        blended = self.blend.trees * np.array(first_opinions) + self.blend.cross_encoder * opinions + self.blend.bias
        return list(map(float, blended))

"""Which words and values a pair shares and which it does not, hashed so that a linear model can weigh each one.

Rarity cannot tell "pro" from "new". Labels can.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from offermatch.services.scoring.terms import Column, Indices

BUCKETS = 1 << 19
_STATE_STRIDE = 0x2545F


class Wording(NamedTuple):
    """One entry for each term of each side of each pair."""

    pair: Indices
    bucket: Indices

    def weighed(self, weights: NDArray[np.float32], pairs: int) -> Column:
        return np.bincount(self.pair, weights[self.bucket], pairs)


class Side(NamedTuple):
    """What one offer of each pair has, seen from the other."""

    columns: dict[str, Column]
    wording: Wording


def wording_of(pair: Indices, hashes: Indices, state: Column) -> Wording:
    return Wording(pair, (hashes + state * _STATE_STRIDE) % BUCKETS)


def joined(parts: Sequence[Wording]) -> Wording:
    return Wording(*map(np.concatenate, zip(*parts, strict=True)))

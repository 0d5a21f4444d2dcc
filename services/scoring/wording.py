"""Which words and values a pair shares and which it does not, hashed so that a linear model can weigh each one.

Rarity cannot tell "pro" from "new". Labels can.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from offermatch.services.loops import step
from offermatch.services.scoring.terms import Column, Indices

BUCKETS = 1 << 19
_STATE_STRIDE = 0x2545F


class Wording(NamedTuple):
    """One entry for each term of each side of each pair."""

    pair: Indices
    bucket: Indices

    def weighed(self, weights: NDArray[np.float32], pairs: int) -> Column:
        return np.bincount(self.pair, weights[self.bucket], pairs)


@step
def bucket_of(term_hash: int, state: int) -> int:
    return (term_hash + state * _STATE_STRIDE) % BUCKETS

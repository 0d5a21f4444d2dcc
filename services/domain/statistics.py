"""What a catalog has counted of its words and shops. It keeps the counts, so that every worker scores alike."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

WORD_BUCKETS, TOKEN_BUCKETS = 1 << 18, 1 << 17
# One array holds all counts: that of titles, those of hashed words, and five for each hashed token.
TITLES, WORDS = 0, 1
SEEN, MET_ELSEWHERE, STATED_ELSEWHERE, MET_IN_SHOP, LACKED_IN_SHOP, SIZE = (
    WORDS + WORD_BUCKETS + plane * TOKEN_BUCKETS for plane in range(6)
)

Counts = NDArray[np.uint32]
Increments = NDArray[np.uint32]  # rows of a place among the counts, and what to add there


def no_counts() -> Counts:
    return np.zeros(SIZE, np.uint32)


def no_increments() -> Increments:
    return np.empty((0, 2), np.uint32)


def incremented(counts: Counts, increments: Increments) -> Counts:
    """A copy, since other threads may still score with the old counts."""
    if len(increments):
        counts = counts.copy()
        np.add.at(counts, increments[:, 0], increments[:, 1])
    return counts


def summed(increments: Increments) -> Increments:
    """With one row for each place."""
    counts = incremented(no_counts(), increments)
    return np.column_stack([places := np.flatnonzero(counts), counts[places]]).astype(np.uint32)


class ShopCounts(NamedTuple):
    offers: int = 0
    relistings: int = 0  # offers that repeated another of the shop's own


class LoggedCounts(NamedTuple):
    revision: int  # of the latest commit among them
    increments: Increments
    whole: bool  # they start from nothing, and not from the revision that was asked for

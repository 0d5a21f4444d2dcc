"""What the catalog itself says of each word: how rare it is, and whether it tells offers apart.

A word that other shops' nearest offers state too belongs to the product. One that a shop's own nearest offer lacks
tells its variants apart. Neither needs a label.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Self
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from offermatch.services.domain import statistics as at
from offermatch.services.domain.offers import Extraction, Profile, unpack_vectors
from offermatch.services.domain.statistics import Counts, Increments, incremented, no_counts
from offermatch.services.loops import loop
from offermatch.services.scoring.terms import Indices, Pairs
from offermatch.services.scoring.tokens import HASH, Tokens

PRIOR_TITLES = 500  # how many of the catalog's titles the model's prior is worth
RAREST = 1 / 5_000  # so that weights mean the same in a small catalog as in a large one
VOTE = 16  # what an identical neighbour adds to a count; one that is less alike adds less
TOKEN_STATISTICS, BY_CATALOG_SIZE = 7, 3  # the first few grow with the catalog
_IN_CACHE = 128  # pairs whose vectors fit the processor's cache


@dataclass(frozen=True)
class Statistics:
    prior: NDArray[np.float32]  # the share of titles that hold each hashed word
    counts: Counts = field(default_factory=no_counts)

    def plus(self, increments: Increments) -> Self:
        return type(self)(self.prior, incremented(self.counts, increments))

    def word_weights(self, hashes: Indices) -> NDArray[np.float64]:
        buckets = hashes % at.WORD_BUCKETS
        seen = self.counts[at.WORDS + buckets] + PRIOR_TITLES * self.prior[buckets]
        weights: NDArray[np.float64] = np.log(
            1.01 / np.minimum(seen / (int(self.counts[at.TITLES]) + PRIOR_TITLES) + RAREST, 1)
        )
        return weights

    def of_tokens(self, tokens: Tokens) -> NDArray[np.float32]:
        """Columns from 0 to 1, and all near 0 in an empty catalog."""
        buckets = tokens.rows[:, HASH] % at.TOKEN_BUCKETS
        planes = (at.SEEN, at.MET_ELSEWHERE, at.STATED_ELSEWHERE, at.MET_IN_SHOP, at.LACKED_IN_SHOP)
        seen, met, stated, siblings, lacked = (self.counts[plane + buckets].astype(np.float32) for plane in planes)
        titles, doubt = float(self.counts[at.TITLES]), 1.5 * VOTE
        size = titles / (titles + PRIOR_TITLES)
        columns = (
            size * np.log((titles + 1) / (seen + 1)).clip(0, 8) / 8,
            size * np.log(seen.clip(1, 400)) / 6,
            np.full_like(seen, size),
            stated / (met + doubt),
            (met - stated) / (met + doubt),
            lacked / (siblings + doubt),
            (siblings - lacked) / (siblings + doubt),
        )
        return np.column_stack(columns).astype(np.float32)


def count_found(arrivals: Sequence[Profile], found: Sequence[Sequence[Profile]]) -> Increments:
    """`found` holds each one's candidates."""
    return count(arrivals, Pairs.of([(own, other) for own, row in zip(arrivals, found, strict=True) for other in row]))


def count_neighbours(profiles: Sequence[Profile], pairs: Sequence[tuple[int, int]]) -> Increments:
    """For offers that have no order. `pairs` are positions among them."""
    ends = np.array(pairs, np.int64).reshape(-1, 2)
    return count(profiles, Pairs(profiles, ends.max(axis=1, initial=0), ends.min(axis=1, initial=len(profiles))))


def word_buckets(extractions: Sequence[Extraction]) -> Indices:
    words = chain.from_iterable([each.words for each in extractions])
    return np.fromiter(map(crc32, map(str.encode, words)), np.int64) % at.WORD_BUCKETS


def count(arrivals: Sequence[Profile], pairs: Pairs | None = None) -> Increments:
    """What these offers add to a catalog's counts. `pairs` holds each with its candidates."""
    seen = Tokens.of(arrivals).rows[:, HASH] % at.TOKEN_BUCKETS
    words = word_buckets([each.extraction for each in arrivals])
    places = np.concatenate([np.full(len(arrivals), at.TITLES), at.WORDS + words, at.SEEN + seen])
    amounts = np.ones(len(places))
    if pairs and len(pairs.left):
        voted, votes = _votes(Tokens.of(pairs.profiles), *_nearest(pairs))
        places, amounts = np.concatenate([places, voted]), np.concatenate([amounts, votes])
    distinct, numbers = np.unique(places, return_inverse=True)
    return np.column_stack([distinct, np.bincount(numbers, amounts)]).astype(np.uint32)


def _nearest(pairs: Pairs) -> tuple[Indices, Indices, Indices, Indices]:
    """For each left offer, its nearest of another shop and of its own: both ends, whether in one shop, and the vote."""
    vectors, shops = unpack_vectors([each.vector for each in pairs.profiles]), pairs.shops()
    parts = (slice(start, start + _IN_CACHE) for start in range(0, len(pairs.left), _IN_CACHE))
    cosines = np.hstack([np.einsum("ij,ij->i", vectors[pairs.left[at]], vectors[pairs.right[at]]) for at in parts])
    in_shop = (shops[pairs.left] == shops[pairs.right]).astype(np.int64)
    order = np.argsort(-cosines, kind="stable")
    best = order[np.unique((2 * pairs.left + in_shop)[order], return_index=True)[1]]
    votes = np.rint(VOTE * cosines[best].clip(0, 1) ** 4).astype(np.int64)
    return pairs.left[best], pairs.right[best], in_shop[best], votes


@loop
def _votes(tokens: Tokens, left: Indices, right: Indices, in_shop: Indices, votes: Indices) -> tuple[Indices, Indices]:
    rows, _, held = tokens
    size = 2 * (held[left + 1] - held[left] + held[right + 1] - held[right]).sum()
    places, amounts, filled = np.empty(size, np.int64), np.empty(size, np.int64), 0
    for pair in range(len(left)):
        met = at.MET_IN_SHOP if in_shop[pair] else at.MET_ELSEWHERE
        for own, other in ((left[pair], right[pair]), (right[pair], left[pair])):
            for token in range(held[own], held[own + 1] if votes[pair] else 0):
                stated, bucket = False, int(rows[token, HASH]) % at.TOKEN_BUCKETS
                for rival in range(held[other], held[other + 1]):
                    stated |= rows[rival, HASH] == rows[token, HASH]
                places[filled], amounts[filled], filled = met + bucket, votes[pair], filled + 1
                if stated != bool(in_shop[pair]):
                    places[filled], amounts[filled], filled = met + at.TOKEN_BUCKETS + bucket, votes[pair], filled + 1
    return places[:filled], amounts[:filled]

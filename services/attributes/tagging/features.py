"""What the CRF is told about each token: its spelling, its place, and what the dictionary makes of it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from offermatch.services.attributes.tagging.arrays import Ints, mix, ranges
from offermatch.services.attributes.tagging.dictionary import Matches
from offermatch.services.attributes.tagging.tokens import Tokens

HASH_BITS = 21
MAX_FEATURES = 12_000
MIN_COUNT = 2  # a word seen once stays unknown, so that training meets unknown words too

# Columns of `token_features`.
SPELLING = slice(0, 6)
PLACE = slice(8, 13)
LOOKUP = slice(-3, None)

Rows = NDArray[np.uint16]  # for each token, the embeddings of its features


def token_features(tokens: Tokens, categories: Ints, matches: Matches) -> Ints:
    """A row of hashed features a token."""
    repeated = np.ones(len(tokens.words), np.int64)
    repeated[np.unique(tokens.title << 32 | tokens.words, return_index=True)[1]] = 0
    context = [
        categories[tokens.title],
        np.minimum(tokens.before, 8),
        np.minimum(tokens.after, 4),
        repeated,
        *_dictionary_features(len(tokens.words), matches),
    ]
    hashed = mix(np.column_stack(context) * len(context) + np.arange(len(context)), 0)
    features: Ints = np.hstack([tokens.traits, hashed]) & ((1 << HASH_BITS) - 1)
    return features


def _dictionary_features(size: int, matches: Matches) -> list[Ints]:
    """Each token's place in the longest match that covers it and in the surest, with their names."""
    match, token = ranges(matches.start, matches.length)
    offset = token - matches.start[match]
    place = (offset == 0) + 2 * (offset == matches.length[match] - 1)
    rate = matches.rate
    trust = np.digitize(rate, [0.1, 0.3, 0.6])[match]
    name = matches.name[match]
    longest = _winners(size, token, ((matches.length * (rate > 0.1) + rate) * 1000).astype(np.int64)[match])
    surest = _winners(size, token, (rate * 1000).astype(np.int64)[match])
    choices = [(longest, name * 4 + place), (longest, trust * 4 + place), (surest, name * 4 + trust)]
    return [np.append(codes, -1)[winner] for winner, codes in choices]


def _winners(size: int, token: Ints, merit: Ints) -> Ints:
    """For each token, the index of its claim with the most merit, or -1."""
    best = np.full(size, -1)
    np.maximum.at(best, token, merit << 32 | np.arange(len(token)))
    return np.where(best < 0, -1, best & 0xFFFFFFFF)


@dataclass(frozen=True)
class Vocabulary:
    """The features that have an embedding. Row 0 stands for all others."""

    features: Ints

    @classmethod
    def learn(cls, features: Ints) -> "Vocabulary":
        seen, counts = np.unique(features, return_counts=True)
        commonest = np.argsort(-counts, kind="stable")[:MAX_FEATURES]
        return cls(np.sort(seen[commonest[counts[commonest] >= MIN_COUNT]]))

    def rows(self, features: Ints) -> Rows:
        return self._table.take(features)

    @cached_property
    def _table(self) -> Rows:
        table = np.zeros(1 << HASH_BITS, np.uint16)
        table[self.features] = np.arange(1, len(self.features) + 1)
        return table

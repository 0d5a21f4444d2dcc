"""Each offer's words (or codes, or numbers) in flat arrays, so that a whole batch of pairs is compared at once."""

import operator
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]
Column = NDArray[Any]
Texts = NDArray[np.object_]


def texts(strings: Iterable[str]) -> Texts:
    return np.fromiter(strings, object)


def contains(haystacks: Texts, needles: Texts) -> Mask:
    return np.fromiter(map(operator.contains, haystacks.tolist(), needles.tolist()), bool, len(needles))


def spread(counts: Indices) -> tuple[Indices, Indices]:
    """For groups of these sizes laid end to end: each element's group, and its place in it."""
    group = np.repeat(np.arange(len(counts)), counts)
    return group, np.arange(len(group)) - (np.cumsum(counts) - counts)[group]


class Terms:
    def __init__(self, lists: Sequence[Sequence[str]]) -> None:
        flat = list(chain.from_iterable(lists))
        numbering = {term: number for number, term in enumerate(dict.fromkeys(flat))}
        self.spellings = texts(numbering)
        self.lengths = np.fromiter(map(len, numbering), np.int64, len(numbering))
        self.counts = np.fromiter(map(len, lists), np.int64, len(lists))
        self._terms = np.fromiter(map(numbering.__getitem__, flat), np.int64, len(flat))
        self._starts = np.cumsum(self.counts) - self.counts
        held = spread(self.counts)[0] * len(numbering) + self._terms
        self._held = np.append(np.sort(held), np.iinfo(np.int64).max)

    def of(self, offers: Indices) -> tuple[Indices, Indices, Indices]:
        """For each term of each of these offers: which of them it belongs to, its place there, and the term."""
        pair, place = spread(self.counts[offers])
        return pair, place, self._terms[self._starts[offers][pair] + place]

    def held_by(self, offers: Indices, terms: Indices) -> Mask:
        wanted = offers * len(self.spellings) + terms
        held: Mask = self._held[np.searchsorted(self._held, wanted)] == wanted
        return held


class PerPair:
    """Reduces a value for each term to one for each pair."""

    def __init__(self, pair: Indices, pairs: int) -> None:
        self._pair, self._pairs = pair, pairs

    def total(self, values: Column) -> Column:
        return np.bincount(self._pair, values, self._pairs)

    def highest(self, values: Column) -> Column:
        highest = np.zeros(self._pairs)
        np.maximum.at(highest, self._pair, values.astype(np.float64))
        return highest

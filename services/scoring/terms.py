"""Each offer's words (or codes, or numbers) in flat arrays, so that a whole batch of pairs is compared at once."""

import operator
from collections.abc import Iterable, Sequence
from itertools import chain, count
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]
Column = NDArray[Any]
Texts = NDArray[np.object_]


def texts(strings: Iterable[str]) -> Texts:
    return np.fromiter(strings, object)


def contains(haystacks: Texts, needles: Texts) -> Mask:
    return np.fromiter(map(operator.contains, haystacks.tolist(), needles.tolist()), bool, len(needles))


def numbered(strings: Sequence[str]) -> tuple[Texts, Indices]:
    """The distinct strings, and the place of each string among them."""
    numbering = dict(zip(dict.fromkeys(strings), count()))
    return texts(numbering), np.fromiter(map(numbering.__getitem__, strings), np.int64, len(strings))


def spread(counts: Indices) -> tuple[Indices, Indices]:
    """For groups of these sizes laid end to end: each element's group, and its place in it."""
    group = np.repeat(np.arange(len(counts)), counts)
    return group, np.arange(len(group)) - (np.cumsum(counts) - counts)[group]


class Holdings:
    """Which offer holds which of some numbered things."""

    def __init__(self, offers: Indices, things: Indices) -> None:
        self._held = np.append(np.sort(offers << 32 | things), np.iinfo(np.int64).max)

    def __call__(self, offers: Indices, things: Indices) -> Mask:
        wanted = offers << 32 | things
        held: Mask = self._held[np.searchsorted(self._held, wanted)] == wanted
        return held


class Terms:
    def __init__(self, lists: Sequence[Sequence[str]]) -> None:
        self.spellings, self._terms = numbered(list(chain.from_iterable(lists)))
        self.lengths = np.fromiter(map(len, self.spellings), np.int64, len(self.spellings))
        self.counts = np.fromiter(map(len, lists), np.int64, len(lists))
        self._starts = np.cumsum(self.counts) - self.counts
        self.held_by = self.holdings(np.arange(len(self.spellings)))

    def of(self, offers: Indices) -> tuple[Indices, Indices, Indices]:
        """For each term of each of these offers: which of them it belongs to, its place there, and the term."""
        pair, place = spread(self.counts[offers])
        return pair, place, self._terms[self._starts[offers][pair] + place]

    def table(self) -> sparse.csr_array:
        """A row for each offer, with a one for each of its terms."""
        ones, ends = np.ones(len(self._terms), np.float32), np.append(self._starts, len(self._terms))
        return sparse.csr_array((ones, self._terms, ends), shape=(len(self.counts), len(self.spellings)))

    def holdings(self, classes: Indices) -> Holdings:
        """Given a class for each term, which offers hold a term of each class."""
        return Holdings(spread(self.counts)[0], classes[self._terms])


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

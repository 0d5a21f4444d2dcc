"""Each offer's words (or codes, or numbers) in flat arrays, so that a whole batch of pairs is compared in one loop."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple, Self
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from offermatch.services.domain.offers import Profile
from offermatch.services.loops import loop, step

Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]
Column = NDArray[Any]
Letters = NDArray[np.uint8]
Table = NDArray[np.float64]  # a row for each pair

_ONES = 0xFFFFFFFF
_CRC_OF_BYTE = np.array([crc32(bytes([byte]), _ONES) ^ _ONES for byte in range(256)])


def bounds_of(parts: Sequence[Sequence[object]]) -> Indices:
    """Laid end to end, part `n` reaches from bound `n` to bound `n + 1`."""
    return np.fromiter(chain((0,), map(len, parts)), np.int64, len(parts) + 1).cumsum()


class Pairs(NamedTuple):
    """Each offer stands once among the profiles, however many pairs name it."""

    profiles: Sequence[Profile]
    left: Indices
    right: Indices

    @classmethod
    def of(cls, pairs: Sequence[tuple[Profile, Profile]]) -> Self:
        both = list(chain.from_iterable(pairs))
        _, first, places = np.unique(np.fromiter(map(id, both), np.int64), return_index=True, return_inverse=True)
        return cls([both[at] for at in first.tolist()], places[::2].copy(), places[1::2].copy())

    def shops(self) -> Indices:
        return numbered([each.offer.shop for each in self.profiles])


def numbered(names: Sequence[str | None]) -> Indices:
    """Zero for none."""
    numbers = {name: number for number, name in enumerate({*names}, start=1) if name} | {None: 0, "": 0}
    return np.fromiter(map(numbers.__getitem__, names), np.int64, len(names))


class Texts(NamedTuple):
    letters: Letters
    bounds: Indices

    @classmethod
    def of(cls, texts: Sequence[str]) -> Self:
        return cls(np.frombuffer("".join(texts).encode("ascii", "replace"), np.uint8), bounds_of(texts))


class Terms(NamedTuple):
    letters: Letters
    bounds: Indices  # of each term, in the letters
    hashes: Indices  # of each term: its CRC-32
    held: Indices  # the bounds of each offer, in the terms

    @classmethod
    def of(cls, lists: Sequence[Sequence[str]]) -> Self:
        letters, bounds = Texts.of(list(chain.from_iterable(lists)))
        return cls(letters, bounds, _checksums(letters, bounds), bounds_of(lists))


@loop
def _checksums(letters: Letters, bounds: Indices) -> Indices:
    sums = np.empty(len(bounds) - 1, np.int64)
    for term in range(len(sums)):
        rest = _ONES
        for at in range(bounds[term], bounds[term + 1]):
            rest = _CRC_OF_BYTE[(rest ^ int(letters[at])) & 0xFF] ^ rest >> 8
        sums[term] = rest ^ _ONES
    return sums


@step
def holds(hashes: Indices, held: Indices, offer: int, wanted: int) -> bool:
    found = False
    for term in range(held[offer], held[offer + 1]):
        found |= hashes[term] == wanted
    return found


@step
def contains(texts: Letters, bounds: Indices, offer: int, letters: Letters, start: int, length: int) -> bool:
    """Whether the offer's text has `letters[start : start + length]` in it."""
    if length == 0:
        return True
    first, last = letters[start], letters[start + length - 1]
    for at in range(bounds[offer], bounds[offer + 1] - length + 1):
        if (texts[at] == first) & (texts[at + length - 1] == last):
            same = 1
            while same < length and texts[at + same] == letters[start + same]:
                same += 1
            if same == length:
                return True
    return False


@step
def is_letter(code: int) -> bool:
    return 97 <= code <= 122


@step
def is_digit(code: int) -> bool:
    return 48 <= code <= 57

"""Array types, and the few operations that let a whole batch be handled without a Python loop."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float32]
Flags = NDArray[np.bool_]
Weights = dict[str, Floats]


def mix(first: Ints, *others: Ints | int) -> Ints:
    """One 64-bit key for several whole numbers, in order. Overflow is meant."""
    key = first
    for other in others:
        key = (key + 1) * 0x5851F42D4C957F2D
        key = (key ^ (key >> 29)) + other
    return key


def find(ordered: Ints, keys: Ints) -> Ints:
    """Where each key stands in a sorted array, or -1."""
    if not len(ordered):
        return np.full(len(keys), -1)
    at = np.minimum(np.searchsorted(ordered, keys), len(ordered) - 1)
    return np.where(ordered[at] == keys, at, -1)


def ranges(starts: Ints, lengths: Ints) -> tuple[Ints, Ints]:
    """Every index in the given ranges, after the number of the range that it belongs to."""
    owner = np.repeat(np.arange(len(lengths)), lengths)
    return owner, np.arange(len(owner)) + (starts - np.cumsum(lengths) + lengths)[owner]


def runs(keys: Ints) -> tuple[Ints, Ints]:
    """Where each run of equal keys starts, and the number of each key's run."""
    opens = np.ones(len(keys), bool)
    opens[1:] = keys[1:] != keys[:-1]
    return np.flatnonzero(opens), np.cumsum(opens) - 1


def floats(values: NDArray[Any]) -> Floats:
    return values.astype(np.float32, copy=False)

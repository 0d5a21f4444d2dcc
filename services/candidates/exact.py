"""Exact search in memory, for the offers that no index shows yet."""

from collections.abc import Mapping, Sequence

import numpy as np

from offermatch.services.domain.offers import Profile, Vectors
from offermatch.services.domain.ports import NO_ENTRY, Entries

NEAREST = 10
PER_KEY = 4
LEAST_COSINE = 0.2  # unrelated titles reach about this by chance
REACH = 0.3
_ROWS_AT_ONCE = 512


def best(cosines: Vectors, names: Entries) -> tuple[Vectors, Entries]:
    """The highest few of each row, in no order. `names` has one row for all, or one for each."""
    names = np.broadcast_to(names, cosines.shape)
    if cosines.shape[1] > NEAREST:
        columns = np.argpartition(cosines, -NEAREST, axis=1)[:, -NEAREST:]
        cosines, names = np.take_along_axis(cosines, columns, 1), np.take_along_axis(names, columns, 1)
    return cosines, np.where(cosines >= LEAST_COSINE, names, NO_ENTRY)


def within_reach(
    own: Profile, cosines: Sequence[float], names: Sequence[int], known: Mapping[int, Profile]
) -> list[int]:
    """Not those far behind the nearest offer of another shop: they are seldom worth a score."""
    near = [(cosine, name) for cosine, name in zip(cosines, names, strict=True) if name in known]
    shop = own.offer.shop
    least = max((cosine for cosine, name in near if known[name].offer.shop != shop), default=0) - REACH
    return [name for cosine, name in near if cosine >= least]


def nearest_earlier(vectors: Vectors, hidden: Sequence[int] = ()) -> tuple[Vectors, Entries]:
    """For each row, the positions of the nearest rows before it. Those at `hidden` are found by none."""
    findable = vectors.copy()
    findable[list(hidden)] = 0
    cosines = np.full((len(vectors), NEAREST), -1, np.float32)
    positions = np.full((len(vectors), NEAREST), NO_ENTRY, np.int64)
    for start in range(0, len(vectors), _ROWS_AT_ONCE):
        end = min(start + _ROWS_AT_ONCE, len(vectors))
        block = vectors[start:end] @ findable[:end].T
        block[:, start:][~np.tri(end - start, k=-1, dtype=bool)] = -1
        cosines[start:end, :end], positions[start:end, :end] = best(block, np.arange(end))
    return cosines, positions


def sharing_a_key(profiles: Sequence[Profile]) -> list[list[int]]:
    """For each profile, the positions of the latest ones before it that share an exact key."""
    holders: dict[int, list[int]] = {}
    sharers = []
    for at, profile in enumerate(profiles):
        lists = [holders.setdefault(key, []) for key in profile.reading.keys]
        sharers.append([earlier for each in lists for earlier in each[-PER_KEY:]])
        for each in lists:
            each.append(at)
    return sharers

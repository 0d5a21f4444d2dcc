"""Exact search in memory, for the offers that no index shows yet."""

from collections.abc import Mapping, Sequence

import numpy as np

from offermatch.services.domain.offers import Profile, Vectors
from offermatch.services.domain.ports import NO_ENTRY, Entries
from offermatch.services.loops import compile_from_now, loop

NEAREST = 10
PER_KEY = 4
LEAST_COSINE = 0.2  # unrelated titles reach about this by chance
REACH = 0.26
ALWAYS_IN_REACH = 4  # the very nearest may be a variant that another shop words alike
_WORTH_COMPILING = 100_000  # cosines
_ROWS_AT_ONCE = 512
_NOT_EARLIER = ~np.tri(_ROWS_AT_ONCE, k=-1, dtype=bool)


def best(cosines: Vectors, names: Entries) -> tuple[Vectors, Entries]:
    """The highest few of each row, best first. `names` has one row for all, or one for each."""
    if cosines.size >= _WORTH_COMPILING:
        compile_from_now()
    highest, columns = _highest(np.ascontiguousarray(cosines, np.float32), LEAST_COSINE)
    if not cosines.size:
        return highest, columns
    named = np.take_along_axis(np.broadcast_to(names, cosines.shape), columns, 1)
    return highest, np.where(columns == NO_ENTRY, NO_ENTRY, named)


@loop
def _highest(cosines: Vectors, least: float) -> tuple[Vectors, Entries]:
    highest = np.full((len(cosines), NEAREST), -1, np.float32)
    columns = np.full((len(cosines), NEAREST), NO_ENTRY, np.int64)
    for row in range(len(cosines)):
        floor = np.float32(least)
        for column, cosine in enumerate(cosines[row]):
            if cosine > floor:
                at = NEAREST - 1
                while at and highest[row, at - 1] < cosine:
                    highest[row, at], columns[row, at] = highest[row, at - 1], columns[row, at - 1]
                    at -= 1
                highest[row, at], columns[row, at] = cosine, column
                floor = max(floor, highest[row, NEAREST - 1])
    return highest, columns


def within_reach(
    own: Profile, cosines: Sequence[float], names: Sequence[int], known: Mapping[int, Profile]
) -> Sequence[int]:
    """Of a row that is best first: past its first few, not those far behind the nearest known offer of another shop."""
    shop, least = own.offer.shop, LEAST_COSINE
    for at, cosine in enumerate(cosines):
        if cosine < (least if at >= ALWAYS_IN_REACH else LEAST_COSINE):
            return names[:at]
        if (other := known.get(names[at])) and other.offer.shop != shop and cosine - REACH > least:
            least = cosine - REACH
    return names


def nearest_earlier(
    vectors: Vectors, hidden: Sequence[int] = (), first: int = 0, until: Mapping[int, int] | None = None
) -> tuple[Vectors, Entries]:
    """For each row from `first` on, the positions of the nearest rows before it. None finds those at `hidden`.

    A position in `until` is hidden from the row that it names on.
    """
    findable = vectors.copy()
    findable[list(hidden)] = 0
    cosines = np.full((len(vectors), NEAREST), -1, np.float32)
    positions = np.full((len(vectors), NEAREST), NO_ENTRY, np.int64)
    for start in range(first, len(vectors), _ROWS_AT_ONCE):
        end = min(start + _ROWS_AT_ONCE, len(vectors))
        block = vectors[start:end] @ findable[:end].T
        np.copyto(block[:, start:], -1, where=_NOT_EARLIER[: end - start, : end - start])
        for position, row in (until or {}).items():
            if row < end:
                block[max(row - start, 0) :, position] = -1
        cosines[start:end], positions[start:end] = best(block, np.arange(end))
    return cosines[first:], positions[first:]


def superseded_at(profiles: Sequence[Profile]) -> dict[int, int]:
    """Where each offer's next version stands. Its old ones must not crowd out other candidates."""
    latest: dict[str, int] = {}
    superseded = {}
    for at, profile in enumerate(profiles):
        if profile.key in latest:
            superseded[latest[profile.key]] = at
        latest[profile.key] = at
    return superseded


def sharing_a_key(profiles: Sequence[Profile]) -> list[list[int]]:
    """For each profile, the positions of the latest ones before it that share an exact key."""
    holders: dict[int, list[int]] = {}
    before = {later: earlier for earlier, later in superseded_at(profiles).items()}
    sharers = []
    for at, profile in enumerate(profiles):
        for key in profiles[before[at]].extraction.keys if at in before else ():
            holders[key].remove(before[at])
        lists = [holders.setdefault(key, []) for key in profile.extraction.keys]
        sharers.append([earlier for each in lists for earlier in each[-PER_KEY:]])
        for each in lists:
            each.append(at)
    return sharers

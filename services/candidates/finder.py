"""Candidates from the index, the tail, the batch itself, and the catalog's exact keys."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from offermatch.services.candidates.exact import (
    LEAST_COSINE,
    NEAREST,
    PER_KEY,
    best,
    nearest_earlier,
    sharing_a_key,
    superseded_at,
    within_reach,
)
from offermatch.services.candidates.lookalikes import joined, lookalikes
from offermatch.services.candidates.pictured_index import PicturedIndex
from offermatch.services.candidates.rare_words import by_rare_words, effort_at
from offermatch.services.domain.errors import Unavailable
from offermatch.services.domain.offers import Profile, Vectors, unpack_vectors
from offermatch.services.domain.ports import NO_ENTRY, Catalog, Entries, VectorIndex

LONGEST_TAIL = 20_000


class Found(NamedTuple):
    candidates: list[list[Profile]]  # for each profile; never another version of itself
    floors: Vectors  # for each, the cosine that a further offer would need to be among them


class Searched(NamedTuple):
    """What needs nothing that earlier batches are still to commit: the index, and the batch itself.

    One table names both kinds: a stored offer by its entry, and one of this batch by a number below NO_ENTRY.
    """

    earlier: Sequence[Profile]  # they count as the start of the batch
    profiles: Sequence[Profile]
    vectors: Vectors
    watermark: int
    cosines: Vectors
    names: Entries


def search(
    profiles: Sequence[Profile], catalog: Catalog, index: VectorIndex, earlier: Sequence[Profile] = ()
) -> Searched:
    every = unpack_vectors([profile.vector for profile in (*earlier, *profiles)])
    vectors = every[len(earlier) :]
    # The watermark is read before the search, so whatever the index hides is in the tail.
    _, watermark = index.reach(head := catalog.head())
    cosines, positions = nearest_earlier(every, first=len(earlier), until=superseded_at([*earlier, *profiles]))
    names = np.where(positions == NO_ENTRY, NO_ENTRY, _name(0) - positions)
    if watermark:
        narrow = index.large_from < watermark <= head.posted
        indexed, entries = index.search(vectors, NEAREST, effort_at(watermark) if narrow else 1.0)
        if narrow:
            more, holders = by_rare_words([each.extraction for each in profiles], vectors, entries, catalog)
            indexed, entries = np.hstack([indexed, more]), np.hstack([entries, holders])
        indexed = np.where((entries == NO_ENTRY) | (entries > watermark), -1, indexed)
        cosines, names = np.hstack([cosines, indexed]), np.hstack([names, entries])
    return Searched(earlier, profiles, vectors, watermark, cosines, names)


def find_candidates(
    profiles: Sequence[Profile], catalog: Catalog, index: VectorIndex, searched: Searched | None = None
) -> Found:
    """Stored offers, and earlier ones of the batch."""
    if not profiles:
        return Found([], np.empty(0, np.float32))
    if not (searched and searched.profiles == profiles and not searched.earlier):
        searched = search(profiles, catalog, index)
    return found_by(searched, catalog, index)


def found_by(searched: Searched, catalog: Catalog, index: VectorIndex) -> Found:
    """What the search named, and what has been committed since."""
    earlier, profiles, vectors, watermark, cosines, names = searched
    tail, tail_vectors = _entries_after(catalog, watermark)
    if len(tail):
        recent, entries = best(vectors @ tail_vectors.T, tail)
        cosines, names = np.hstack([cosines, recent]), np.hstack([names, entries])
    rows, floors = _candidates_near(profiles, cosines, names, catalog, earlier)
    if not (isinstance(index, PicturedIndex) and any(pictured := [bool(each.extraction.picture) for each in profiles])):
        return Found(rows, floors)
    rows = joined(rows, lookalikes(profiles, index, tail, watermark))
    floors[pictured] = -1  # whatever its title, an offer that another worker adds meanwhile may look like these
    return Found(rows, floors)


def _candidates_near(
    profiles: Sequence[Profile], cosines: Vectors, names: Entries, catalog: Catalog, earlier: Sequence[Profile]
) -> Found:
    """The best of what searches have named, and those that share an exact key."""
    every = [*earlier, *profiles]
    cosines, names = best(cosines, names)
    sharers = zip(_key_holders(profiles, catalog), sharing_a_key(every)[len(earlier) :], strict=True)
    keyed = [[*stored, *map(_name, positions)] for stored, positions in sharers]
    batch = {_name(at): profile for at, profile in enumerate(every)}
    return Found(_loaded(profiles, cosines, names, keyed, catalog, batch), np.maximum(cosines[:, -1], LEAST_COSINE))


def find_latecomers(
    profiles: Sequence[Profile], floors: Vectors, catalog: Catalog, index: VectorIndex, after: int
) -> Found:
    """The candidates that other workers have committed since the entry `after`."""
    entries, vectors = _entries_after(catalog, after)
    if not (profiles and len(entries)):
        return Found([[] for _ in profiles], floors)
    cosines, names = best(unpack_vectors([profile.vector for profile in profiles]) @ vectors.T, entries)
    keyed = [[entry for entry in row if entry > after] for row in _key_holders(profiles, catalog)]
    rows = _loaded(profiles, cosines, np.where(cosines >= floors[:, None], names, NO_ENTRY), keyed, catalog, {})
    if not isinstance(index, PicturedIndex):
        return Found(rows, floors)
    rows = joined(rows, lookalikes(profiles, index, entries, 0, in_batch=False))
    return Found(rows, floors)


def candidates_among(others: Sequence[Profile], searched: Searched, floors: Vectors) -> list[list[Profile]]:
    """Of a few offers that the search did not see, those that would have been candidates."""
    profiles, holders = searched.profiles, defaultdict[int, list[int]](list)
    if not others:
        return [[] for _ in profiles]
    for at, other in enumerate(others):
        for key in other.extraction.keys:
            holders[key].append(at)
    cosines, places = best(
        searched.vectors @ unpack_vectors([each.vector for each in others]).T, np.arange(len(others))
    )
    rows = []
    for own, near in zip(profiles, np.where(cosines >= floors[:, None], places, NO_ENTRY).tolist(), strict=True):
        sharers = (at for key in own.extraction.keys for at in holders.get(key, [])[-PER_KEY:])
        rows.append([others[at] for at in sorted({*near, *sharers} - {NO_ENTRY}) if others[at].key != own.key])
    return rows


def _entries_after(catalog: Catalog, entry: int) -> tuple[Entries, Vectors]:
    entries, vectors = catalog.entries_after(entry, LONGEST_TAIL + 1)
    if len(entries) > LONGEST_TAIL:
        raise Unavailable(
            "The index",
            f"it is more than {LONGEST_TAIL:,} offers behind",
            "Matching goes on once the index has caught up.",
        )
    return entries, vectors


def _key_holders(profiles: Sequence[Profile], catalog: Catalog) -> list[list[int]]:
    holders = catalog.entries_with({key for profile in profiles for key in profile.extraction.keys}, PER_KEY)
    return [[entry for key in profile.extraction.keys for entry in holders.get(key, ())] for profile in profiles]


def _loaded(
    profiles: Sequence[Profile],
    cosines: Vectors,
    names: Entries,
    keyed: Sequence[Sequence[int]],
    catalog: Catalog,
    batch: Mapping[int, Profile],
) -> list[list[Profile]]:
    """Each row's nearest is read first, since it tells which of the others are worth reading."""
    asked = {*names[:, 0].tolist(), *chain.from_iterable(keyed)}
    known = {**batch, **catalog.representatives([name for name in asked if name > 0])}
    rows = list(zip(profiles, cosines.tolist(), names.tolist(), strict=True))
    wanted = {name for row in rows for name in within_reach(*row, known)}
    known |= catalog.representatives([name for name in wanted - asked if name > 0])
    return [
        [
            other
            for name in sorted({*within_reach(*row, known), *sharers})
            if (other := known.get(name)) and other.key != row[0].key
        ]
        for row, sharers in zip(rows, keyed, strict=True)
    ]


def _name(position: int) -> int:
    return NO_ENTRY - 1 - position

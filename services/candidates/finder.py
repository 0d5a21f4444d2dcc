"""Candidates from the index, the tail, the batch itself, and the catalog's exact keys."""

from collections.abc import Sequence

import numpy as np

from offermatch.services.candidates.exact import NEAREST, PER_KEY, best, nearest_earlier, sharing_a_key
from offermatch.services.domain.errors import Unavailable
from offermatch.services.domain.offers import Profile, unpack_vectors
from offermatch.services.domain.ports import NO_ENTRY, Catalog, VectorIndex

LONGEST_TAIL = 20_000


def find_candidates(profiles: Sequence[Profile], catalog: Catalog, index: VectorIndex) -> list[list[Profile]]:
    """For each profile, stored offers and earlier ones of its batch; never another version of itself."""
    if not profiles:
        return []
    vectors = unpack_vectors([profile.vector for profile in profiles])
    # The watermark is read before the search, so whatever the index hides is in the tail.
    head = catalog.head()
    _, watermark = index.reach(head)
    tail, tail_vectors = catalog.entries_after(watermark, LONGEST_TAIL + 1)
    if len(tail) > LONGEST_TAIL:
        raise Unavailable("The index", f"it is more than {LONGEST_TAIL:,} offers behind", "Let the indexer catch up.")

    # One table names both kinds: a stored offer by its entry, and one of this batch by a number below NO_ENTRY.
    cosines, positions = nearest_earlier(vectors)
    found = [(cosines, np.where(positions == NO_ENTRY, NO_ENTRY, _name(0) - positions))]
    if watermark:
        cosines, entries = index.search(vectors, NEAREST)
        found.append((np.where((entries == NO_ENTRY) | (entries > watermark), -1, cosines), entries))
    if len(tail):
        found.append(best(vectors @ tail_vectors.T, tail))
    _, nearest = best(np.hstack([each[0] for each in found]), np.hstack([each[1] for each in found]))
    names: list[list[int]] = nearest.tolist()

    holders = catalog.entries_with({key for profile in profiles for key in profile.reading.keys}, PER_KEY)
    for row, profile, sharers in zip(names, profiles, sharing_a_key(profiles), strict=True):
        row += [entry for key in profile.reading.keys for entry in holders.get(key, ())]
        row += map(_name, sharers)

    known: dict[int, Profile] = {_name(at): profile for at, profile in enumerate(profiles)}
    known |= catalog.representatives({name for row in names for name in row if name > 0})
    return [
        [known[name] for name in sorted(set(row)) if name in known and known[name].key != profile.key]
        for row, profile in zip(names, profiles, strict=True)
    ]


def _name(position: int) -> int:
    return NO_ENTRY - 1 - position

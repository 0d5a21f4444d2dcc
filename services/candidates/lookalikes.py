"""Candidates by picture: near hashes and near looks, in the index, the tail and the batch."""

from collections.abc import Sequence

import numpy as np

from offermatch.services.candidates.density import densities, nearest_later, note_densities
from offermatch.services.candidates.exact import LEAST_COSINE, NEAREST, best, nearest_earlier, superseded_at
from offermatch.services.candidates.pictured_index import HASH_BITS, PicturedIndex
from offermatch.services.domain.offers import Profile, StoredOffer, Vectors
from offermatch.services.domain.ports import NO_ENTRY, Entries

NEAR_HASH = 1 - 2 * 10.5 / HASH_BITS  # up to 10 bits apart


def lookalikes(
    profiles: Sequence[Profile], index: PicturedIndex, tail: Entries, watermark: int, in_batch: bool = True
) -> list[list[Profile]]:
    """For each profile. The index is searched up to `watermark`, and the entries of `tail` exactly.

    With `in_batch`, earlier profiles are found too, and each profile's look learns its crowd.
    """
    pictured = [at for at, profile in enumerate(profiles) if profile.extraction.picture or profile.extraction.embedding]
    rows: list[list[Profile]] = [[] for _ in profiles]
    if not pictured:
        return rows
    own = [profiles[at] for at in pictured]
    recent = index.catalog.representatives(tail.tolist())
    sides = zip(
        index.sides,
        index.side_vectors([each.extraction for each in own]),
        index.side_vectors([each.extraction for each in recent.values()]),
        (NEAR_HASH, LEAST_COSINE),
        strict=False,
    )
    tables = []
    for side, vectors, recent_vectors, least in sides:
        found: list[tuple[Vectors, Entries]] = [best(vectors @ recent_vectors.T, np.array(list(recent), np.int64))]
        if in_batch:  # named by numbers below NO_ENTRY
            cosines, positions = nearest_earlier(vectors, until=superseded_at(own))
            found.append((cosines, np.where(positions == NO_ENTRY, NO_ENTRY, NO_ENTRY - 1 - positions)))
        if watermark:
            cosines, entries = side.search(vectors, NEAREST)
            found.append((np.where((entries == NO_ENTRY) | (entries > watermark), -1, cosines), entries))
        cosines, names = best(np.hstack([each[0] for each in found]), np.hstack([each[1] for each in found]))
        tables.append(np.where(cosines >= least, names, NO_ENTRY))
    if in_batch and index.dimensions:  # the looks came last
        note_densities(own, densities(cosines, nearest_later(vectors)))
    names = np.hstack(tables)
    known: dict[int, Profile] = {NO_ENTRY - 1 - at: each for at, each in enumerate(own)}
    known |= recent | index.catalog.representatives(set(names[names > 0].tolist()) - recent.keys())
    for at, row in zip(pictured, names.tolist(), strict=True):
        rows[at] = [known[name] for name in sorted(set(row)) if name in known and known[name].key != profiles[at].key]
    return rows


def joined(by_text: Sequence[list[Profile]], by_picture: Sequence[list[Profile]]) -> list[list[Profile]]:
    """An offer that the batch changes may stand twice: as it is stored, and as it arrives."""
    return [
        list({(each.key, id(each) * (not isinstance(each, StoredOffer))): each for each in (*more, *row)}.values())
        if more
        else row
        for row, more in zip(by_text, by_picture, strict=True)
    ]

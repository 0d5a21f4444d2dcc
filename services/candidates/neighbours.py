"""Candidates among offers that have no catalog and no order."""

from collections.abc import Sequence

import numpy as np

from offermatch.services.candidates.exact import LEAST_COSINE, NEAREST
from offermatch.services.domain.offers import Profile, unpack_vectors


def neighbour_pairs(profiles: Sequence[Profile], pairs: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
    """Each offer that the pairs name, with each of its nearest."""
    from offermatch.services.candidates.faiss_index import FaissIndex

    vectors = unpack_vectors([profile.vector for profile in profiles])
    index = FaissIndex(vectors.shape[1])
    index.add(np.arange(len(vectors)) + 1, vectors)
    named = np.unique(pairs)
    cosines, entries = index.search(vectors[named], NEAREST)
    rows, columns = np.nonzero((cosines >= LEAST_COSINE) & (entries > 0) & (entries - 1 != named[:, None]))
    found = np.sort(np.column_stack([named[rows], entries[rows, columns] - 1]))
    return [(left, right) for left, right in np.unique(found, axis=0).tolist()]

"""How near a look's nearest others are. That is the yardstick for any one of its cosines."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from offermatch.services.candidates.exact import nearest_earlier
from offermatch.services.domain.offers import Profile, Vectors

NEIGHBOURS = 5
COPY = 0.97  # the same picture again says nothing of how far photos lie apart


def nearest_later(vectors: Vectors) -> Vectors:
    return nearest_earlier(np.ascontiguousarray(vectors[::-1]))[0][::-1]


def densities(*cosines: Vectors) -> Vectors:
    """The mean of each row's highest few. A missing neighbour counts as an unrelated one."""
    every = np.hstack([*cosines, np.zeros((len(cosines[0]), NEIGHBOURS), np.float32)])
    means: Vectors = np.sort(np.where(every < COPY, every, 0), axis=1)[:, -NEIGHBOURS:].mean(axis=1)
    return means


def densities_among(vectors: Vectors) -> Vectors:
    return densities(nearest_earlier(vectors)[0], nearest_later(vectors))


def note_densities(profiles: Sequence[Profile], found: Vectors) -> None:
    for profile, density in zip(profiles, found.tolist(), strict=True):
        if embedding := profile.extraction.embedding:
            profile.extraction = replace(profile.extraction, embedding=replace(embedding, density=density))

"""How near a look's nearest others are. That is the yardstick for any one of its cosines."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from offermatch.services.candidates.exact import nearest_earlier
from offermatch.services.domain.offers import Profile, Vectors

CROWD = 5
COPY = 0.97  # the same picture again says nothing of how far photos lie apart


def nearest_later(vectors: Vectors) -> Vectors:
    return nearest_earlier(np.ascontiguousarray(vectors[::-1]))[0][::-1]


def crowds(*cosines: Vectors) -> Vectors:
    """The mean of each row's highest few. A missing neighbour counts as an unrelated one."""
    every = np.hstack([*cosines, np.zeros((len(cosines[0]), CROWD), np.float32)])
    means: Vectors = np.sort(np.where(every < COPY, every, 0), axis=1)[:, -CROWD:].mean(axis=1)
    return means


def crowds_among(vectors: Vectors) -> Vectors:
    return crowds(nearest_earlier(vectors)[0], nearest_later(vectors))


def note_crowds(profiles: Sequence[Profile], found: Vectors) -> None:
    for profile, crowd in zip(profiles, found.tolist(), strict=True):
        if look := profile.reading.look:
            profile.reading = replace(profile.reading, look=replace(look, crowd=crowd))

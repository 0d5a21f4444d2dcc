"""A product's vector: the mean of its representatives', at unit length."""

from collections.abc import Iterable, Sequence

import numpy as np

from offermatch.services.domain.offers import Vectors, unpack_vectors


def centres_of(products: Iterable[Sequence[bytes]]) -> Vectors:
    listed = list(products)
    starts = np.cumsum([0, *map(len, listed)])[:-1]
    sums = np.add.reduceat(unpack_vectors([vector for each in listed for vector in each]), starts)
    centres: Vectors = sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-9)
    return centres


def centre_of(vectors: Sequence[bytes]) -> Vectors:
    centre: Vectors = centres_of([vectors])[0]
    return centre

"""Groups of similar products: spherical k-means on a sample, and then each product to its nearest centre."""

import math
import random
from collections.abc import Callable, Sequence

import faiss
import numpy as np
from msgspec import Struct

from offermatch.services.catalog.sql import SqlCatalog
from offermatch.services.catalog.vectors import indexed_products, vectors_of
from offermatch.services.domain.batches import batched
from offermatch.services.domain.offers import StoredOffer, Vectors
from offermatch.services.similarity.keywords import Words, keywords, words_of
from offermatch.services.similarity.vectors import centres_of

LARGEST_SAMPLE, SAMPLED_FOR_EACH, SMALLEST_SAMPLE = 100_000, 60, 20_000
MOST_STARTS, WORK_FOR_STARTS = 30, 2_000_000  # in products times groups: small catalogs can afford many starts
_AT_ONCE = 2_048


class Group(Struct):
    name: str
    keywords: list[str]
    size: int
    product_ids: list[str]  # the most typical first


def group_products(
    catalog: SqlCatalog, count: int | None = None, progress: Callable[[str], None] = lambda _: None
) -> list[Group]:
    """Largest first. It holds the products' ids, and only the sample's vectors."""
    product_ids = list(indexed_products(catalog))
    count = count or math.ceil(math.sqrt(len(product_ids) / 2))
    size = min(max(SAMPLED_FOR_EACH * count, SMALLEST_SAMPLE), LARGEST_SAMPLE, len(product_ids))
    progress(f"reading {size:,} products")
    vectors, words = _read_sample(catalog, sorted(random.Random(0).sample(product_ids, size)))
    if not words:
        return []
    progress("clustering")
    centres = _centres(vectors, min(count, len(words)))
    sampled: list[list[Words]] = [[] for _ in centres]
    for number, each in zip(faiss.knn(vectors, centres, 1, faiss.METRIC_INNER_PRODUCT)[1][:, 0], words, strict=True):
        sampled[number].append(each)
    members: list[list[tuple[float, str]]] = [[] for _ in centres]
    for done, part in enumerate(batched(product_ids, _AT_ONCE)):
        progress(f"{done * _AT_ONCE:,} products grouped")
        if found := vectors_of(catalog, part):
            cosines = centres_of(found.values()) @ centres.T
            for product_id, number, cosine in zip(found, cosines.argmax(1), cosines.max(1).tolist(), strict=True):
                members[number].append((-cosine, product_id))
    groups = [
        Group(" ".join(telling), telling, len(own), [product_id for _, product_id in sorted(own)])
        for own, telling in zip(members, keywords(sampled), strict=True)
        if own
    ]
    return sorted(groups, key=lambda each: (-each.size, each.name))


def _read_sample(catalog: SqlCatalog, product_ids: Sequence[str]) -> tuple[Vectors, list[Words]]:
    vectors, words = [], list[Words]()
    for part in batched(product_ids, _AT_ONCE):
        members: dict[str, list[StoredOffer]] = {}
        for stored in catalog.representatives_of(part).values():
            members.setdefault(stored.product_id, []).append(stored)
        if members:  # a worker may have emptied them meanwhile
            vectors.append(centres_of([each.vector for each in own] for own in members.values()))
            words += map(words_of, members.values())
    return np.concatenate(vectors or [np.empty((0, 0), np.float32)]), words


def _centres(vectors: Vectors, count: int) -> Vectors:
    starts = min(max(WORK_FOR_STARTS // (len(vectors) * count), 1), MOST_STARTS)
    sizes = {"min_points_per_centroid": 1, "max_points_per_centroid": len(vectors)}
    means = faiss.Kmeans(vectors.shape[1], count, niter=15, nredo=starts, spherical=True, seed=0, **sizes)
    means.train(vectors)
    centres: Vectors = means.centroids
    return centres

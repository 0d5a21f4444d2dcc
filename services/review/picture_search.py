"""The audit's search by picture. It needs no network: the catalog holds each offer's hash and look."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np

from offermatch.services.candidates.exact import LEAST_COSINE
from offermatch.services.candidates.faiss_index import FaissIndex
from offermatch.services.candidates.lookalikes import NEAR_HASH
from offermatch.services.candidates.pictured_index import HASH_BITS, hash_vectors, side_part, space_of
from offermatch.services.catalog.guest import GuestCatalog
from offermatch.services.domain.offers import Extraction, Vectors, embeddings_of
from offermatch.services.domain.ports import Catalog, VectorIndex
from offermatch.services.indexer import ENTRIES_AT_ONCE
from offermatch.services.runtime.connections import open_index, picture_collection
from offermatch.services.runtime.settings import Settings


@dataclass(frozen=True)
class PictureSearch:
    index: VectorIndex
    vectors_of: Callable[[Sequence[Extraction]], Vectors]  # zeros for one that has none
    least: float  # cosine

    def __call__(self, extractions: Sequence[Extraction], count: int) -> list[list[int]]:
        """The nearest entries of each."""
        vectors, rows = self.vectors_of(extractions), [list[int]() for _ in extractions]
        if len(pictured := np.flatnonzero(vectors.any(axis=1))):
            for at, cosines, entries in zip(pictured, *self.index.search(vectors[pictured], count), strict=True):
                rows[at] = entries[cosines >= self.least].tolist()
        return rows


@contextmanager
def picture_searches(
    catalog: GuestCatalog, settings: Settings, location: str, latest: Sequence[Extraction]
) -> Iterator[list[PictureSearch]]:
    """By hash and by look, if the `latest` offers have any. Looks that the workers keep in Milvus are not copied."""
    head, shared, copied = catalog.head(), [], []
    if any(each.picture for each in latest):
        copied.append(PictureSearch(FaissIndex(HASH_BITS), hash_vectors, NEAR_HASH))
    with ExitStack() as stack:
        if embedding := next((each.embedding for each in latest if each.embedding), None):
            dimensions = len(embedding.vector) // 2
            embeddings = partial(embeddings_of, space=embedding.space, dimensions=dimensions)
            if settings.milvus and space_of(head) == embedding.space:
                collection = picture_collection(catalog.catalog_id, "looks", embedding.space)
                index = stack.enter_context(closing(open_index(settings, collection, dimensions, location, None)))
                shared = [PictureSearch(index, embeddings, LEAST_COSINE)] if index.reach(side_part(head, 1))[1] else []
            if not shared:
                copied.append(PictureSearch(FaissIndex(dimensions), embeddings, LEAST_COSINE))
        if copied:
            _fill(copied, catalog, head.last_entry)
        yield [*copied, *shared]


def _fill(searches: Sequence[PictureSearch], catalog: Catalog, last_entry: int) -> None:
    for start in range(1, last_entry + 1, ENTRIES_AT_ONCE):
        stored = sorted(catalog.representatives(range(start, start + ENTRIES_AT_ONCE)).items())
        entries, extractions = (
            np.array([entry for entry, _ in stored], np.int64),
            [each.extraction for _, each in stored],
        )
        for search in searches:
            vectors = search.vectors_of(extractions)
            if (pictured := vectors.any(axis=1)).any():
                search.index.add(entries[pictured], vectors[pictured])

"""The text index with two beside it, of hashes and of looks. To the indexer they are one, with one watermark."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from offermatch.services.domain.changes import Head
from offermatch.services.domain.offers import Extraction, Vectors, embeddings_of
from offermatch.services.domain.ports import Catalog, Entries, VectorIndex

HASH_BITS = 64
JOINER = "+"  # between the parts of its id, of which the text index's comes first


def first_id(head: Head) -> str:
    """So that a text index stays whole when the catalog is opened without pictures."""
    return head.index_id.partition(JOINER)[0]


def space_of(head: Head) -> str | None:
    """That of the pictures which were indexed last."""
    return head.index_id.split(JOINER)[1] if JOINER in head.index_id else None


def side_part(head: Head, number: int) -> Head:
    return head._replace(index_id="".join(head.index_id.split(JOINER)[2 + number : 3 + number]))


def hash_vectors(extractions: Sequence[Extraction]) -> Vectors:
    """Each bit as plus or minus, so that a cosine counts the bits that differ. Zeros where there is no hash."""
    hashes = np.array([extraction.picture or 0 for extraction in extractions], np.uint64)
    signs = np.unpackbits(hashes.view(np.uint8)).reshape(-1, HASH_BITS).astype(np.float32) * 2 - 1
    vectors: Vectors = signs * (hashes > 0)[:, None] / np.float32(HASH_BITS**0.5)
    return vectors


@dataclass
class PicturedIndex:
    text: VectorIndex
    sides: Sequence[VectorIndex]  # of hashes, and of looks if there is a network
    space: str
    dimensions: int  # of a look
    catalog: Catalog

    @property
    def large_from(self) -> int:
        return self.text.large_from

    def side_vectors(self, extractions: Sequence[Extraction]) -> list[Vectors]:
        """For each side, a row for each reading."""
        embeddings = [embeddings_of(extractions, self.space, self.dimensions)] if self.dimensions else []
        return [hash_vectors(extractions), *embeddings]

    def reach(self, head: Head) -> tuple[str, int]:
        text_id, watermark = self.text.reach(head)
        ids, marks = zip(*(side.reach(side_part(head, at)) for at, side in enumerate(self.sides)), strict=True)
        return JOINER.join([text_id, self.space, *ids]), min(watermark, *marks)

    def add(self, entries: Entries, vectors: Vectors) -> None:
        self.text.add(entries, vectors)
        stored = self.catalog.representatives(entries.tolist())
        live = np.isin(entries, list(stored))
        extractions = [stored[entry].extraction for entry in entries[live].tolist()]
        for side, found in zip(self.sides, self.side_vectors(extractions), strict=True):
            rows = np.zeros((len(entries), found.shape[1]), np.float32)
            rows[live] = found
            kept = np.count_nonzero(rows, axis=1) > 0
            kept[-1] = True  # an index tells by its last entry how far it has come; nothing finds a row of zeros
            side.add(entries[kept], rows[kept])

    def search(self, vectors: Vectors, count: int, effort: float = 1.0) -> tuple[Vectors, Entries]:
        return self.text.search(vectors, count, effort)

    def remove(self, entries: Entries) -> None:
        for each in (self.text, *self.sides):
            each.remove(entries)

    def clear(self) -> None:
        for each in (self.text, *self.sides):
            each.clear()

    def sync(self) -> int:
        return max(each.sync() for each in (self.text, *self.sides))

    def close(self) -> None:
        for each in (self.text, *self.sides):
            each.close()

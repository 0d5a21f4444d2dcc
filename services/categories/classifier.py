"""An offer's category: its own where the taxonomy has that, and then as much deeper as is sure."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray
from scipy.sparse import csr_array

from offermatch.services.attributes.vocabulary import Vocabulary
from offermatch.services.categories.features import present
from offermatch.services.categories.linear import LEAST_SURE, Linear, Subtrees
from offermatch.services.categories.names import Names
from offermatch.services.categories.taxonomy import ROOT, Taxonomy
from offermatch.services.domain.offers import Extraction, Offer, Vectors
from offermatch.services.domain.taxonomy import LEVEL

_AT_ONCE = 256


class _Description(msgspec.Struct):
    paths: list[str]
    ids: dict[str, str]
    complete: bool
    sure: float
    picture_space: str | None


@dataclass
class Classifier:
    taxonomy: Taxonomy
    vocabulary: Vocabulary
    complete: bool  # the taxonomy came from a file, so a shop's category outside it is none
    linear: Linear | None = None
    sure: float = LEAST_SURE
    picture_space: str | None = None  # of the image embeddings that it learned from

    def __call__(
        self, offers: Sequence[Offer], extractions: Sequence[Extraction], pictures: Vectors | None = None
    ) -> list[Extraction]:
        """`pictures` has a dense row for each offer, of zeros where it has none."""
        paths = self.taxonomy.paths
        return [
            replace(extraction, category=paths[node] or ("" if self.complete else offer.category or ""))
            for offer, extraction, node in zip(
                offers, extractions, self.nodes(offers, extractions, pictures), strict=True
            )
        ]

    def nodes(self, offers: Sequence[Offer], extractions: Sequence[Extraction], pictures: Vectors | None) -> list[int]:
        taxonomy = self.taxonomy
        nodes = [taxonomy.locate(offer.category) for offer in offers]
        unfinished = [at for at, node in enumerate(nodes) if node in taxonomy.branches]
        for start in range(0, len(unfinished), _AT_ONCE):
            rows = unfinished[start : start + _AT_ONCE]
            learned = self._learned([extractions[at] for at in rows], None if pictures is None else pictures[rows])
            for at, guess in zip(rows, learned, strict=True):
                nodes[at] = self._deeper(nodes[at], guess)
                if self.complete and nodes[at] in taxonomy.branches:
                    nodes[at] = self._deeper(nodes[at], self.names(offers[at]))
        return nodes

    def _learned(self, extractions: Sequence[Extraction], pictures: Vectors | None) -> list[int]:
        if not self.linear:
            return [ROOT] * len(extractions)
        if pictures is not None:
            pictures = pictures * np.array(
                [[not r.embedding or r.embedding.space == self.picture_space] for r in extractions]
            )
        return self._subtrees.deepest(self.linear.probabilities(present(extractions), pictures), self.sure)

    def _deeper(self, node: int, guess: int) -> int:
        return guess if node == ROOT or node in self.taxonomy.lineage(guess) else node

    @cached_property
    def names(self) -> Names:
        return Names(self.taxonomy, self.vocabulary)

    @cached_property
    def _subtrees(self) -> Subtrees:
        assert self.linear
        return Subtrees(self.taxonomy, self.linear.classes)

    def save(self, path: Path) -> None:
        taxonomy = self.taxonomy
        described = _Description(taxonomy.paths[1:], taxonomy.ids, self.complete, self.sure, self.picture_space)
        arrays: dict[str, NDArray[Any]] = {"description": np.frombuffer(msgspec.json.encode(described), np.uint8)}
        if linear := self.linear:
            weights = linear.weights
            arrays |= {"classes": linear.classes, "rarity": linear.rarity, "pictures": linear.picture_weights}
            arrays |= {"values": weights.data.astype(np.float16), "columns": weights.indices, "starts": weights.indptr}
        np.savez_compressed(path, allow_pickle=False, **arrays)

    @classmethod
    def load(cls, path: Path, vocabulary: Vocabulary) -> Self:
        with np.load(path, allow_pickle=False) as arrays:
            about, linear = msgspec.json.decode(arrays["description"].tobytes(), type=_Description), None
            if "classes" in arrays:
                classes, rarity = arrays["classes"], arrays["rarity"]
                cells = (arrays["values"].astype(np.float32), arrays["columns"], arrays["starts"])
                linear = Linear(classes, rarity, csr_array(cells, (len(rarity), len(classes))), arrays["pictures"])
        taxonomy = Taxonomy((tuple(each.split(LEVEL)) for each in about.paths), about.ids)
        return cls(taxonomy, vocabulary, about.complete, linear, about.sure, about.picture_space)

"""Offers in, vectors out, whichever side runs the networks."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from offermatch.services.domain.errors import Unavailable
from offermatch.services.domain.offers import (
    Extraction,
    Offer,
    Profile,
    Vectors,
    embeddings_of,
    offer_key,
    pack_vectors,
)
from offermatch.services.domain.ports import Network
from offermatch.services.encoding.ngrams import DIMENSIONS, tokens
from offermatch.services.encoding.wordpieces import spelled_out

LARGEST_BATCH = 1_024
SENTENCE_SHARE = 0.3  # of a cosine; n-grams keep the rest, since they tell model codes apart

Text = TypeVar("Text", str, tuple[str, str])


class Rows(NamedTuple):
    in_process: int
    on_server: int


NGRAM_ROWS, TRANSFORMER_ROWS = Rows(128, 512), Rows(32, 128)  # in one call; a GPU idles on fewer


class Pictures(Protocol):
    space: str

    def __call__(self, offers: Sequence[Offer], extractions: Sequence[Extraction]) -> list[Extraction]:
        """The extractions, with the pictures that have come."""


def lanes_of(network: Network) -> int:
    """How many calls it is worth having in flight. Only a server says more than one."""
    return getattr(network, "lanes", 1)


def checked_run(network: Network, table: NDArray[np.int32], dimensions: int) -> Vectors:
    vectors = network.run(table)
    # A Triton whose Python backend does not fit its numpy reports ready, and returns empty tensors.
    if vectors.shape != (len(table), dimensions):
        detail = f"it returned vectors of shape {vectors.shape} for {len(table)} rows"
        raise Unavailable("The encoder", detail, "Write its repository again with `offermatch triton-repository`.")
    return vectors


def run_by_length(network: Network, table: NDArray[np.int32], dimensions: int, at_once: Rows) -> Vectors:
    """Rows of like length go together, so that little time goes into padding."""
    lengths, lanes = np.count_nonzero(table, axis=1), lanes_of(network)
    order, size = np.argsort(lengths, kind="stable"), at_once.on_server if lanes > 1 else at_once.in_process
    vectors, starts = np.empty((len(table), dimensions), np.float32), range(0, len(table), size)

    def run(start: int) -> None:
        rows = order[start : start + size]
        vectors[rows] = checked_run(network, table[rows, : max(lengths[rows[-1]], 1)], dimensions)

    with ThreadPoolExecutor(lanes) as calls:
        list((calls.map if min(lanes, len(starts)) > 1 else map)(run, starts))
    return vectors


@dataclass(frozen=True)
class Transformer(Generic[Text]):
    """A sentence encoder, on texts, or a cross-encoder, on pairs of them."""

    network: Network
    tokenize: Callable[[Sequence[Text]], NDArray[np.int32]]
    dimensions: int

    def __call__(self, texts: Sequence[Text]) -> Vectors:
        return run_by_length(self.network, self.tokenize(texts), self.dimensions, TRANSFORMER_ROWS)


@dataclass(frozen=True)
class Encoder:
    ngrams: Network
    sentences: Transformer[str] | None = None
    classify: Callable[[Sequence[Offer], Sequence[Extraction], Vectors | None], list[Extraction]] | None = None
    pictures: Pictures | None = None

    @property
    def dimensions(self) -> int:
        return DIMENSIONS + (self.sentences.dimensions if self.sentences else 0)

    def __call__(self, offers: Sequence[Offer], extractions: Sequence[Extraction]) -> list[Profile]:
        packed = []
        for start in range(0, len(extractions), LARGEST_BATCH):
            batch = slice(start, start + LARGEST_BATCH)
            table = tokens([extraction.text for extraction in extractions[batch]])
            vectors = run_by_length(self.ngrams, table, DIMENSIONS, NGRAM_ROWS)
            if self.sentences:
                meanings = self.sentences(list(map(spelled_out, offers[batch])))
                vectors = np.hstack([vectors * (1 - SENTENCE_SHARE) ** 0.5, meanings * SENTENCE_SHARE**0.5])
            packed += pack_vectors(vectors)
        if self.pictures:
            extractions = self.pictures(offers, extractions)
        if self.classify:
            pictured = self.pictures and any(extraction.embedding for extraction in extractions)
            extractions = self.classify(offers, extractions, embeddings_of(extractions) if pictured else None)
        return [
            Profile(offer_key(offer.shop, offer.offer_id), offer, extraction, vector)
            for offer, extraction, vector in zip(offers, extractions, packed, strict=True)
        ]

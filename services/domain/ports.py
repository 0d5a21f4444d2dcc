"""The four parts that differ between the embedded and the cluster set-up.

Every method blocks, may be called from any thread, and raises `Unavailable` when its server cannot be reached.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from offermatch.schemas.events import Product
from offermatch.services.domain.changes import Changes, Footprint, Head, Holds, ModelCopy, Outgoing
from offermatch.services.domain.offers import Extraction, LastSeen, Message, StoredOffer, Vectors
from offermatch.services.domain.positions import Position
from offermatch.services.domain.products import ProductSummary, Review, StandingVerdict
from offermatch.services.domain.statistics import LoggedCounts, ShopCounts
from offermatch.services.domain.vertices import Vertex

Entries = NDArray[np.int64]
NO_ENTRY = -1


class Source(Protocol):
    """The transport, on the way in."""

    def read(self, size: int, wait: float) -> list[Message] | None:
        """Up to `size` messages, in order, after at most about `wait` seconds. None when no more can come."""

    def acknowledge(self, messages: Sequence[Message]) -> None:
        """Called for every batch, once it is settled. The position that counts is the catalog's."""

    def close(self) -> None: ...


class Sink(Protocol):
    """The transport, on the way out."""

    def send(self, events: Sequence[Outgoing]) -> None:
        """Returns once all are durable, in order. After an error, some may have arrived."""

    def close(self) -> None: ...


class Network(Protocol):
    """A neural model."""

    def run(self, tokens: NDArray[np.int32]) -> Vectors:
        """One vector for each row of tokens. Rows are padded with zeros, which change nothing."""


class VectorIndex(Protocol):
    """Derived data: the catalog can fill it again. A write may stay unseen by `search` until `sync` returns."""

    @property
    def large_from(self) -> int:
        """Past so many entries, postings of rare words cost less than a search with full effort."""

    def reach(self, head: Head) -> tuple[str, int]:
        """This index's id, and how much of the catalog's watermark it really holds."""

    def add(self, entries: Entries, vectors: Vectors) -> None:
        """Entries come in rising order. Adding one again is harmless."""

    def remove(self, entries: Entries) -> None:
        """Unknown entries are ignored."""

    def clear(self) -> None:
        """It becomes an empty index with another id."""

    def sync(self) -> int:
        """Returns the server's timestamp of the writes, or 0. Any process sees them once `reach` was given it."""

    def search(self, vectors: Vectors, count: int, effort: float = 1.0) -> tuple[Vectors, Entries]:
        """Cosines and entries of about the nearest, best first, `count` a row, padded with `NO_ENTRY`.

        It scans about `effort` times the usual share of the index, and with less it misses more.
        """

    def close(self) -> None: ...


class Catalog(Protocol):
    """The only source of truth. Lookups leave out what they do not find."""

    def head(self) -> Head: ...

    def positions(self, sources: Collection[str]) -> dict[str, Position]: ...

    def holds(self, keys: Collection[str]) -> Holds:
        """Every blocked shop, and the letters that are held for these offers."""

    def keep_model(self, model: ModelCopy, replace: bool) -> str | None:
        """Returns the name of the one before, which is empty if there was none; or None if nothing has changed."""

    def has_read(self, source_prefix: str) -> bool: ...

    def last_seen(self, keys: Collection[str]) -> dict[str, LastSeen]: ...

    def offers(self, keys: Collection[str]) -> dict[str, StoredOffer]: ...

    def representatives(self, entries: Collection[int]) -> dict[int, StoredOffer]: ...

    def representatives_of(self, product_ids: Collection[str]) -> dict[str, StoredOffer]: ...

    def entries_with(self, exact_keys: Collection[int], count: int) -> dict[int, list[int]]:
        """The latest `count` entries of each key."""

    def members(self, product_ids: Collection[str], count: int | None) -> dict[str, StoredOffer]:
        """Up to `count` offers of each product, representatives first."""

    def products(self, product_ids: Collection[str]) -> dict[str, ProductSummary]: ...

    def reviews(self, review_ids: Collection[str]) -> dict[str, Review]: ...

    def reviews_against(self, product_ids: Collection[str]) -> dict[str, Review]: ...

    def latest_extractions(self, count: int) -> list[Extraction]: ...

    def verdicts(self, keys: Collection[str]) -> list[StandingVerdict]:
        """Those that name any of these offers."""

    def vertices(self, keys: Collection[str]) -> list[Vertex]: ...

    def vertices_numbered(self, nodes: Collection[int]) -> list[Vertex]: ...

    def counts_after(self, revision: int) -> LoggedCounts | None:
        """What later commits have added to the word counts, if any has."""

    def shop_counts(self, shops: Collection[str]) -> dict[str, ShopCounts]: ...

    def commit(self, changes: Changes, revision: int, footprint: Footprint | None = None) -> None:
        """Numbers the events and writes all or nothing.

        Raises `Overtaken` if a commit after `revision` touched the footprint or, with none given, if there was any.
        """

    def turn(self) -> AbstractContextManager[None]:
        """Keeps other workers from committing until this thread has, or the block ends."""

    def entries_after(self, watermark: int, count: int) -> tuple[Entries, Vectors]:
        """In rising order."""

    def vectors_of(self, entries: Collection[int]) -> tuple[Entries, Vectors]:
        """In rising order."""

    def extractions_after(self, entry: int, count: int) -> dict[int, Extraction]:
        """By rising entry. It may stop early, at large ones."""

    def live_entries(self, entries: Collection[int]) -> set[int]: ...

    def postings(self, words: Collection[int]) -> dict[int, Entries]:
        """The entries that hold each hashed word, retired ones among them. A common word has none."""

    def post(self, postings: Mapping[int, Sequence[int]], after: int, last: int) -> None:
        """Replaces these, and moves the head's `posted` to `last`. It does nothing unless that stands at `after`."""

    def retired_entries(self, count: int) -> list[int]: ...

    def mark_indexed(
        self, index_id: str, watermark: int, removed: Collection[int] = (), indexed_at: int = 0
    ) -> None: ...

    def outbox(self, count: int) -> list[Outgoing]:
        """The oldest events that no sink has acknowledged."""

    def lost_in_failover(self, highest_sent: Callable[[], int]) -> bool:
        """Whether consumers have events of commits that a failover lost, which nobody has noticed yet.

        If so, the catalog is marked as restored. Call it before anything is sent. It asks only after a failover.
        """

    def mark_sent(self, sequence: int) -> None: ...

    def arrangement(self) -> str | None:
        """While it stays the same, so do the assignments and the product records. None where that is unknown."""

    def assignments(self) -> Iterator[Mapping[str, Any]]: ...

    def product_records(self) -> Iterator[Product]:
        """The latest event of every product."""

    def spare_memory(self) -> None:
        """Gives back the memory that makes batches fast, once the last has committed."""

    def close(self) -> None: ...

"""What one batch reads from the catalog, and what it writes."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from offermatch.schemas.events import DeadLetter, Decision, Product
from offermatch.services.domain.offers import LastSeen, StoredOffer
from offermatch.services.domain.products import ProductSummary, Review

Topic = Literal["decisions", "products", "dead-letters"]


class Head(NamedTuple):
    """Where the catalog stands."""

    revision: int  # commits so far
    index_id: str  # the index that the watermark speaks of
    watermark: int  # every entry up to this one is visible in that index
    last_entry: int


class Position(NamedTuple):
    """The next offset to read from a source, and the commit that moved it there."""

    offset: int
    revision: int


class Refusal(NamedTuple):
    """A dead letter, with the key that its message had."""

    key: bytes | None
    letter: DeadLetter


class Outgoing(NamedTuple):
    """An event in the outbox."""

    sequence: int
    topic: Topic
    key: bytes | None
    value: bytes


@dataclass
class Excerpt:
    """The part of the catalog that a batch can touch."""

    offers: dict[str, StoredOffer] = field(default_factory=dict)
    products: dict[str, ProductSummary] = field(default_factory=dict)
    reviews: dict[str, Review] = field(default_factory=dict)


@dataclass
class Changes:
    """Everything that commits together."""

    seen: dict[str, LastSeen] = field(default_factory=dict)
    offers: dict[str, StoredOffer | None] = field(default_factory=dict)  # None for a removed one
    products: list[tuple[ProductSummary, Product | None]] = field(default_factory=list)  # and its record, if changed
    reviews: dict[str, Review | None] = field(default_factory=dict)  # None for a closed one
    retired: dict[int, tuple[int, ...]] = field(default_factory=dict)  # index entries, with their exact keys
    decisions: list[Decision] = field(default_factory=list)
    refusals: list[Refusal] = field(default_factory=list)
    positions: dict[str, int] = field(default_factory=dict)

"""What one batch reads from the catalog, and what it writes."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from offermatch.schemas.events import DeadLetter, Decision, Product
from offermatch.services.domain.edits import Edit
from offermatch.services.domain.offers import LastSeen, Message, Profile, StoredOffer, Vectors
from offermatch.services.domain.positions import Gap, Position
from offermatch.services.domain.products import ProductSummary, Review, StandingVerdict
from offermatch.services.domain.statistics import Increments, ShopCounts, no_increments
from offermatch.services.domain.vertices import Vertex

Topic = Literal["decisions", "products", "dead-letters"]

OUTDATED_INDEX = "outdated"  # in place of an id: the index knows more than the catalog, and must be emptied


class Head(NamedTuple):
    """Where the catalog stands."""

    revision: int  # commits so far
    index_id: str  # the index that the watermark speaks of
    watermark: int  # every entry up to this one is visible in that index
    last_entry: int
    holding: bool = False  # a shop is blocked, or a letter is held
    sequence: int = 0  # of the latest event
    indexed_at: int = 0  # the index server's timestamp of the writes up to the watermark; 0 if unknown
    closed: bool = False  # offers are matched to imported products only
    posted: int = 0  # every entry up to this one is in the postings of its rare words


class ModelCopy(NamedTuple):
    name: str
    files: Sequence[Path]  # none for the shipped model, which each release brings


class Refusal(NamedTuple):
    """A dead letter, with the key that its message had."""

    key: bytes | None
    letter: DeadLetter


class Held(NamedTuple):
    """A dead letter that can be replayed. Its message is read only for that."""

    held_at: float
    updated_at: float | None
    message: Message | None = None


class Holds(NamedTuple):
    blocked: Collection[str]  # shops
    letters: Mapping[str, Held]  # by offer key


class ReceivedVerdict(NamedTuple):
    """A verdict as it arrives, with its two offers' keys."""

    left: str
    right: str
    same: bool | None
    reviewer: str
    message: Message


class Footprint(NamedTuple):
    """What a batch's changes rest on. They can commit after another worker's that touched none of it."""

    last_entry: int  # when the batch began to read
    consulted: Collection[str]  # offer keys and product ids
    profiles: Sequence[Profile]
    floors: Vectors  # for each profile, the cosine from which a new offer would have been its candidate


def place_of(stored: StoredOffer) -> tuple[object, ...]:
    """All that a change of price leaves alone."""
    return stored.product_id, stored.placement, stored.review_id, stored.entry, stored.extraction, stored.vector


class Outgoing(NamedTuple):
    """An event in the outbox."""

    sequence: int
    topic: Topic
    key: bytes | None
    value: bytes


@dataclass
class Changes:
    """Everything that commits together."""

    seen: dict[str, LastSeen] = field(default_factory=dict)
    offers: dict[str, StoredOffer | None] = field(default_factory=dict)  # None for a removed one
    products: list[tuple[ProductSummary, Product | None]] = field(default_factory=list)  # and its record, if changed
    reviews: dict[str, Review | None] = field(default_factory=dict)  # None for a closed one
    reviewed: set[str] = field(default_factory=set)  # the keys of the offers whose reviews those were
    verdicts: dict[tuple[str, str], StandingVerdict | None] = field(default_factory=dict)  # None once it has gone
    edits: list[Edit] = field(default_factory=list)
    retired: dict[int, tuple[int, ...]] = field(default_factory=dict)  # index entries, with their exact keys
    as_read: dict[str, tuple[object, ...]] = field(default_factory=dict)  # offers' places, so as to write less
    decisions: list[Decision] = field(default_factory=list)
    refusals: list[Refusal] = field(default_factory=list)
    positions: dict[str, Position] = field(default_factory=dict)
    gaps: list[Gap] = field(default_factory=list)
    held: dict[str, Held | None] = field(default_factory=dict)  # by offer key; None for a released one
    blocks: dict[str, bool] = field(default_factory=dict)  # by shop
    vertices: dict[str, Vertex] = field(default_factory=dict)
    dropped_vertices: set[str] = field(default_factory=set)  # keys; these go first
    increments: Increments = field(default_factory=no_increments)
    shops: dict[str, ShopCounts] = field(default_factory=dict)  # to add
    restored: bool = False  # the catalog is found to have come from a backup
    after_sequence: int = 0  # its events are numbered above this, at the least

"""Messages that offermatch writes."""

from typing import Annotated, Literal

from msgspec import UNSET, Meta, Struct, UnsetType, json

SCHEMA_VERSION = 1

Outcome = Literal["match", "new", "review", "updated", "moved", "removed", "unmatched"]
PriceStatus = Literal["ok", "outlier", "unchecked"]
ProductStatus = Literal["live", "provisional", "merged", "removed", "unmatched"]
DeadLetterCause = Literal[
    "too_large",
    "not_utf8",
    "not_json",
    "missing_field",
    "wrong_type",
    "bad_value",
    "failed",
    "blocked",
    "unknown_offer",
    "contradiction",
]
Probability = Annotated[float, Meta(ge=0, le=1)]


class Event(Struct):
    """The catalog fills these in when it commits the event."""

    schema_version: int = SCHEMA_VERSION
    event_id: Annotated[str, Meta(description="The same on every delivery of this event.")] = ""
    sequence: Annotated[int, Meta(description="Of two events with one key, the higher is the later.")] = 0


class Reason(Struct, frozen=True):
    """A code for programs and a sentence for people."""

    code: str
    text: str


class CandidateProduct(Struct):
    """A product that competed for the offer, with its closest offer's title."""

    product_id: str
    probability: Probability
    title: str


class Decision(Event, kw_only=True):
    """What became of one change to an offer. The last five fields are present when the offer was scored."""

    decided_at: str
    shop: str
    offer_id: str
    outcome: Outcome
    product_id: Annotated[str | None, Meta(description="Null if it is removed, or in no product of a closed catalog.")]
    previous_product_id: Annotated[str | None, Meta(description="Set when the offer left a product.")]
    review_id: str | None
    title: str
    url: str | None
    availability: str | None
    price: float | None
    currency: str | None
    price_status: PriceStatus
    warnings: list[str]
    previous_price: Annotated[
        float | UnsetType | None, Meta(description="Present if the outcome is `updated`, or the price has changed.")
    ] = UNSET
    previous_currency: str | UnsetType | None = UNSET
    probability: Probability | UnsetType = UNSET
    reasons: list[Reason] | UnsetType = UNSET
    candidates: list[CandidateProduct] | UnsetType = UNSET
    attributes: dict[str, str] | UnsetType = UNSET
    model: str | UnsetType = UNSET


class Product(Event, kw_only=True):
    """A product's merged record. Its members and their prices come from decisions."""

    product_id: str
    status: ProductStatus
    merged_into: str | None
    title: str
    brand: str | None
    gtins: list[str]
    category: str | None
    attributes: dict[str, str]
    image_url: str | None
    offer_count: int
    shop_count: int


class Origin(Struct, frozen=True, omit_defaults=True):
    """A topic, partition and offset, or a file and line."""

    topic: str | None = None
    partition: int | None = None
    offset: int | None = None
    file: str | None = None
    line: int | None = None


class DeadLetter(Event, kw_only=True):
    """A message that could not be used as an offer or a verdict."""

    origin: Origin
    cause: DeadLetterCause
    detail: str
    preview: Annotated[str, Meta(description="The start of the message, for people.")]
    original: Annotated[bytes | None, Meta(description="The message as received; null for a tombstone.")]
    truncated: Annotated[bool, Meta(description="True if `original` holds only the message's start.")]


to_json = json.Encoder().encode

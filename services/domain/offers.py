"""An offer, from the bytes that arrive to the row that the catalog keeps."""

from collections.abc import Sequence
from hashlib import blake2b
from typing import Literal
from urllib.parse import unquote

import numpy as np
from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import replace
from numpy.typing import NDArray

from offermatch.schemas.events import DeadLetterCause, Origin, PriceStatus

Vectors = NDArray[np.float32]
Attributes = dict[str, tuple[str, ...]]
Placement = Literal["match", "new", "review"]
Tenure = Placement | Literal["confirmed"]  # how an offer came to its product: by a judgement, or by an import

UNNUMBERED = 0  # an index entry that gets its number at the commit
# An imported product's own title and identifiers are its reference offer. It is stored and found as an offer of this
# shop, which no message can name, and is never shown as one.
REFERENCE_SHOP = ""
# Every half-precision number, by its bits. Looking them up is faster than numpy's conversion.
_WIDENED = np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(np.float32)


def offer_key(shop: str, offer_id: str) -> str:
    return f"{shop.replace('%', '%25').replace('/', '%2F')}/{offer_id}"


def split_key(key: str) -> tuple[str, str]:
    shop, _, offer_id = key.partition("/")
    return unquote(shop), offer_id


class Unframed(Struct, frozen=True, gc=False):
    """A value that was framed for a Schema Registry, as JSON; for a tombstone, its key. Or why it cannot be read."""

    content: bytes = b""
    fault: tuple[DeadLetterCause, str] | None = None


class FieldMapping(Struct, frozen=True):
    """Where a topic's messages hold an offer's fields, if not under the fields' own names."""

    columns: dict[str, str] = {}  # by field
    currency: str | None = None  # of prices that name none
    price_divisor: int = 1


class Message(Struct, gc=False):
    """What a transport delivers. `offset` counts up within `source`, whose position commits with the work."""

    value: bytes | None
    origin: Origin
    source: str | None = None
    offset: int = 0
    key: bytes | None = None
    shop: str | None = None  # set by the topic or the command line; it outranks the message's own
    verdict: bool = False  # it came as a verdict, not as an offer
    failure: str | None = None  # how it made the matcher fail; it is then refused unread
    revisit: "Update | None" = None  # no message from outside, but an undo, or an offer whose picture has come
    sent_at: float = 0.0  # in Unix seconds, if the transport knows
    epoch: int | None = None  # of the leader that wrote it to the log, if the transport knows
    unframed: Unframed | None = None
    mapping: FieldMapping | None = None


class Offer(Struct, frozen=True, omit_defaults=True, gc=False):
    """A validated listing. The catalog stores it by field name."""

    shop: str
    offer_id: str
    title: str
    description: str | None = None
    brand: str | None = None
    gtin: str | None = None
    mpn: str | None = None
    category: str | None = None
    condition: str | None = None
    price: float | None = None
    currency: str | None = None
    availability: str | None = None
    url: str | None = None
    image_url: str | None = None
    image_urls: tuple[str, ...] = ()
    image_phash: str | None = None
    attributes: dict[str, str] = {}

    def item(self) -> tuple[object, ...]:
        """The fields that say what is sold. A change to any other needs no new matching."""
        identifiers = (self.brand, self.gtin, self.mpn, self.image_phash)
        return (self.title, self.description, self.category, self.condition, self.attributes, identifiers)


class Update(Struct, gc=False):
    """A valid message: the offer's new state, or None if it is deleted."""

    key: str
    offer: Offer | None
    updated_at: float | None
    warnings: list[str]
    again: bool = False  # it is read and matched once more, if it is still the offer's state
    undoes: Offer | UnsetType | None = UNSET  # an operator's step back from this state, if it is still the offer's


class Scale(Struct, frozen=True, array_like=True, gc=False):
    """The weight of the cosine of two image embeddings: log-odds on a line, between two bounds."""

    even: float  # the cosine that says nothing
    slope: float
    least: float
    most: float
    by_density: tuple[float, float, float] | None = None  # the slope, and `even` as a line over local density
    thinnest: float = 0.0  # a lower local density counts as this one, since more pictures may come
    vouched: float | None = None  # the most log-odds that text keeps against pictures that clearly differ
    usual: float = 0.0  # the median local density


class ImageEmbedding(Struct, frozen=True, array_like=True, gc=False):
    """A picture as an image network sees it. Only embeddings of one space can be compared."""

    space: str
    vector: bytes  # unit length, half precision
    scale: Scale
    density: float | None = None  # how near its nearest others were, when it was matched


class Extraction(Struct, frozen=True, array_like=True, gc=False):
    """What extraction found in an offer. The catalog stores it by position: add fields last, with a default."""

    text: str  # lower-case ASCII words, quantities in normal form; what the encoder reads
    words: tuple[str, ...]  # the distinct words, less quantities
    serves: tuple[str, ...]  # the words that come only after a "for"
    codes: tuple[str, ...]  # model codes, without separators
    numbers: tuple[str, ...]  # every run of digits
    plain_numbers: int  # how many of those, from the first, are no part of a quantity
    squashed: str  # the title without separators, to find a code however it is spaced
    detail: str  # the description's start, squashed likewise
    brand: str | None
    gtin: str | None  # 14 digits, and only if sound
    picture: int | None  # perceptual hash
    attributes: Attributes
    hints: Attributes  # values that are guessed, or from places that often describe something else
    facts: tuple[str, ...]  # both as "name=value", rounded so that equal amounts are equal text
    keys: tuple[int, ...]  # hashes of the identifiers that find candidates exactly
    warnings: tuple[str, ...]
    category: str | None = None  # its place in the model's taxonomy: empty if unsure, None with no classifier
    embedding: ImageEmbedding | None = None
    seen: int = 0  # a stamp of the links that were tried for a picture, and of the network
    # From its candidates. It is shown and not scored: a batch may be scored before the earlier one has got its own.
    catalog_brand: str | None = None
    tokens: str | None = None  # what the pair network reads, with spaces between

    def shown(self) -> dict[str, str]:
        """The attributes as messages carry them."""
        named = (("brand", self.brand or self.catalog_brand), ("gtin", self.gtin))
        identifiers = {name: value for name, value in named if value}
        return {name: ", ".join(values) for name, values in (self.hints | self.attributes).items()} | identifiers


class Profile(Struct, gc=False):
    """An offer that is ready to be compared."""

    key: str
    offer: Offer
    extraction: Extraction
    vector: bytes  # unit length, half precision


class StoredOffer(Profile, kw_only=True, gc=False):
    """A live offer and its place in the catalog."""

    product_id: str
    placement: Tenure
    price_status: PriceStatus = "unchecked"
    review_id: str | None = None
    entry: int | None = None  # its number in the index, if it represents its product there


class LastSeen(Struct, gc=False):
    """Enough to tell a repeat or a stale version. It outlives the offer, which is then None."""

    offer: Offer | None
    updated_at: float | None
    before: Offer | UnsetType | None = UNSET  # in a batch's changes: the offer as the batch found it


def exact_key(name: str) -> int:
    return int.from_bytes(blake2b(name.encode(), digest_size=8).digest(), signed=True)


def picture_key(phash: int) -> int:
    return exact_key(f"picture {phash}")


def with_picture(extraction: Extraction, phash: int | None, embedding: ImageEmbedding | None, seen: int) -> Extraction:
    """A hash that the shop gave stays."""
    if phash and not extraction.picture:
        extraction = replace(extraction, picture=phash, keys=(*extraction.keys, picture_key(phash)))
    return replace(extraction, embedding=embedding, seen=seen)


def with_picture_of(old: Extraction, new: Extraction) -> Extraction:
    """For an offer that is read again without getting its picture again."""
    return with_picture(new, old.picture, old.embedding, old.seen) if old.seen and not new.seen else new


def pack_vectors(vectors: Vectors) -> list[bytes]:
    return [row.tobytes() for row in vectors.astype("<f2")]


def unpack_vectors(packed: list[bytes]) -> Vectors:
    widened: Vectors = _WIDENED[np.frombuffer(b"".join(packed), "<u2")]
    return widened.reshape(len(packed), -1 if packed else 0)


def embeddings_of(extractions: Sequence[Extraction], space: str | None = None, dimensions: int = 0) -> Vectors:
    """A row for each, of zeros if it has no embedding of this space. The default is the first embedding's space."""
    first = next((each.embedding for each in extractions if each.embedding), None)
    if first and not space:
        space, dimensions = first.space, len(first.vector) // 2
    blank = bytes(2 * dimensions)
    packed = [
        each.embedding.vector if each.embedding and each.embedding.space == space else blank for each in extractions
    ]
    return np.frombuffer(b"".join(packed), "<f2").astype(np.float32).reshape(len(packed), dimensions)

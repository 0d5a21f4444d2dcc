"""An offer, from the bytes that arrive to the row that the catalog keeps."""

from typing import Literal
from urllib.parse import unquote

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from offermatch.schemas.events import Origin, PriceStatus

Vectors = NDArray[np.float32]
Attributes = dict[str, tuple[str, ...]]
Placement = Literal["match", "new", "review"]
Tenure = Placement | Literal["confirmed"]  # how an offer came to its product: by a judgement, or by an import

UNNUMBERED = 0  # an index entry that gets its number at the commit
# An imported product's own title and identifiers are its datasheet. It is stored and found as an offer of this shop,
# which no message can name, and is never shown as one.
DATASHEETS = ""


def offer_key(shop: str, offer_id: str) -> str:
    return f"{shop.replace('%', '%25').replace('/', '%2F')}/{offer_id}"


def split_key(key: str) -> tuple[str, str]:
    shop, _, offer_id = key.partition("/")
    return unquote(shop), offer_id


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


class Reading(Struct, frozen=True, array_like=True, gc=False):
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

    def shown(self) -> dict[str, str]:
        """The attributes as messages carry them."""
        identifiers = {name: value for name, value in (("brand", self.brand), ("gtin", self.gtin)) if value}
        return {name: ", ".join(values) for name, values in (self.hints | self.attributes).items()} | identifiers


class Profile(Struct, gc=False):
    """An offer that is ready to be compared."""

    key: str
    offer: Offer
    reading: Reading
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


def pack_vectors(vectors: Vectors) -> list[bytes]:
    return [row.tobytes() for row in vectors.astype("<f2")]


def unpack_vectors(packed: list[bytes]) -> Vectors:
    return np.frombuffer(b"".join(packed), "<f2").astype(np.float32).reshape(len(packed), -1 if packed else 0)

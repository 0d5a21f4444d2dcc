"""Messages that shops and reviewers send."""

from typing import Annotated

from msgspec import Meta, Struct

Text = str | None


class OfferMessage(Struct, kw_only=True):
    """One shop's listing. Unknown fields are ignored; a damaged optional field is dropped with a warning."""

    shop: Annotated[str, Meta(min_length=1)]
    offer_id: Annotated[str, Meta(min_length=1)] | int
    title: Annotated[Text, Meta(description="Required, except in a deletion.")] = None
    description: Text = None
    brand: Text = None
    gtin: str | int | None = None
    mpn: str | int | None = None
    category: Text = None
    condition: Text = None
    price: Annotated[float | str | None, Meta(description="A number, or text such as '1.299,00 €'.")] = None
    currency: Annotated[Text, Meta(description="An ISO 4217 code.")] = None
    availability: Text = None
    url: Text = None
    image_url: Text = None
    image_urls: list[str] | None = None
    image_phash: Annotated[str, Meta(pattern="^[0-9a-fA-F]{16}$")] | None = None
    attributes: dict[str, str | float] | None = None
    updated_at: Annotated[str | float | None, Meta(description="ISO 8601, or s, ms, µs or ns since 1970.")] = None
    deleted: bool | None = None


class OfferReference(Struct):
    """Names one offer."""

    shop: str
    offer_id: str


class Verdict(Struct):
    """A person's answer about two offers."""

    left: OfferReference
    right: OfferReference
    same: Annotated[bool | None, Meta(description="Null retracts an earlier verdict.")]
    reviewer: str

"""How a product's summaries follow its members."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

from msgspec.structs import replace

from offermatch.schemas.events import PriceStatus
from offermatch.services.domain.offers import REFERENCE_SHOP, UNNUMBERED, Offer, Profile, StoredOffer, offer_key
from offermatch.services.domain.products import CanonicalRecord, ProductSummary, Quote

MOST_QUOTES = 32
MOST_NAMES = 256
MOST_VARIANTS = 32
MOST_GTINS = 64
REPRESENTATIVES = 8
MOST_REPRESENTATIVES = 32  # room for members that bring a new barcode or picture

Counted = TypeVar("Counted")


def canonical(member: Profile) -> CanonicalRecord:
    """Of a product with no other member."""
    offer = member.offer
    classified = None if offer.shop == REFERENCE_SHOP and offer.category else member.extraction.category
    return CanonicalRecord(member.key, offer.title, offer.brand, offer.category, picture_of(offer), classified)


def picture_of(offer: Offer) -> str | None:
    return offer.image_url or next(iter(offer.image_urls), None)


def reference_key(product_id: str) -> str:
    return offer_key(REFERENCE_SHOP, product_id)


def as_reference_offer(offer: Offer) -> Offer:
    """What it says of the item, without what belongs to a shop. Its id is the product's."""
    return replace(offer, shop=REFERENCE_SHOP, price=None, currency=None, availability=None, url=None)


def reference_offer(product_id: str, source: Profile) -> Profile:
    item = as_reference_offer(replace(source.offer, offer_id=product_id))
    return Profile(reference_key(product_id), item, source.extraction, source.vector)


def summary_of(members: Sequence[Profile]) -> ProductSummary:
    """Of a product that no catalog holds."""
    product = ProductSummary("", canonical(members[0]))
    for member in members:
        join(product, member)
    return product


def should_represent(product: ProductSummary, member: Profile) -> bool:
    if member.offer.shop == REFERENCE_SHOP:
        return True
    extraction = member.extraction
    brings_a_key = extraction.picture or (extraction.gtin and extraction.gtin not in product.gtins)
    return product.representatives < (MOST_REPRESENTATIVES if brings_a_key else REPRESENTATIVES)


def promote(product: ProductSummary, member: StoredOffer) -> None:
    member.entry = member.entry or UNNUMBERED
    product.representatives += 1


def adopt_record(product: ProductSummary, canonical: CanonicalRecord, attributes: Mapping[str, str]) -> None:
    product.canonical = canonical
    product.agreed = dict.fromkeys(product.values.keys() - attributes.keys(), ())
    product.agreed |= {
        name: values
        for name, stated in product.values.items()
        for values in stated
        if len(stated) > 1 and ", ".join(values) == attributes.get(name)
    }


def join(product: ProductSummary, member: Profile, price_status: PriceStatus = "unchecked") -> None:
    product.offer_count += 1
    product.shops[member.offer.shop] = product.shops.get(member.offer.shop, 0) + 1
    if member.extraction.gtin:
        _count(product.gtins, member.extraction.gtin, MOST_GTINS)
    for name, values in member.extraction.attributes.items():
        if name in product.values or len(product.values) < MOST_NAMES:
            _count(product.values.setdefault(name, {}), values, MOST_VARIANTS)
    quote(product, member, price_status)


def leave(product: ProductSummary, member: Profile) -> None:
    product.offer_count -= 1
    _discount(product.shops, member.offer.shop)
    if member.extraction.gtin:
        _discount(product.gtins, member.extraction.gtin)
    for name, values in member.extraction.attributes.items():
        if name in product.values:
            _discount(product.values[name], values)
            if not product.values[name]:
                del product.values[name]
    product.quotes.pop(member.key, None)


def quote(product: ProductSummary, member: Profile, price_status: PriceStatus) -> None:
    offer = member.offer
    if offer.price is not None:
        product.quotes[member.key] = Quote(offer.shop, offer.currency, offer.price, price_status == "outlier")
        if len(product.quotes) > MOST_QUOTES:
            # The busiest shop gives way, so that no shop can push the others' prices out.
            busiest = busiest_of([each.shop for each in product.quotes.values()])
            del product.quotes[next(key for key, each in product.quotes.items() if each.shop == busiest)]


def busiest_of(shops: list[str]) -> str:
    return max(dict.fromkeys(shops), key=shops.count) if len(set(shops)) < len(shops) else shops[0]


def _count(counts: dict[Counted, int], counted: Counted, most: int) -> None:
    if counted in counts or len(counts) < most:
        counts[counted] = counts.get(counted, 0) + 1


def _discount(counts: dict[Counted, int], counted: Counted) -> None:
    if counts.get(counted, 0) > 1:
        counts[counted] -= 1
    else:
        counts.pop(counted, None)

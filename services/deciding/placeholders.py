"""Barcodes and pictures that so many products hold that they say nothing."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from offermatch.services.candidates.lookalikes import are_unrelated
from offermatch.services.deciding.catalog_view import CatalogView
from offermatch.services.domain.offers import Profile, StoredOffer, picture_key

PLACEHOLDER_PRODUCTS = 4


def placeholders_among(offers: Sequence[Profile], known: CatalogView) -> set[object]:
    marked = [each.extraction for each in offers if each.extraction.gtin or each.extraction.picture]
    if not marked:
        return set()
    known.recall_holders({key for each in marked for key in each.keys})
    return widely_held(known.offers.values())


def widely_held(offers: Collection[StoredOffer]) -> set[object]:
    holders: dict[object, set[str]] = defaultdict(set)
    for stored in offers:
        for identifier in filter(None, (stored.extraction.gtin, stored.extraction.picture)):
            holders[identifier].add(stored.product_id)
    return {identifier for identifier, products in holders.items() if len(products) >= PLACEHOLDER_PRODUCTS}


def misled_by(pictures: Collection[int], known: CatalogView) -> Iterator[StoredOffer]:
    """Offers that one of these may have joined to others, before it was known for a placeholder."""
    known.recall_holders(list(map(picture_key, pictures)))
    holders: dict[int, list[StoredOffer]] = defaultdict(list)
    for stored in known.offers.values():
        if stored.extraction.picture and stored.extraction.picture in pictures:
            holders[stored.extraction.picture].append(stored)
    for group in holders.values():
        if len(group) >= PLACEHOLDER_PRODUCTS and are_unrelated(group):
            yield from (each for each in group if known.products[each.product_id].offer_count > 1)

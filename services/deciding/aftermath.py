"""What a batch's moves leave to be put right, once, at its end."""

from collections.abc import Collection

from msgspec.structs import replace

from offermatch.services.deciding.catalog_view import CatalogView
from offermatch.services.domain.offers import StoredOffer
from offermatch.services.records import membership, source_offers
from offermatch.services.records.survivorship import update_record


def follow_reviews(known: CatalogView, emptied: Collection[str]) -> list[StoredOffer]:
    """Points reviews at what their other product merged into. Returns the offers whose question is moot."""
    moot = []
    for review in known.recall_reviews_against(emptied):
        other, stored = known.products[known.survivor(review.other_product_id)], known.offers[review.key]
        if other.offer_count and other.product_id != stored.product_id:
            known.keep_review(replace(review, other_product_id=other.product_id))
        else:
            moot.append(stored)
    return moot


def fill_vacancies(known: CatalogView, product_ids: Collection[str]) -> None:
    """Other members stand in for those that left, so that a product can always be found and described."""
    known.recall_stand_ins(product_ids)
    for product_id in sorted(product_ids):
        product = known.products[product_id]
        for stored in known.members(product_id):
            if stored.entry is None and product.representatives < membership.REPRESENTATIVES:
                membership.promote(product, stored)
                known.keep(stored)
            if stored.key not in product.sources:
                source_offers.seat(product, stored.key)


def update_records(known: CatalogView, product_ids: Collection[str]) -> None:
    products = [known.products[product_id] for product_id in product_ids]
    known.recall_offers([key for product in products for key in product.sources])
    for product in products:
        if product.offer_count:
            update_record(product, [known.offers[key] for key in product.sources])

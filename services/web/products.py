"""A product as people read it: its record with sources, a page of its offers with their past, and their verdicts."""

import msgspec

from offermatch.schemas.events import PriceStatus, Product
from offermatch.schemas.inputs import OfferReference, Verdict
from offermatch.services.catalog.history import Grounds, Happening
from offermatch.services.domain.offers import REFERENCE_SHOP, Offer, StoredOffer, offer_key, split_key
from offermatch.services.domain.products import ProductSummary
from offermatch.services.records.provenance import Sourced, sources_of
from offermatch.services.review.naming import offer_named
from offermatch.services.web.grounds import present_grounds, standing_in
from offermatch.services.web.history import home_of
from offermatch.services.web.problems import Problem
from offermatch.services.web.site import Site

OFFERS_A_PAGE = 100


class Member(msgspec.Struct):
    """An offer, its place, why it is there, and its latest decisions, the last first."""

    key: str
    offer: Offer
    product_id: str
    placement: str
    price_status: PriceStatus
    grounds: Grounds | None
    history: list[Happening]


class ProductView(msgspec.Struct):
    """`more` says that there is a further page of offers. `offers_now_in` is set for a merged product."""

    product: Product
    sources: list[Sourced]
    offers: list[Member]
    more: bool
    verdicts: list[Verdict]
    may_belong_to: Product | None
    offers_now_in: str | None


def product_named(site: Site, product_id: str) -> ProductSummary:
    if product := site.matcher.catalog.products([product_id]).get(product_id):
        return product
    raise Problem(404, f"The catalog has no product {product_id}.")


def member_named(site: Site, key: str) -> Member:
    stored = offer_named(site.matcher.catalog, key)
    if stored and (found := _members(site, {stored.key: stored})):
        return found[0]
    raise Problem(404, f"The catalog has no offer {key}.")


def product_view(site: Site, product_id: str, page: int) -> ProductView:
    catalog, product = site.matcher.catalog, product_named(site, product_id)
    keys = site.browsing.member_keys(product_id, (page - 1) * OFFERS_A_PAGE, OFFERS_A_PAGE + 1)
    members = _members(site, catalog.offers(keys[:OFFERS_A_PAGE]))
    verdicts = [
        Verdict(_reference(each.left_key), _reference(each.right_key), each.same, each.reviewer)
        for each in catalog.verdicts([member.key for member in members])
    ]
    asked = catalog.reviews([product.review_id] if product.review_id else [])
    other = next((product_named(site, each.other_product_id).record() for each in asked.values()), None)
    sources = sources_of(catalog, product) if product.offer_count else []
    home = product.merged_into and (home_of(catalog, product_id) or product.merged_into)
    return ProductView(product.record(), sources, members, len(keys) > OFFERS_A_PAGE, verdicts, other, home)


def titles_of(site: Site, verdicts: list[Verdict]) -> dict[str, str]:
    """By key, of the offers that they name."""
    keys = {offer_key(side.shop, side.offer_id) for each in verdicts for side in (each.left, each.right)}
    return {key: each.offer.title for key, each in site.matcher.catalog.offers(keys).items()}


def _reference(key: str) -> OfferReference:
    return OfferReference(*split_key(key))


def _members(site: Site, stored: dict[str, StoredOffer]) -> list[Member]:
    pasts = site.browsing.pasts(stored)
    standing = standing_in(site.matcher.catalog, {each.product_id for each in stored.values()})
    return [
        Member(
            key,
            each.offer,
            each.product_id,
            each.placement,
            each.price_status,
            present_grounds(site.matcher, each, past.grounds, standing),
            past.history,
        )
        for key, each in sorted(stored.items())
        if each.offer.shop != REFERENCE_SHOP and (past := pasts.get(key))
    ]

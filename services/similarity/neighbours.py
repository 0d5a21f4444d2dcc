"""A product's variants and its nearest substitutes."""

import math
from statistics import median
from typing import Protocol

import numpy as np
from msgspec import Struct

from offermatch.schemas.events import Product
from offermatch.services.candidates.exact import LEAST_COSINE
from offermatch.services.candidates.finder import LONGEST_TAIL
from offermatch.services.clustering.judge import Judge
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import StoredOffer, Vectors
from offermatch.services.domain.ports import Catalog, VectorIndex
from offermatch.services.domain.products import ProductSummary
from offermatch.services.domain.taxonomy import LEVEL
from offermatch.services.similarity.variants import Distinction, compare, portrait
from offermatch.services.similarity.vectors import centre_of

SEARCHED, SEARCHED_FOR_EACH = 100, 10  # entries: a product has several
SAME_CATEGORY, FOR_TWICE_THE_PRICE = 0.15, 0.07  # in cosine


class Searchable(Protocol):
    @property
    def catalog(self) -> Catalog: ...
    @property
    def index(self) -> VectorIndex: ...
    @property
    def judge(self) -> Judge: ...


class Neighbour(Struct):
    product: Product
    similarity: float  # the cosine of the two products' vectors
    differences: list[Distinction]


class Similar(Struct):
    variants: list[Neighbour]
    substitutes: list[Neighbour]


def similar_products(searchable: Searchable, product_id: str, count: int = 10) -> Similar:
    """Up to `count` of each, nearest first. It writes nothing."""
    catalog, similar = searchable.catalog, Similar([], [])
    own = live_product(catalog, product_id)
    members = catalog.representatives_of([own.product_id])
    if not members:
        return similar
    centre = centre_of([each.vector for each in members.values()])
    near = _near(searchable, centre, SEARCHED + SEARCHED_FOR_EACH * count)
    products = catalog.products(near.keys() - {own.product_id} - perhaps_the_same(catalog, own))
    namers = catalog.offers([each.canonical.key for each in (own, *products.values())])
    ours = portrait(own, (namers.get(own.canonical.key) or next(iter(members.values()))).extraction)
    cosines = {each: float(centre_of([member.vector for member in near[each]]) @ centre) for each in products}
    for other in sorted(products.values(), key=lambda each: -cosines[each.product_id] - _fit(own, each)):
        theirs = portrait(other, (namers.get(other.canonical.key) or near[other.product_id][0]).extraction)
        variation, differences = compare(ours, theirs, searchable.judge.contrast)
        neighbour = Neighbour(other.record(), round(cosines[other.product_id], 3), differences)
        if variation == "variant":
            similar.variants.append(neighbour)
        elif variation == "substitute" and not _on_other_branches(own, other):
            similar.substitutes.append(neighbour)
    return Similar(similar.variants[:count], similar.substitutes[:count])


def live_product(catalog: Catalog, product_id: str) -> ProductSummary:
    """Or the one that it has merged into."""
    while product := catalog.products([product_id]).get(product_id):
        if not product.merged_into:
            return product
        product_id = product.merged_into
    raise OffermatchError(
        f"The catalog has no product {product_id}", "Give a product_id from assignments.jsonl, or SHOP/OFFER_ID."
    )


def _near(searchable: Searchable, centre: Vectors, count: int) -> dict[str, list[StoredOffer]]:
    """By product. What the index does not show yet is searched exactly."""
    catalog, index = searchable.catalog, searchable.index
    _, watermark = index.reach(catalog.head())
    tail, vectors = catalog.entries_after(watermark, LONGEST_TAIL)
    cosines, entries = (each[0] for each in index.search(centre[None], count))
    if len(tail):
        cosines, entries = np.append(cosines, vectors @ centre), np.append(entries, tail)
    best = np.argsort(-cosines)[:count]
    near: dict[str, list[StoredOffer]] = {}
    for stored in catalog.representatives(entries[best][cosines[best] >= LEAST_COSINE].tolist()).values():
        near.setdefault(stored.product_id, []).append(stored)
    return near


def perhaps_the_same(catalog: Catalog, own: ProductSummary) -> set[str]:
    """Those that wait with it for a person's answer."""
    asking = catalog.offers([each.key for each in catalog.reviews_against([own.product_id]).values()])
    asked = catalog.reviews([own.review_id] if own.review_id else [])
    return {each.product_id for each in asking.values()} | {each.other_product_id for each in asked.values()}


def _fit(own: ProductSummary, other: ProductSummary) -> float:
    fit = SAME_CATEGORY * bool(own.category and own.category.casefold() == (other.category or "").casefold())
    currency = next((quote.currency for quote in own.quotes.values()), None)
    prices = [
        [q.price for q in each.quotes.values() if q.currency == currency and q.price > 0] for each in (own, other)
    ]
    return fit - FOR_TWICE_THE_PRICE * abs(math.log2(median(prices[0]) / median(prices[1]))) if all(prices) else fit


def _on_other_branches(own: ProductSummary, other: ProductSummary) -> bool:
    """Only by the classifier: shops have different words for one category."""
    ours, theirs = own.canonical.classified, other.canonical.classified
    return bool(ours and theirs) and any(map(str.__ne__, str(ours).split(LEVEL), str(theirs).split(LEVEL)))

"""Search, and a product's page."""

import time
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from offermatch.services.domain.products import ProductSummary
from offermatch.services.review.editing import MOST_OFFERS
from offermatch.services.similarity.neighbours import live_product, perhaps_the_same, similar_products
from offermatch.services.web.history import entry_named, history_of
from offermatch.services.web.plot import price_plots
from offermatch.services.web.products import member_named, product_named, product_view, titles_of
from offermatch.services.web.rendering import page, product_link, see
from offermatch.services.web.site import Served, Site
from offermatch.services.web.timeline import timelines

PRODUCTS_A_PAGE = 50
SHOWN_NEIGHBOURS = 6
SHOWN_DOUBTS = 50

router = APIRouter()
Words = Annotated[str, Query(max_length=2_000, description="Words, a barcode, a product id, an offer id or SHOP/ID.")]
Page = Annotated[int, Query(alias="page", ge=1, le=100_000)]
Keys = Annotated[list[str] | None, Query(alias="key", max_length=MOST_OFFERS)]


@router.get("/products")
def search(
    request: Request,
    site: Served,
    q: Words = "",
    number: Page = 1,
    merge: str = "",
    pinned: str = "",
    keys: Keys = None,
    edit: str = "",
) -> Response:
    """The product `merge` is on top and ticked, and `pinned` only on top. The offers `key` look for a product."""
    found = site.search(q, (number - 1) * PRODUCTS_A_PAGE, PRODUCTS_A_PAGE)
    top = _live(site, merge or pinned) if merge or pinned else None
    values = {
        "products": [each for each in found.products if not top or each.product_id != top.product_id],
        "more": found.more,
        "behind": site.search.behind,
        "top": top,
        "moving": list(site.review_queue.offers(keys or ()).values()),
        "carried": {"merge": merge, "pinned": pinned, "key": keys},
        "step": entry_named(site.matcher.catalog, edit),
    }
    return page(request, "search", 200, q=q, number=number, **values)


@router.get("/offers/{key:path}")
def offer(site: Served, key: str) -> Response:
    return see(product_link(member_named(site, key).product_id))


@router.get("/products/{product_id:path}")
def product(request: Request, site: Served, product_id: str, number: Page = 1, edit: str = "") -> Response:
    """`edit` is the step that led here."""
    catalog, view = site.matcher.catalog, product_view(site, product_id, number)
    if view.offers_now_in:
        return see(product_link(view.offers_now_in, **({"edit": edit} if edit else {"done": "redirected"})))
    doubted = catalog.products(perhaps_the_same(catalog, product_named(site, product_id))).values()
    kept = site.browsing.kept_prices([member.key for member in view.offers], now := time.time())
    values = {
        "plots": price_plots(view.offers),
        "timelines": timelines(view.offers, kept, now),
        "history": history_of(catalog, product_id, {member.key: member.history for member in view.offers}),
        "titles": titles_of(site, view.verdicts),
        "doubted": [each.record() for each in sorted(doubted, key=lambda each: -each.offer_count)[:SHOWN_DOUBTS]],
        "similar": similar_products(site.matcher, product_id, SHOWN_NEIGHBOURS) if view.sources else None,
        "step": entry_named(catalog, edit),
    }
    return page(request, "product", 200, view=view, number=number, **values)


def _live(site: Site, product_id: str) -> ProductSummary:
    return live_product(site.matcher.catalog, product_named(site, product_id).product_id)

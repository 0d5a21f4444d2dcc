"""Search, a product's page, and what a reviewer changes there."""

import time
from typing import Annotated

from fastapi import APIRouter, Form, Query, Request, Response

from offermatch.services.review.queue import Refused
from offermatch.services.similarity.neighbours import similar_products
from offermatch.services.web.plot import price_plots
from offermatch.services.web.products import member_named, product_named, product_view
from offermatch.services.web.rendering import page, product_link, see
from offermatch.services.web.site import Reviewer, Served, Site
from offermatch.services.web.timeline import timelines

PRODUCTS_A_PAGE = 24
SHOWN_HAPPENINGS = 40
SHOWN_NEIGHBOURS = 6

router = APIRouter()
Text = Annotated[str, Form()]
Words = Annotated[str, Query(max_length=2_000, description="Words, a barcode, a product id, an offer id or SHOP/ID.")]
Page = Annotated[int, Query(alias="page", ge=1, le=100_000)]


@router.get("/products")
def search(request: Request, site: Served, q: Words = "", number: Page = 1, merge: str = "") -> Response:
    """With `merge`, it looks for that product's other half."""
    found = site.search(q, (number - 1) * PRODUCTS_A_PAGE, PRODUCTS_A_PAGE)
    merging = product_named(site, merge).record() if merge else None
    products = [each for each in found.products if each.product_id != merge]
    values = {"products": products, "more": found.more, "behind": site.search.behind}
    return page(request, "search", 200, q=q, number=number, merge=merge, merging=merging, **values)


@router.get("/offers/{key:path}")
def offer(site: Served, key: str) -> Response:
    return see(product_link(member_named(site, key).product_id))


@router.get("/products/{product_id:path}")
def product(request: Request, site: Served, product_id: str, number: Page = 1, step: str = "") -> Response:
    """`step` is the merge or split that led here, which its Undo button names."""
    return _product_page(request, site, product_id, number, step=step)


def _product_page(
    request: Request, site: Site, product_id: str, number: int = 1, *, step: str = "", trouble: str = ""
) -> Response:
    """A refusal is shown here, beside the verdicts that may have caused it."""
    view = product_view(site, product_id, number)
    if view.product.merged_into and trouble:
        return _product_page(request, site, view.product.merged_into, trouble=trouble)
    if view.product.merged_into:
        # A retraction may itself merge the product away. Any other notice is from before it was.
        done = "retracted" if request.query_params.get("done") == "retracted" else "redirected"
        return see(product_link(view.product.merged_into, done=done))
    history = [(happening, member) for member in view.offers for happening in member.history]
    history.sort(key=lambda each: each[0].at, reverse=True)
    similar = similar_products(site.matcher, product_id, SHOWN_NEIGHBOURS) if view.sources else None
    said = {"step": step, "trouble": trouble}
    values = {"plots": price_plots(view.offers), "history": history[:SHOWN_HAPPENINGS], "similar": similar}
    kept = site.browsing.kept_prices([member.key for member in view.offers], now := time.time())
    values["timelines"] = timelines(view.offers, kept, now)
    return page(request, "product", 409 if trouble else 200, view=view, number=number, **said, **values)


@router.post("/merge")
def merge(request: Request, site: Served, reviewer: Reviewer, product: Text, other: Text) -> Response:
    try:
        whole = site.review_queue.merge(product, other, reviewer)
    except Refused as refusal:
        return _product_page(request, site, product, trouble=str(refusal))
    return see(product_link(whole, done="merged", step=site.review_queue.latest_step(reviewer)))


@router.post("/split")
def split(
    request: Request, site: Served, reviewer: Reviewer, product: Text, key: Annotated[list[str] | None, Form()] = None
) -> Response:
    try:
        parted = site.review_queue.split(key or (), reviewer)
    except Refused as refusal:
        return _product_page(request, site, product, trouble=str(refusal))
    return see(product_link(parted, done="split", step=site.review_queue.latest_step(reviewer)))


@router.post("/retract")
def retract(site: Served, reviewer: Reviewer, product: Text, left: Text, right: Text) -> Response:
    site.review_queue.rule(left, right, None, reviewer)
    return see(product_link(product, done="retracted"))


@router.post("/undo")
def undo(request: Request, site: Served, reviewer: Reviewer, key: Text, step: Text) -> Response:
    """`key` is an offer to go back to, since its product's id may not last."""
    try:
        site.review_queue.undo(reviewer, step)
    except Refused as refusal:
        return _product_page(request, site, member_named(site, key).product_id, trouble=str(refusal))
    return see(product_link(member_named(site, key).product_id, done="undo-change"))

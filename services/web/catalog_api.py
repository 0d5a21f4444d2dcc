"""The API for offers and products."""

from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Query, Response

from offermatch.schemas.events import Product
from offermatch.schemas.inputs import OfferMessage
from offermatch.services.pipeline.driver import Results
from offermatch.services.similarity.neighbours import Similar, similar_products
from offermatch.services.web.bodies import Posted, described, reply
from offermatch.services.web.browse_pages import Page, Words
from offermatch.services.web.chores import log
from offermatch.services.web.lookup import LookUp, look_up
from offermatch.services.web.products import Member, ProductView, member_named, product_named, product_view
from offermatch.services.web.site import Reviewer, Served
from offermatch.services.web.write_keys import CallKey, reply_once

router = APIRouter(prefix="/api", tags=["catalog"])
Count = Annotated[int, Query(ge=1, le=100)]
# An offer message that need not say whose it is.
Sought = msgspec.defstruct(
    "Sought",
    [("title", str)]
    + [
        (each.name, each.type | None, None)
        for each in msgspec.structs.fields(OfferMessage)
        if each.name not in ("title", "offer_id", "updated_at", "deleted")
    ],
)


class SearchResults(msgspec.Struct):
    """`more` says that there is a further page; `behind`, that the search has not yet read the whole catalog."""

    products: list[Product]
    more: bool
    behind: bool


@router.post("/lookup", **described(LookUp, takes=Sought))
def lookup(site: Served, body: Posted) -> Response:
    """Rank the products that an offer would compete for, with reasons. Nothing is written."""
    return reply(look_up(site.matcher, body.read(dict[str, Any])))


@router.post("/offers", **described(Results, takes=list[OfferMessage]))
def match_offers(site: Served, reviewer: Reviewer, key: CallKey, body: Posted) -> Response:
    """Match up to 10,000 offers: a list, one object, or `application/x-ndjson`. Not where workers share the catalog."""
    offers = body.offers()
    answer = reply_once(site, reviewer, key, lambda: site.match(offers))
    log.info("%s posted %d offers", reviewer, len(offers))
    return answer


@router.get("/offers/{key:path}", **described(Member))
def offer(site: Served, key: str) -> Response:
    """An offer with its product, reasons and history. The key is SHOP/OFFER_ID, as on the topics."""
    return reply(member_named(site, key))


@router.get("/products", **described(SearchResults))
def search(site: Served, q: Words = "", number: Page = 1, count: Count = 20) -> Response:
    """Search. With no words, the products that offers have last joined."""
    found = site.search(q, (number - 1) * count, count)
    return reply(SearchResults([each.record() for each in found.products], found.more, site.search.behind))


@router.get("/products/{product_id:path}", **described(ProductView))
def product(site: Served, product_id: str, number: Page = 1) -> Response:
    """A product's record with each value's source, and its offers, 100 to a page. A merged one has `merged_into`."""
    return reply(product_view(site, product_id, number))


@router.get("/similar/{product_id:path}", **described(Similar))
def similar(site: Served, product_id: str, count: Count = 10) -> Response:
    """A product's variants, with what differs, and its nearest substitutes."""
    return reply(similar_products(site.matcher, product_named(site, product_id).product_id, count))

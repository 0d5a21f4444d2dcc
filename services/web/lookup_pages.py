"""Trying an offer against the catalog, and adding it."""

from typing import Annotated

import msgspec
from fastapi import APIRouter, Form, Query, Request, Response
from pydantic import BaseModel

from offermatch.services.domain.offers import offer_key
from offermatch.services.web.chores import log
from offermatch.services.web.lookup import look_up
from offermatch.services.web.problems import Problem
from offermatch.services.web.products import member_named
from offermatch.services.web.rendering import page, product_link, see
from offermatch.services.web.site import Reviewer, Served

router = APIRouter()


class Typed(BaseModel):
    title: str = ""
    brand: str = ""
    gtin: str = ""
    price: str = ""
    currency: str = ""
    category: str = ""
    image_url: str = ""
    shop: str = ""
    offer_id: str = ""


@router.get("/lookup")
def lookup(request: Request, site: Served, typed: Annotated[Typed, Query()]) -> Response:
    found = look_up(site.matcher, typed.model_dump()) if typed.title.strip() else None
    return page(request, "lookup", typed=typed, found=found, owner=site.owner, images=site.settings.images)


@router.post("/offers")
def add(site: Served, reviewer: Reviewer, typed: Annotated[Typed, Form()]) -> Response:
    key = offer_key(typed.shop, typed.offer_id)
    if site.matcher.catalog.offers([key]):  # the form has too few fields to stand in for a shop's own listing
        raise Problem(409, f"The catalog already has the offer {key}. Give another id.")
    if refused := site.match([msgspec.json.encode(typed.model_dump())]).dead_letters:
        raise Problem(422, f"The offer cannot be read: {refused[0].detail}.")
    log.info("%s added the offer %r", reviewer, key)
    return see(product_link(member_named(site, key).product_id, done="added"))

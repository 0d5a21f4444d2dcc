"""Trying an offer against the catalog, and adding it."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import BaseModel, ConfigDict

from offermatch.services.web.lookup import look_up
from offermatch.services.web.rendering import page, product_link, see
from offermatch.services.web.site import Reviewer, Served
from offermatch.services.web.write_keys import FormKey

router = APIRouter()


class Typed(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True)  # a pasted id often has a space after it

    title: str = ""
    brand: str = ""
    gtin: str = ""
    price: str = ""
    currency: str = ""
    category: str = ""
    image_url: str = ""
    shop: str = ""
    offer_id: str = ""


async def _posted(request: Request) -> Typed:
    return Typed(**{name: value for name, value in (await request.form()).items() if isinstance(value, str)})


@router.get("/lookup")
def lookup(request: Request, site: Served, typed: Annotated[Typed, Query()]) -> Response:
    found = look_up(site.matcher, typed.model_dump()) if typed.title else None
    return page(request, "lookup", typed=typed, found=found, owner=site.owner, images=site.settings.images)


@router.post("/offers")
def add(site: Served, reviewer: Reviewer, once: FormKey, typed: Annotated[Typed, Depends(_posted)]) -> Response:
    site.require_ownership()
    edit = site.review_queue.add(typed.model_dump(), reviewer, once)
    return see(product_link(edit.product_id or "", edit=edit.edit_id))

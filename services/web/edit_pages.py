"""The forms that change products. Each leads to a page with the step's Undo, or asks first."""

from collections.abc import Callable
from typing import Annotated

import msgspec
from fastapi import APIRouter, Depends, Form, Request, Response

from offermatch.services.domain.edits import Edit
from offermatch.services.review.objections import Consent, Objection
from offermatch.services.web.problems import Problem
from offermatch.services.web.rendering import back_to, page, product_link, see
from offermatch.services.web.site import Reviewer, Served, Site
from offermatch.services.web.write_keys import FormKey

router = APIRouter()
Text = Annotated[str, Form()]
Ticked = Annotated[list[str] | None, Form()]
Keys = Annotated[list[str] | None, Form(alias="key")]
_CONSENTING = ("once", "conflicts", "lift")


class Asking:
    """What the reviewer has agreed to, and the form's other values, with which to ask for more."""

    def __init__(self, request: Request, site: Site, consent: Consent, values: list[tuple[str, object]]) -> None:
        self._request, self._site, self._consent, self._values = request, site, consent, values

    def attempt(self, verb: str, work: Callable[[Consent], Edit], back: str = "") -> Response:
        try:
            edit = work(self._consent)
        except Objection as objection:
            offers = self._site.matcher.catalog.offers({key for each in objection.verdicts for key in each.keys})
            titles = {key: each.offer.title for key, each in offers.items()}
            shown = {"objection": objection, "titles": titles, "verb": verb, "values": self._values}
            return page(self._request, "confirm", 409, path=self._request.scope["path"], **shown)
        if back:
            return see(back_to(back, edit=edit.edit_id, pinned=edit.product_id))
        return see(product_link(edit.product_id or "", edit=edit.edit_id))


async def _asking(request: Request, site: Served, conflicts: Text = "", lift: Ticked = None) -> Asking:
    try:
        lifted = {msgspec.json.decode(each, type=tuple[str, str]) for each in lift or ()}
    except msgspec.DecodeError:
        raise Problem(422, "lift: each must be the keys of two offers, as a JSON list.") from None
    values = [each for each in (await request.form()).multi_items() if each[0] not in _CONSENTING]
    return Asking(request, site, Consent(bool(conflicts), lifted), list(values))


Asked = Annotated[Asking, Depends(_asking)]


@router.post("/merge")
def merge(
    site: Served, reviewer: Reviewer, once: FormKey, asked: Asked, product: Ticked = None, back: Text = ""
) -> Response:
    """With `back`, the reviewer stays on that list."""
    return asked.attempt("Merge", lambda consent: site.review_queue.merge(product or (), reviewer, once, consent), back)


@router.post("/move")
def move(site: Served, reviewer: Reviewer, once: FormKey, asked: Asked, to: Text, keys: Keys = None) -> Response:
    return asked.attempt("Move", lambda consent: site.review_queue.move(keys or (), to, reviewer, once, consent))


@router.post("/split")
def split(site: Served, reviewer: Reviewer, once: FormKey, asked: Asked, keys: Keys = None) -> Response:
    return asked.attempt("Split", lambda consent: site.review_queue.split(keys or (), reviewer, once, consent))


@router.post("/retract")
def retract(site: Served, reviewer: Reviewer, once: FormKey, product: Text, left: Text, right: Text) -> Response:
    return see(product_link(product, edit=site.review_queue.rule(left, right, None, reviewer, once).edit_id))

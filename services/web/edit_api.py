"""The API for edits that no question asked for, and for the edit log."""

import time
from typing import Annotated

import msgspec
from fastapi import APIRouter, Request, Response

from offermatch.schemas.events import Origin
from offermatch.schemas.inputs import OfferReference, Verdict
from offermatch.services.domain.changes import Refusal
from offermatch.services.domain.edits import Edit
from offermatch.services.domain.offers import Message, offer_key
from offermatch.services.feeds.verdicts import read_verdict
from offermatch.services.review.editing import MOST_OFFERS
from offermatch.services.review.objections import Consent
from offermatch.services.web.activity_pages import Whose, listed_edits
from offermatch.services.web.bodies import Posted, described, reply
from offermatch.services.web.browse_pages import Page
from offermatch.services.web.catalog_api import Count
from offermatch.services.web.problems import Problem
from offermatch.services.web.site import Reviewer, Served
from offermatch.services.web.write_keys import CallKey, reply_once

router = APIRouter(prefix="/api", tags=["review"])


class Consenting(msgspec.Struct, kw_only=True):
    lift: Annotated[bool, msgspec.Meta(description="Retract the verdicts that forbid it, in the same edit.")] = False
    refuse_conflicts: Annotated[bool, msgspec.Meta(description="Refuse to join 32 GB with 256 GB.")] = False

    @property
    def consent(self) -> Consent:
        return Consent(not self.refuse_conflicts, "any" if self.lift else ())


class Merge(Consenting):
    product_id: str
    other_product_id: str
    more_product_ids: list[str] = []


class Split(Consenting):
    """These offers of one product leave the rest."""

    offers: Annotated[list[OfferReference], msgspec.Meta(min_length=1, max_length=MOST_OFFERS)]

    @property
    def keys(self) -> list[str]:
        return [offer_key(each.shop, each.offer_id) for each in self.offers]


class Transfer(Split):
    """These offers join that product."""

    product_id: str


class Placed(msgspec.Struct):
    """Where the edit put the offers."""

    product_id: str | None
    edit_id: str


class Edits(msgspec.Struct):
    """The latest first. `more` says that there is a further page."""

    edits: list[Edit]
    more: bool


class Span(msgspec.Struct):
    """Whose edits, and from when to when, in Unix seconds."""

    reviewer: Annotated[str, msgspec.Meta(pattern=r"^[^\x00]{1,256}$")]
    since: float = 0.0
    until: float | None = None


class UndoneEdits(msgspec.Struct):
    """`refused` has the cause for each edit that still stands, by its id."""

    undone: int
    refused: dict[str, str]


def _placed(edit: Edit) -> Response:
    return reply(Placed(edit.product_id, edit.edit_id))


@router.post("/verdicts", **described(None, takes=Verdict))
def verdict(request: Request, site: Served, key: CallKey, body: Posted) -> Response:
    """Give or retract a verdict on any two offers. A token's or a header's name outranks `reviewer`."""
    fields = body.read(dict[str, msgspec.Raw])
    named = {**fields, "reviewer": request.state.reviewer or fields.get("reviewer")}
    received = read_verdict(Message(msgspec.json.encode(named), Origin()))
    if isinstance(received, Refusal):
        raise Problem(422, f"The verdict cannot be read: {received.letter.detail}.")
    site.review_queue.rule(received.left, received.right, received.same, received.reviewer, key)
    return reply(None)


@router.post("/merge", **described(Placed, takes=Merge))
def merge(site: Served, reviewer: Reviewer, key: CallKey, body: Posted) -> Response:
    """Make up to 200 products one."""
    asked = body.read(Merge)
    product_ids = [asked.product_id, asked.other_product_id, *asked.more_product_ids]
    return _placed(site.review_queue.merge(product_ids, reviewer, key, asked.consent))


@router.post("/move", **described(Placed, takes=Transfer))
def move(site: Served, reviewer: Reviewer, key: CallKey, body: Posted) -> Response:
    """Move some offers to another product."""
    asked = body.read(Transfer)
    return _placed(site.review_queue.move(asked.keys, asked.product_id, reviewer, key, asked.consent))


@router.post("/split", **described(Placed, takes=Split))
def split(site: Served, reviewer: Reviewer, key: CallKey, body: Posted) -> Response:
    """Part some offers from the rest of their product."""
    asked = body.read(Split)
    return _placed(site.review_queue.split(asked.keys, reviewer, key, asked.consent))


@router.get("/edits", **described(Edits))
def edits(site: Served, whose: Whose = "", product_id: str = "", number: Page = 1, count: Count = 20) -> Response:
    """The edit log: a product's history, or else the edits of one reviewer or of all."""
    found = listed_edits(site, whose, product_id, (number - 1) * count, count + 1)
    return reply(Edits(found[:count], len(found) > count))


@router.post("/edits/undo", **described(UndoneEdits, takes=Span))
def undo_all(site: Served, reviewer: Reviewer, key: CallKey, body: Posted) -> Response:
    """Undo all of one reviewer's edits that stand, the latest first."""
    span = body.read(Span)
    between = span.since, time.time() if span.until is None else span.until
    return reply_once(
        site, reviewer, key, lambda: UndoneEdits(*site.review_queue.undo_all(span.reviewer, *between, reviewer))
    )


@router.get("/edits/{edit_id}/undo", **described(Edit))
def preview(request: Request, site: Served, edit_id: str) -> Response:
    """What undoing this edit would do now: the verdicts, and the offers that would move. Nothing is written."""
    return reply(site.review_queue.preview([site.review_queue.edit(edit_id)], request.state.reviewer or "preview"))


@router.post("/edits/{edit_id}/undo", **described(Edit))
def undo(site: Served, reviewer: Reviewer, key: CallKey, edit_id: str) -> Response:
    """Undo anybody's edit. It gives the undo's own entry."""
    return reply(site.review_queue.undo(reviewer, key, edit_id))

"""The edit log, and undoing one edit or all of a reviewer's, each after a preview."""

import time
from typing import Annotated

from fastapi import APIRouter, Form, Query, Request, Response

from offermatch.services.catalog.edit_log import edit_log
from offermatch.services.domain.edits import Edit
from offermatch.services.review.undoing import AT_ONCE
from offermatch.services.web.browse_pages import Page
from offermatch.services.web.history import entries, entry_named
from offermatch.services.web.products import OFFERS_A_PAGE
from offermatch.services.web.rendering import back_to, link, page, see
from offermatch.services.web.site import Reviewer, Served, Site
from offermatch.services.web.write_keys import FormKey

EDITS_A_PAGE = 50

router = APIRouter()
Whose = Annotated[str, Query(alias="reviewer", max_length=256, description="A person's name, or model:NAME.")]
Moment = Annotated[float, Form(allow_inf_nan=False)]


def listed_edits(site: Site, whose: str, product_id: str, start: int, count: int) -> list[Edit]:
    keys = site.browsing.member_keys(product_id, 0, OFFERS_A_PAGE) if product_id else []
    with edit_log(site.matcher.catalog) as log:
        return log.about([product_id, *keys], start, count) if product_id else log.by(whose, start, count)


@router.get("/activity")
def activity(
    request: Request, site: Served, whose: Whose = "", product: str = "", number: Page = 1, edit: str = ""
) -> Response:
    catalog, whose = site.matcher.catalog, whose.strip()
    edits = listed_edits(site, whose, product, (number - 1) * EDITS_A_PAGE, EDITS_A_PAGE + 1)
    listed = {"entries": entries(catalog, edits[:EDITS_A_PAGE]), "more": len(edits) > EDITS_A_PAGE, "number": number}
    return page(request, "activity", 200, whose=whose, product=product, step=entry_named(catalog, edit), **listed)


@router.get("/edits/{edit_id}/undo")
def ask_to_undo(request: Request, site: Served, reviewer: Reviewer, edit_id: str, back: str = "/activity") -> Response:
    edit = site.review_queue.edit(edit_id)
    [entry], effect = entries(site.matcher.catalog, [edit]), site.review_queue.preview([edit], reviewer)
    return page(request, "undo", entry=entry, effect=effect, back=back_to(back))


@router.post("/edits/{edit_id}/undo")
def undo(
    site: Served, reviewer: Reviewer, once: FormKey, edit_id: str, back: Annotated[str, Form()] = "/activity"
) -> Response:
    return see(back_to(back, edit=site.review_queue.undo(reviewer, once, edit_id).edit_id))


@router.get("/activity/undo")
def ask_to_undo_all(
    request: Request, site: Served, reviewer: Reviewer, whose: Whose, hours: Annotated[int, Query(ge=0, le=10**6)] = 0
) -> Response:
    """The form carries the span of time, so it undoes nothing that came after this preview."""
    until = time.time()
    since = until - 3600 * hours if hours else 0.0
    with edit_log(site.matcher.catalog) as log:
        edits, count = log.standing(whose, since, until, 0, AT_ONCE), log.count_standing(whose, since, until)
    shown = {"effect": site.review_queue.preview(edits, reviewer, strict=False), "previewed": edits, "count": count}
    return page(request, "undo_all", 200, whose=whose, since=since, until=until, **shown)


@router.post("/activity/undo")
def undo_all(
    request: Request, site: Served, reviewer: Reviewer, whose: Whose, since: Moment, until: Moment
) -> Response:
    """It needs no key: what is undone already is passed over."""
    if refused := site.review_queue.undo_all(whose, since, until, reviewer).refused:
        detail = f"All but {len(refused):,} of these edits are undone. {next(iter(refused.values()))}."
        return page(request, "problem", 409, heading="Not all could be undone", detail=detail)
    return see(link("/activity", reviewer=whose, done="undo-all"))

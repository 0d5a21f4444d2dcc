"""The queue, one question at a time: two offers, or one product and several candidates."""

from typing import Annotated, Literal, NamedTuple

from fastapi import APIRouter, Depends, Form, Request, Response

from offermatch.services.domain.edits import Edit
from offermatch.services.domain.questions import MEASURING
from offermatch.services.model_review.suggestions import suggestion_for
from offermatch.services.review.answering import MOST_CANDIDATES
from offermatch.services.review.progress import progress
from offermatch.services.review.queue import EditRefused, Question
from offermatch.services.web.doubts import doubts
from offermatch.services.web.history import Entry, entries, entry_named
from offermatch.services.web.marking import attribute_rows, marked_titles
from offermatch.services.web.problems import Problem
from offermatch.services.web.rendering import link, page, see
from offermatch.services.web.site import Reviewer, Served, Site
from offermatch.services.web.write_keys import FormKey

router = APIRouter()
Action = Literal["same", "different", "skip", "undo"]
Ids = Annotated[list[str] | None, Form()]


class Filter(NamedTuple):
    category: str = ""
    shop: str = ""
    samples: bool = False
    pairs: bool = False  # never a group


Filtered = Annotated[Filter, Depends(Filter)]


@router.get("/")
async def home() -> Response:
    return see("/review")


@router.get("/review")
def review(request: Request, site: Served, reviewer: Reviewer, chosen: Filtered, edit: str = "") -> Response:
    return _next_question(request, site, reviewer, chosen, entry_named(site.matcher.catalog, edit))


@router.post("/review")
def act(
    request: Request,
    site: Served,
    reviewer: Reviewer,
    chosen: Filtered,
    once: FormKey,
    action: Annotated[Action, Form()],
    question: Ids = None,
    same: Ids = None,
) -> Response:
    """`same` has the ticked candidates of a group."""
    queue = site.review_queue
    try:
        if action == "undo":
            edit = queue.undo(reviewer, once)
        elif action == "skip":
            edit = queue.skip(question or (), reviewer, once)
        else:
            edit = queue.answer(_answers(question or [], same or [], action == "same"), reviewer, once)
    except EditRefused as refusal:
        return _next_question(request, site, reviewer, chosen, trouble=str(refusal))
    if "x-in-place" in request.headers:  # the page's script, which no reload repeats
        return _next_question(request, site, reviewer, chosen, entries(site.matcher.catalog, [edit])[0])
    return see(link("/review", **chosen._asdict(), edit=edit.edit_id))


def _answers(asked: list[str], ticked: list[str], same: bool) -> dict[str, bool]:
    if len(asked) < 2:
        return dict.fromkeys(asked, same)
    if same is not bool(ticked):
        remedy = "Tick those that are the same first." if same else "Some are ticked. Untick them, or answer Same."
        raise Problem(422, f"Nothing is saved. {remedy}")
    return {each: each in ticked for each in asked}


def _next_question(
    request: Request, site: Site, reviewer: str, chosen: Filter, step: Entry | None = None, trouble: str = ""
) -> Response:
    queue, category, shop = site.review_queue, chosen.category or None, chosen.shop or None
    again = queue.reopened(step.edit, reviewer) if step and _reopens(step.edit) else None
    question = again or queue.next(reviewer, category, shop, chosen.samples, 1 if chosen.pairs else MOST_CANDIDATES)
    if category or shop:
        waiting = queue.count_waiting(category, shop)
    else:
        counts = progress(site.matcher.catalog)
        waiting = sum(map(counts.waiting.__getitem__, MEASURING)) if chosen.samples else counts.size
    values = {"question": question, "chosen": chosen, "waiting": waiting, "facets": site.facets(), "again": again}
    shown = _shown(site, question) if question else {}
    return page(request, "review", 409 if trouble else 200, step=step, trouble=trouble, **values, **shown)


def _reopens(edit: Edit) -> bool:
    return edit.action == "undo" and bool(edit.questions)


def _shown(site: Site, question: Question) -> dict[str, object]:
    left, right, blind = question.left, question.right, question.kind in MEASURING
    members = site.matcher.catalog.representatives_of({left.product_id, right.product_id})
    others = [each for key, each in members.items() if key not in (left.key, right.key) and not blind]
    return {
        "companions": [[each.offer for each in others if each.product_id == side.product_id] for side in (left, right)],
        "candidates": [_beside(site, each._replace(right=right), blind) for each in (question, *question.others)],
        "blind": blind,
    }


def _beside(site: Site, question: Question, blind: bool) -> dict[str, object]:
    left, right = question.left, question.right
    return {
        "question": question,
        "titles": marked_titles(left, right),
        "rows": attribute_rows(site.matcher.judge.contrast, left, right),
        "reasons": doubts(site, question),
        "suggestion": None if blind else suggestion_for(site.matcher.catalog, left, right),
    }

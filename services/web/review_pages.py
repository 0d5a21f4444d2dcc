"""The queue, one question at a time, and how good the automatic matches are."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request, Response

from offermatch.services.attributes.marking import marked
from offermatch.services.review.progress import progress
from offermatch.services.review.queue import Question, Refused
from offermatch.services.web.doubts import doubts
from offermatch.services.web.marking import attribute_rows
from offermatch.services.web.rendering import link, page, see
from offermatch.services.web.site import Reviewer, Served, Site

router = APIRouter()
Action = Literal["same", "different", "skip", "undo"]


@router.get("/")
async def home() -> Response:
    return see("/review")


@router.get("/review")
def review(request: Request, site: Served, reviewer: Reviewer, category: str = "", shop: str = "") -> Response:
    return _next_question(request, site, reviewer, category, shop)


@router.post("/review")
def act(
    request: Request,
    site: Served,
    reviewer: Reviewer,
    action: Annotated[Action, Form()],
    question: Annotated[str, Form()] = "",
    category: str = "",
    shop: str = "",
) -> Response:
    done: str = action
    try:
        if action == "undo":
            done = "undo" if site.review_queue.undo(reviewer) else "undo-change"
        elif action == "skip":
            site.review_queue.skip(question, reviewer)
        elif not site.review_queue.answer(question, reviewer, action == "same"):
            done = "opinion"
    except Refused as refusal:
        return _next_question(request, site, reviewer, category, shop, 409, trouble=str(refusal))
    if "x-in-place" in request.headers:  # the page's script, which no reload repeats
        return _next_question(request, site, reviewer, category, shop, done=done)
    return see(link("/review", category=category, shop=shop, done=done))


@router.get("/quality")
def quality(request: Request, site: Served) -> Response:
    return page(request, "quality", progress=progress(site.matcher.catalog))


def _next_question(
    request: Request, site: Site, reviewer: str, category: str, shop: str, status: int = 200, **said: str
) -> Response:
    question = site.review_queue.next(reviewer, category or None, shop or None)
    shown = _side_by_side(site, question) if question else {}
    queue = {"waiting": progress(site.matcher.catalog).size, "facets": site.facets()}
    values = {"question": question, "category": category, "shop": shop, "trouble": None, **said, **queue, **shown}
    return page(request, "review", status, **values)


def _side_by_side(site: Site, question: Question) -> dict[str, object]:
    left, right = question.left, question.right
    blind = question.kind == "sample"  # what the model thought would sway the measurement
    members = site.matcher.catalog.representatives_of({left.product_id, right.product_id})
    others = [each for key, each in members.items() if key not in (left.key, right.key) and not blind]
    return {
        "titles": [marked(left.offer.title, right.offer.title), marked(right.offer.title, left.offer.title)],
        "companions": [[each.offer for each in others if each.product_id == side.product_id] for side in (left, right)],
        "rows": attribute_rows(site.matcher.judge.contrast, left, right),
        "reasons": doubts(site, question),
        "blind": blind,
    }

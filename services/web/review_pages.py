"""The queue, one question at a time."""

from typing import Annotated, Literal, NamedTuple

from fastapi import APIRouter, Depends, Form, Request, Response

from offermatch.services.attributes.marking import marked
from offermatch.services.domain.questions import MEASURING
from offermatch.services.feeds.markup import unescaped
from offermatch.services.model_review.suggestions import suggestion_for
from offermatch.services.review.progress import progress
from offermatch.services.review.queue import Question, Refused
from offermatch.services.web.doubts import doubts
from offermatch.services.web.marking import attribute_rows
from offermatch.services.web.rendering import link, page, see
from offermatch.services.web.site import Reviewer, Served, Site

router = APIRouter()
Action = Literal["same", "different", "skip", "undo"]


class Filter(NamedTuple):
    category: str = ""
    shop: str = ""
    samples: bool = False


Filtered = Annotated[Filter, Depends(Filter)]


@router.get("/")
async def home() -> Response:
    return see("/review")


@router.get("/review")
def review(request: Request, site: Served, reviewer: Reviewer, chosen: Filtered) -> Response:
    return _next_question(request, site, reviewer, chosen)


@router.post("/review")
def act(
    request: Request,
    site: Served,
    reviewer: Reviewer,
    chosen: Filtered,
    action: Annotated[Action, Form()],
    question: Annotated[str, Form()] = "",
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
        return _next_question(request, site, reviewer, chosen, 409, trouble=str(refusal))
    if "x-in-place" in request.headers:  # the page's script, which no reload repeats
        return _next_question(request, site, reviewer, chosen, done=done)
    return see(link("/review", **chosen._asdict(), done=done))


def _next_question(
    request: Request, site: Site, reviewer: str, chosen: Filter, status: int = 200, **said: str
) -> Response:
    question = site.review_queue.next(reviewer, chosen.category or None, chosen.shop or None, chosen.samples)
    shown = _side_by_side(site, question) if question else {}
    counts = progress(site.matcher.catalog)
    queue = {
        "waiting": sum(map(counts.waiting.__getitem__, MEASURING)) if chosen.samples else counts.size,
        "facets": site.facets(),
    }
    values = {"question": question, **chosen._asdict(), "trouble": None, **said, **queue, **shown}
    return page(request, "review", status, **values)


def _side_by_side(site: Site, question: Question) -> dict[str, object]:
    left, right = question.left, question.right
    blind = question.kind in MEASURING
    members = site.matcher.catalog.representatives_of({left.product_id, right.product_id})
    others = [each for key, each in members.items() if key not in (left.key, right.key) and not blind]
    titles = unescaped(left.offer.title), unescaped(right.offer.title)
    return {
        "titles": [marked(*titles), marked(*titles[::-1])],
        "companions": [[each.offer for each in others if each.product_id == side.product_id] for side in (left, right)],
        "rows": attribute_rows(site.matcher.judge.contrast, left, right),
        "reasons": doubts(site, question),
        "blind": blind,
        "suggestion": None if blind else suggestion_for(site.matcher.catalog, left, right),
    }

"""The API for the review queue."""

from typing import Annotated

import msgspec
from fastapi import APIRouter, Query, Response

from offermatch.services.domain.edits import Edit
from offermatch.services.domain.offers import Offer
from offermatch.services.domain.questions import Kind
from offermatch.services.evaluation.intervals import Estimate
from offermatch.services.review import queue
from offermatch.services.review.answering import MOST_CANDIDATES
from offermatch.services.review.progress import progress
from offermatch.services.web.bodies import Posted, described, reply
from offermatch.services.web.doubts import doubts
from offermatch.services.web.site import Reviewer, Served, Site
from offermatch.services.web.write_keys import CallKey

router = APIRouter(prefix="/api", tags=["review"])
Candidates = Annotated[int, Query(ge=1, le=MOST_CANDIDATES, description="How many to take for one product, at most.")]


class Question(msgspec.Struct):
    """Are these two the same? A `right` with an empty shop is an imported product's own record.

    `others` are further candidates for the product of `right`.
    """

    question_id: str
    kind: Kind
    left: Offer
    right: Offer
    probability: float
    reasons: tuple[str, ...]
    duplicates: int
    others: list["Question"]


class Answer(msgspec.Struct):
    same: bool


class NamedAnswer(Answer):
    question_id: str


class Answered(msgspec.Struct):
    """`settled` is false while every question wants more opinions."""

    settled: bool
    edit_id: str


class Quality(msgspec.Struct):
    """`precision` is null until an automatic match of the random sample is answered."""

    waiting: dict[Kind, int]
    oldest_seconds: float | None
    sampled: int
    precision: Estimate | None


def _asked(site: Site, question: queue.Question) -> Question:
    sides, others = (question.left.offer, question.right.offer), [_asked(site, each) for each in question.others]
    chance, reasons = question.probability, doubts(site, question)
    return Question(question.question_id, question.kind, *sides, chance, reasons, question.duplicates, others)


def _answered(edit: Edit) -> Response:
    return reply(Answered(edit.action == "answer", edit.edit_id))


@router.post("/questions/next", **described(Question | None))
def next_question(
    site: Served,
    reviewer: Reviewer,
    category: str = "",
    shop: str = "",
    samples: bool = False,
    candidates: Candidates = 1,
) -> Response:
    """Take the most useful question, or null if there is none. It stays yours until you answer, or for a while."""
    question = site.review_queue.next(reviewer, category or None, shop or None, samples, candidates)
    return reply(question and _asked(site, question))


@router.post("/questions/{question_id}/answer", **described(Answered, takes=Answer))
def answer(site: Served, reviewer: Reviewer, key: CallKey, question_id: str, body: Posted) -> Response:
    """Answer a question."""
    return _answered(site.review_queue.answer({question_id: body.read(Answer).same}, reviewer, key))


@router.post("/answers", **described(Answered, takes=list[NamedAnswer]))
def answers(site: Served, reviewer: Reviewer, key: CallKey, body: Posted) -> Response:
    """Answer up to 9 questions as one edit: all of them, or none."""
    given = {each.question_id: each.same for each in body.read(list[NamedAnswer])}
    return _answered(site.review_queue.answer(given, reviewer, key))


@router.post("/questions/{question_id}/skip", **described(None))
def skip(site: Served, reviewer: Reviewer, key: CallKey, question_id: str) -> Response:
    """Leave a question to others."""
    site.review_queue.skip([question_id], reviewer, key)
    return reply(None)


@router.post("/undo", **described(Question | None))
def undo(site: Served, reviewer: Reviewer, key: CallKey) -> Response:
    """Take back your latest edit that stands. It gives the question that is open again, if any."""
    question = site.review_queue.reopened(site.review_queue.undo(reviewer, key), reviewer)
    return reply(question and _asked(site, question))


@router.get("/quality", **described(Quality))
def quality(site: Served) -> Response:
    """The waiting questions by kind, and the precision measured on the random sample, with its 95% interval."""
    return reply(Quality(*progress(site.matcher.catalog)))

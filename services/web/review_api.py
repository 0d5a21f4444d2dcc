"""The API for what people decide."""

from typing import Annotated

import msgspec
from fastapi import APIRouter, Request, Response

from offermatch.schemas.events import Origin
from offermatch.schemas.inputs import OfferReference, Verdict
from offermatch.services.domain.changes import Refusal
from offermatch.services.domain.offers import Message, Offer, offer_key
from offermatch.services.domain.questions import Kind
from offermatch.services.evaluation.intervals import Estimate
from offermatch.services.feeds.verdicts import read_verdict
from offermatch.services.review import queue
from offermatch.services.review.progress import progress
from offermatch.services.web.bodies import Posted, described, reply
from offermatch.services.web.doubts import doubts
from offermatch.services.web.problems import Problem
from offermatch.services.web.site import Reviewer, Served, Site

router = APIRouter(prefix="/api", tags=["review"])


class Question(msgspec.Struct):
    """Are these two the same? A `right` with an empty shop is an imported product's own record."""

    question_id: str
    kind: Kind
    left: Offer
    right: Offer
    probability: float
    reasons: tuple[str, ...]
    duplicates: int


class Answer(msgspec.Struct):
    same: bool


class Answered(msgspec.Struct):
    """`settled` is false while the question wants more opinions."""

    settled: bool


class Merge(msgspec.Struct):
    product_id: str
    other_product_id: str


class Split(msgspec.Struct):
    """These offers of one product leave the rest."""

    offers: Annotated[list[OfferReference], msgspec.Meta(min_length=1, max_length=1_000)]


class Placed(msgspec.Struct):
    """Where the offers are now."""

    product_id: str


class Quality(msgspec.Struct):
    """`precision` is null until an automatic match of the random sample is answered."""

    waiting: dict[Kind, int]
    oldest_seconds: float | None
    sampled: int
    precision: Estimate | None


def _asked(site: Site, question: queue.Question | None) -> Question | None:
    if not question:
        return None
    sides, chance = (question.left.offer, question.right.offer), question.probability
    return Question(question.question_id, question.kind, *sides, chance, doubts(site, question), question.duplicates)


@router.post("/questions/next", **described(Question | None))
def next_question(
    site: Served, reviewer: Reviewer, category: str = "", shop: str = "", samples: bool = False
) -> Response:
    """Take the most useful question, or null if there is none. It stays yours until you answer, or for a while."""
    return reply(_asked(site, site.review_queue.next(reviewer, category or None, shop or None, samples)))


@router.post("/questions/{question_id}/answer", **described(Answered, takes=Answer))
def answer(site: Served, reviewer: Reviewer, question_id: str, body: Posted) -> Response:
    """Answer a question."""
    return reply(Answered(site.review_queue.answer(question_id, reviewer, body.read(Answer).same)))


@router.post("/questions/{question_id}/skip", **described(None))
def skip(site: Served, reviewer: Reviewer, question_id: str) -> Response:
    """Leave a question to others."""
    site.review_queue.skip(question_id, reviewer)
    return reply(None)


@router.post("/undo", **described(Question | None))
def undo(site: Served, reviewer: Reviewer) -> Response:
    """Take back your latest answer, skip, merge or split. It gives the question that is open again, if any."""
    return reply(_asked(site, site.review_queue.undo(reviewer)))


@router.post("/verdicts", **described(None, takes=Verdict))
def verdict(request: Request, site: Served, body: Posted) -> Response:
    """Give or retract a verdict on any two offers. A token's or a header's name outranks `reviewer`."""
    fields = body.read(dict[str, msgspec.Raw])
    named = {**fields, "reviewer": request.state.reviewer or fields.get("reviewer")}
    received = read_verdict(Message(msgspec.json.encode(named), Origin()))
    if isinstance(received, Refusal):
        raise Problem(422, f"The verdict cannot be read: {received.letter.detail}.")
    site.review_queue.rule(received.left, received.right, received.same, received.reviewer)
    return reply(None)


@router.post("/merge", **described(Placed, takes=Merge))
def merge(site: Served, reviewer: Reviewer, body: Posted) -> Response:
    """Make two products one."""
    asked = body.read(Merge)
    return reply(Placed(site.review_queue.merge(asked.product_id, asked.other_product_id, reviewer)))


@router.post("/split", **described(Placed, takes=Split))
def split(site: Served, reviewer: Reviewer, body: Posted) -> Response:
    """Part some offers from the rest of their product."""
    keys = [offer_key(each.shop, each.offer_id) for each in body.read(Split).offers]
    return reply(Placed(site.review_queue.split(keys, reviewer)))


@router.get("/quality", **described(Quality))
def quality(site: Served) -> Response:
    """The waiting questions by kind, and the precision measured on the random sample, with its 95% interval."""
    return reply(Quality(*progress(site.matcher.catalog)))

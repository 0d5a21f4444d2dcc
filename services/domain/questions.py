"""Questions for people, and what they answer."""

from typing import Literal

from msgspec import Struct

from offermatch.services.domain.offers import Message

# An open review; an offer that may not belong; two products that may be one; a random automatic match;
# and a merge or split that nobody asked for, kept so that it can be undone.
Kind = Literal["review", "stray", "twin", "sample", "edit"]
State = Literal["open", "same", "different"]
Stance = Literal["leased", "skipped", "same", "different"]

ANSWERED: dict[bool, Literal["same", "different"]] = {True: "same", False: "different"}


class Query(Struct, gc=False):
    """One pair of offers in the queue."""

    question_id: str
    left_key: str
    right_key: str
    kind: Kind
    gist: int  # equal for pairs that a person could not tell apart
    probability: float  # that they are the same
    usefulness: float
    category: str | None
    left_shop: str
    right_shop: str
    reasons: str = ""  # a sentence a line
    review_id: str | None = None
    state: State = "open"
    since: float = 0.0  # when it was asked, or answered
    prior: bytes | None = None  # the `Arrangement` that its answer changed


class Opinion(Struct, gc=False):
    question_id: str
    reviewer: str
    stance: Stance
    since: float
    subject: str = ""  # of a lease: equal for two questions that one answer would settle


class OpenReview(Struct, frozen=True, gc=False):
    """A review, by offers, since its products' ids may not last."""

    review_id: str
    key: str
    other_key: str  # any member of the other product
    probability: float


class Arrangement(Struct, frozen=True, gc=False):
    """How the members of a verdict's products are to lie."""

    aside: tuple[str, ...] = ()  # the keys that form one product; all the rest form another
    homes: tuple[str, ...] = ()  # the ids that those two had
    reviews: tuple[OpenReview, ...] = ()  # those that were open on either, or against it
    confirmed: tuple[str, ...] = ()  # the keys of the members that an import had placed


class Answer(Message, gc=False):
    """A verdict from the review pages. Unlike one from the topic, it may say who goes where."""

    arrangement: Arrangement | None = None

"""Questions for people, and what they answer."""

from typing import Literal

from msgspec import Struct

from offermatch.services.domain.offers import Message

# An open review; an offer that may not belong; two products that may be one; a random automatic match;
# and a random match of a language model.
Kind = Literal["review", "stray", "twin", "sample", "check"]
State = Literal["open", "same", "different"]
Stance = Literal["leased", "skipped", "same", "different"]

MEASURING: tuple[Kind, ...] = ("sample", "check")  # they are asked blind, since a hint would sway the measure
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


class Opinion(Struct, gc=False):
    question_id: str
    reviewer: str
    stance: Stance
    since: float
    subject: str = ""  # of a lease, equal for two questions that one answer would settle; otherwise its edit's id


class Answer(Message, gc=False):
    """A verdict from the review pages or an import. Unlike one from the topic, it may say who goes where."""

    leaver: str | None = None  # a key
    inherited: bool = False  # the products were formed with it already
    advisory: bool = False  # if it cannot stand, it is dropped with no dead letter
    edit_id: str | None = None  # the edit whose verdict it gives back, or the only one whose verdict it retracts

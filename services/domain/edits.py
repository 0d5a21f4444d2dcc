"""The edit log's entries: who changed the catalog, when and how, and whether that was undone."""

from typing import Literal, Self

from msgspec import Struct

from offermatch.services.domain.products import StandingVerdict

# The first three are on the queue's questions. A regrouping is the matcher's own.
Action = Literal["answer", "opinion", "skip", "verdict", "retract", "merge", "move", "split", "add", "undo", "regroup"]

MATCHER = ""  # in place of a reviewer's name
LISTED_KEYS = 50  # of the offers that move together


class LoggedVerdict(Struct, frozen=True, gc=False):
    """Enough to retract it, or to give it again."""

    left_key: str
    right_key: str
    same: bool
    reviewer: str
    leaver: str | None = None
    edit_id: str | None = None  # of the edit that first gave it

    @classmethod
    def of(cls, verdict: StandingVerdict) -> Self:
        return cls(*verdict.keys, verdict.same, verdict.reviewer, verdict.leaver, verdict.edit_id)


class Move(Struct, gc=False):
    """Offers that went from one product to another. The titles are those of the time, and `keys` has up to 50."""

    source: str
    source_title: str
    target: str
    target_title: str
    target_is_new: bool
    count: int = 0
    keys: list[str] = []


class Edit(Struct, gc=False):
    """One step, which commits whole. `at` is in Unix seconds, and the matcher's `reviewer` is empty."""

    edit_id: str
    reviewer: str
    action: Action
    at: float = 0.0
    request: str | None = None  # a digest of what was asked of `serve`; None if it came as a message
    offers: dict[str, str] = {}  # some that it concerns: each key with its title
    products: list[str] = []  # of the offers that its verdicts name, before and after
    product_id: str | None = None  # where the first of its offers was afterwards
    given: list[LoggedVerdict] = []
    lifted: list[LoggedVerdict] = []
    moves: list[Move] = []
    questions: list[str] = []
    undoes: str | None = None
    restores: str | None = None  # the edit that stands again, now that its undo is undone
    undone_by: str | None = None

    @property
    def can_be_undone(self) -> bool:
        if self.action == "undo":
            return not (self.undone_by or self.restores) and bool(self.given or self.lifted)
        return not self.undone_by and self.action != "regroup"

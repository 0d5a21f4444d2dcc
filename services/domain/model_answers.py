"""What the catalog keeps of a language model's work on the review queue."""

from typing import Literal

from msgspec import Struct

# Written to a batch file and not yet read back; answered; or replied to with nothing that can be used.
Outcome = Literal["sent", "match", "none", "cannot_tell", "unusable"]
# A question of the exam; an answer that is only a suggestion so far; and the three ends of one.
PairState = Literal["exam", "waiting", "applied", "refused", "withdrawn"]


class ModelAnswer(Struct, gc=False):
    """To one prompt. Offers that read alike have the same prompt, and so share its answer."""

    question_id: str
    model: str
    outcome: Outcome
    chosen: int = 0  # a bit for each candidate that it calls the same
    reason: str = ""
    input_tokens: int = 0
    output_tokens: int = 0
    since: float = 0.0

    def says(self, place: int) -> bool | None:
        """Whether the candidate in this place, from 0, is the same."""
        return bool(self.chosen >> place & 1) if self.outcome in ("match", "none") else None


class AskedPair(Struct, gc=False):
    """The offer of a question, and the closest offer of one of its candidates. A verdict would name these two."""

    model: str
    left_key: str
    right_key: str
    gist: int  # changes when either offer reads differently
    question_id: str
    place: int
    state: PairState = "waiting"
    expected: bool | None = None  # in an exam
    draw: float = 0.0  # random: people check the answers with the lowest
    checked: bool = False  # it has been given to people


class ModelStanding(Struct, gc=False):
    model: str
    target: float  # the precision that the user asks of it
    exam: Literal["verdicts", "built-in"]
    failing: bool = False  # a continuous run waits for its server

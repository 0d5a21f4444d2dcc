"""What scoring one matcher's output yields, whether it is a stream or pairs."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from offermatch.schemas.events import Reason
from offermatch.services.evaluation.intervals import Shares

WORST = 20


@dataclass
class Mistake:
    offer: str  # its key
    other: str  # the offer that it was wrongly joined with, or kept from
    probability: float | None = None
    reasons: Sequence[Reason] = ()


@dataclass
class Findings:
    measures: dict[str, Shares]
    wrong: list[Mistake] = field(default_factory=list)
    missed: list[Mistake] = field(default_factory=list)
    guesses: list[tuple[float, bool]] = field(default_factory=list)  # each probability, and whether it came true
    findable: int = 0  # the true matches that guesses could have found
    titles: dict[str, str] = field(default_factory=dict)

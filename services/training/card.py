"""What `train` says about the model that it made, on the terminal and in the folder's card."""

from dataclasses import dataclass, field

from offermatch.services.deciding.policy import Policies
from offermatch.services.training.calibration import Expected


@dataclass
class Card:
    precision: float | None
    sources: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    policies: Policies = field(default_factory=Policies)
    expected: list[Expected] = field(default_factory=list)

    def summary(self) -> list[str]:
        careful, guess = self.policies.careful, self.policies.best_guess
        thresholds = (
            f"careful matches from {careful.match_at:.3f} and asks from {careful.floor:.3f}; "
            f"best-guess matches from {guess.match_at:.3f}."
        )
        figures = [
            f"{each.name}, held out: best-guess F1 {each.best_guess_f1:.3f}; careful precision {each.precision:.3f}, "
            f"recall {each.recall:.3f}, review {each.review:.1%}."
            + (
                f" That is short of {self.precision}: look for wrong labels."
                if each.precision < (self.precision or 0)
                else ""
            )
            for each in self.expected
        ]
        return [*self.notes, thresholds, *figures]

    def markdown(self) -> str:
        parts = {"Trained on": self.sources, "Result": self.summary()}
        sections = (f"## {title}\n\n" + "".join(f"- {line}\n" for line in lines) for title, lines in parts.items())
        return "\n".join(["# An offermatch model\n", *sections])

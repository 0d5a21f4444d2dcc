"""What `train` says about the model that it made, on the terminal and in the folder's card."""

from dataclasses import dataclass, field

from offermatch.services.clustering.policy import Policies
from offermatch.services.training.calibration import Expected

NOTABLE_NOISE = 0.001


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
            f"recall {each.recall:.3f}, review {each.review:.1%}." + self._allowance(each)
            for each in self.expected
        ]
        return [*self.notes, thresholds, *figures]

    def _allowance(self, shown: Expected) -> str:
        corrected, text = min(shown.precision / (1 - shown.noise), 1.0), ""
        if shown.noise >= NOTABLE_NOISE:
            text = (
                f" The labels keep apart about {shown.noise:.1%} of even the surest matches. That is taken for noise,"
                f" which puts the precision at {corrected:.3f}."
            )
        return text + (f" That is short of {self.precision}." if corrected < (self.precision or 0) else "")

    def markdown(self) -> str:
        parts = {"Trained on": self.sources, "Result": self.summary()}
        sections = (f"## {title}\n\n" + "".join(f"- {line}\n" for line in lines) for title, lines in parts.items())
        return "\n".join(["# An offermatch model\n", *sections])

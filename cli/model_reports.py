"""What the `model-review` commands print."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, TypeVar

from offermatch.cli import display

if TYPE_CHECKING:
    from offermatch.services.model_review.budget import Budget
    from offermatch.services.model_review.reviewer import ModelReviewer
    from offermatch.services.model_review.trust import Report, Trust

Name = TypeVar("Name", bound=str)


def summary(counts: Mapping[Name, int]) -> str:
    return ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items() if count) or "none"


def show_spending(budget: "Budget", verb: str) -> None:
    display.say(f"{verb} {budget.input_tokens:,} input tokens and {budget.output_tokens:,} output tokens")
    if budget.spent:
        display.say("The budget is spent, and more questions wait.")


def show_ends(reviewer: "ModelReviewer") -> None:
    _show_trust(trust := reviewer.trust())
    if reviewer.ends or not trust.shortfall:
        display.say(f"Verdicts: {summary(reviewer.ends)}")


def show_report(report: "Report", json: bool) -> None:
    from offermatch.schemas.events import to_json

    trust = report.trust
    if json:
        exam = {"source": trust.standing.exam, "precision": trust.grade.precision, **trust.grade._asdict()}
        measured = {"checked": trust.checked, "right": trust.right, "precision": trust.precision}
        fields = {"trusted": not trust.shortfall, "target": trust.standing.target, "exam": exam, **measured}
        print(to_json({name: each for name, each in report._asdict().items() if name != "trust"} | fields).decode())
        return
    _show_trust(trust)
    display.say(f"Answers: {summary(report.answers)}")
    display.say(f"Tokens: {report.input_tokens:,} input, {report.output_tokens:,} output")
    display.say(f"Standing verdicts: {report.verdicts:,}")


def _show_trust(trust: "Trust") -> None:
    grade, model = trust.grade, trust.standing.model
    source = "people's verdicts" if trust.standing.exam == "verdicts" else "built-in cases"
    display.say(f"{model} only suggests: {trust.shortfall}" if trust.shortfall else f"{model} is trusted")
    display.say(
        f"Exam on {source}: it found {grade.found} of {grade.true_matches} matches, "
        f"and made {grade.wrong_matches} wrong ones"
    )
    if measured := trust.precision:
        interval = f"95% interval {measured.low:.3f} to {measured.high:.3f}"
        display.say(f"People found {trust.right:,} of {trust.checked:,} checked matches right ({interval})")

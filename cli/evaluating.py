"""The evaluate command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from offermatch.cli import display, options
from offermatch.services.domain.errors import OffermatchError

if TYPE_CHECKING:
    from offermatch.services.evaluation.scores import Scores

_LONGEST_CATEGORY = 40


def evaluate(
    labels: Annotated[
        Path | None, Option(metavar="FILE", help="A table of the true products: shop, offer_id, label.")
    ] = None,
    assignments: Annotated[
        Path | None,
        Option(metavar="PATH", help="The run to score: a results folder, or a table of shop, offer_id, product_id."),
    ] = None,
    pairs: Annotated[Path | None, Option(metavar="FILE", help="Labelled pairs, as for `train`.")] = None,
    answers: Annotated[Path | None, Option(metavar="FILE", help="The output of `compare --pairs`.")] = None,
    offers: Annotated[
        list[str] | None,
        Option(
            metavar="FEED",
            help="The offers, for categories and candidate recall. With no run to score, the model matches them.",
        ),
    ] = None,
    baseline: Annotated[
        Path | None, Option(metavar="PATH", help="Another run's assignments or answers, to compare with.")
    ] = None,
    report: Annotated[
        Path | None, Option(metavar="FILE", help="Write an HTML page with plots and the worst errors.")
    ] = None,
    json: Annotated[bool, Option("--json", help="Print the figures as JSON.")] = False,
    policy: options.Policy = None,
    model: options.Model = None,
    rates: options.Rates = None,
    columns: options.Map = None,
    currency: options.Currency = None,
    encoding: options.Encoding = None,
    dialect: options.Dialect = None,
    config: options.Config = None,
    triton: options.Triton = None,
) -> None:
    """Score a matcher's output, or a model, against labels."""
    truth, output, stray = (labels, assignments, pairs or answers) if labels else (pairs, answers, assignments)
    if not truth or stray or not (output or offers):
        remedy = "Give --labels with --assignments or --offers; or --pairs with --answers or --offers."
        raise OffermatchError("It is not clear what to evaluate", remedy)
    from offermatch.schemas.events import to_json
    from offermatch.services.evaluation.evaluator import Evaluator
    from offermatch.services.evaluation.report import write_report
    from offermatch.services.feeds.files import Feed
    from offermatch.services.runtime.settings import load_settings

    settings = load_settings(config, policy=policy, model=model, rates=rates, triton=triton)
    feeds = Feed.parse_all(offers or (), columns, currency, encoding, dialect)
    with display.progress() as show:
        evaluator = Evaluator(settings, feeds, display.BadLines(), show)
        evaluation = (evaluator.stream if labels else evaluator.pairs)(truth, output, baseline)
    if json:
        print(to_json(evaluation.scores).decode())
    else:
        _show(evaluation.scores, evaluation.unit)
    if report:
        write_report(evaluation, report)
        display.warn(f"The report is {report}")


def _show(scores: "Scores", unit: str) -> None:
    from offermatch.services.evaluation.scores import NAMES, shown

    rows = [[f"{scores.count:,} {unit}", "Value", "95% interval"]]
    if scores.baseline:
        rows[0] += ["Baseline", "Difference", "95% interval"]
    for name, estimate in scores.measures.items():
        rows.append([NAMES[name], *shown(estimate)])
        if name in scores.baseline:
            rows[-1] += [shown(scores.baseline[name])[0], *shown(scores.difference[name], "+")]
    display.table(rows)
    if scores.imported:
        display.say(f"{scores.imported:,} more offers were placed by an import, and are not counted.")
    for name, count in scores.unassigned.items():
        display.say(f"The {name} leaves {count:,} offers unassigned. Each counts as a product by itself.")
    if scores.categories:
        names = list(scores.measures)[:4]  # the rest would not fit a terminal
        rows = [["Category", unit.capitalize(), *(NAMES[name] for name in names)]]
        for category, each in scores.categories.items():
            values = (shown(each.measures[name])[0] for name in names)
            rows.append([category[-_LONGEST_CATEGORY:], f"{each.count:,}", *values])
        display.say("")
        display.table(rows)

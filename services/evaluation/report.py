"""An evaluation as one HTML page that needs no script and fetches nothing."""

from pathlib import Path
from typing import NamedTuple

import jinja2
import numpy as np

from offermatch.services.evaluation.evaluator import Evaluation
from offermatch.services.evaluation.findings import Findings
from offermatch.services.evaluation.scores import NAMES, shown

CALIBRATION_BINS = 10
_MOST_POINTS = 300


class Point(NamedTuple):
    x: float
    y: float
    guesses: int


def precision_recall(found: Findings) -> list[Point]:
    """As the threshold falls. Equal probabilities pass it together."""
    if not found.guesses or not found.findable:
        return []
    probability, right = np.array(sorted(found.guesses, reverse=True)).T
    hits = np.cumsum(right)
    ends = np.flatnonzero(np.diff(probability, append=-np.inf))
    kept = ends[np.unique(np.linspace(0, len(ends) - 1, _MOST_POINTS).round().astype(int))]
    return [Point(hits[at] / found.findable, hits[at] / (at + 1), at + 1) for at in kept]


def calibration(found: Findings) -> list[Point]:
    """For each tenth of the scale, the mean probability and the share that came true."""
    probability, right = np.array(found.guesses).reshape(-1, 2).T
    bins = np.minimum((probability * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    members = (bins == number for number in np.unique(bins))
    return [Point(probability[each].mean(), right[each].mean(), int(each.sum())) for each in members]


def write_report(evaluation: Evaluation, path: Path) -> None:
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    runs = {"baseline": evaluation.baseline, "run": evaluation.findings}
    scored = {name: found for name, found in runs.items() if found and found.guesses}
    page = pages.get_template("report.html").render(
        unit=evaluation.unit,
        scores=evaluation.scores,
        findings=evaluation.findings,
        curves={name: precision_recall(found) for name, found in scored.items()},
        calibrations={name: calibration(found) for name, found in scored.items()},
        names=NAMES,
        shown=shown,
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(page, "utf-8")

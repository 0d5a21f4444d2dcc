"""The tables of an evaluation: every measure, for the whole and for each category."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from msgspec import Struct

from offermatch.services.evaluation.intervals import Codes, Estimate, Floats, Shares, codes, estimate, resample

MOST_CATEGORIES = 30
NO_CATEGORY, OTHER_CATEGORIES = "(none)", "(others)"
NAMES = {
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "mean_f1": "Mean F1",
    "review": "Review rate",
    "mean_f1_after_review": "Mean F1 after review",
    "top_1": "Top-1 accuracy",
    "candidate_recall": "Candidate recall at 10",
    "candidate_recall_with_keys": "Candidate recall with keys",
}

Estimates = dict[str, Estimate | None]


class Scores(Struct, omit_defaults=True):
    count: int  # of labelled offers or pairs
    measures: Estimates
    baseline: Estimates = {}
    difference: Estimates = {}  # this run less the baseline
    categories: "dict[str, Scores]" = {}
    imported: int = 0  # labelled offers that an import placed, which are not counted
    unassigned: dict[str, int] = {}  # labelled offers with no product, in the "run" and in the "baseline"


def tabulate(
    measures: Mapping[str, Shares], baseline: Mapping[str, Shares], clusters: Codes, categories: Sequence[str | None]
) -> Scores:
    """`clusters` and `categories` give the true product and the category of each offer or pair."""
    common = {name for name, _ in Counter(categories).most_common(MOST_CATEGORIES)}
    named = [(name or NO_CATEGORY) if name in common else OTHER_CATEGORIES for name in categories]
    shared = [name for name in measures if name in baseline]
    ratios = resample([*measures.values(), *(baseline[name] for name in shared)], clusters, codes(named))
    for column, name in enumerate([*measures, *shared]):
        # With no link made or none to find, the whole scores 0; a category is left blank.
        if name in ("precision", "recall", "f1") and np.isnan(ratios[0, -1, column]):
            ratios[:, -1, column] = 0

    def scores(count: int, draws: Floats) -> Scores:
        ours = dict(zip(measures, draws.T, strict=False))
        theirs = dict(zip(shared, draws.T[len(measures) :], strict=True))
        return Scores(
            count,
            {name: estimate(each) for name, each in ours.items()},
            {name: estimate(each) for name, each in theirs.items()},
            {name: estimate(ours[name] - each) for name, each in theirs.items()},
        )

    whole = scores(len(clusters), ratios[:, -1])
    if any(categories):
        parts = {name: scores(count, ratios[:, at]) for at, (name, count) in enumerate(Counter(named).items())}
        whole.categories = dict(sorted(parts.items(), key=lambda part: -part[1].count))
    return whole


def shown(found: Estimate | None, sign: str = "") -> tuple[str, str]:
    """The value and its interval, for people."""
    return (f"{found.value:{sign}.3f}", f"{found.low:{sign}.3f} to {found.high:{sign}.3f}") if found else ("-", "")

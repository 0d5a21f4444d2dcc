"""Scores a matcher's answers about pairs of offers."""

from collections.abc import Sequence

import numpy as np

from offermatch.services.evaluation.findings import WORST, Findings, Mistake
from offermatch.services.evaluation.grouping import components
from offermatch.services.evaluation.intervals import Codes, Shares, codes, mean_of
from offermatch.services.evaluation.outputs import PairAnswer

LabelledPairs = Sequence[tuple[str, str, bool]]


def score_pairs(pairs: LabelledPairs, answers: Sequence[PairAnswer]) -> Findings:
    truth, said = np.array([same for *_, same in pairs], int), np.array([each.match for each in answers], int)
    right = truth & said
    found = Findings(
        {"precision": Shares(right, said), "recall": Shares(right, truth), "f1": Shares(2 * right, truth + said)},
        findable=int(truth.sum()),
    )
    if any(each.outcome for each in answers):
        found.measures["review"] = mean_of(np.array([each.outcome == "review" for each in answers]))
    for (left, other, same), answer in zip(pairs, answers, strict=True):
        if answer.probability is not None:
            found.guesses.append((answer.probability, same))
        if answer.match != same and answer.outcome != "review":
            (found.missed if same else found.wrong).append(Mistake(left, other, answer.probability, answer.reasons))
    found.wrong = sorted(found.wrong, key=lambda each: -(each.probability or 0))[:WORST]
    found.missed = sorted(found.missed, key=lambda each: each.probability or 0)[:WORST]
    return found


def true_products(pairs: LabelledPairs) -> Codes:
    """Of each pair's left offer. Offers that true pairs connect are one product."""
    ends = codes(key for left, right, _ in pairs for key in (left, right)).reshape(-1, 2)
    links = [(left, right) for (left, right), (*_, same) in zip(ends.tolist(), pairs, strict=True) if same]
    return codes(components(links, ends.size)[ends[:, 0]].tolist())

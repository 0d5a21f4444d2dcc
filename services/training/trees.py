"""Fits the word weights and the boosted trees: once without each fold, and then on everything."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import lightgbm
import numpy as np
from scipy import sparse

from offermatch.services.scoring import wording
from offermatch.services.scoring.evidence import EvidenceWeights
from offermatch.services.scoring.features import WORDING, Pair
from offermatch.services.scoring.pair_model import LogOdds, Trees
from offermatch.services.scoring.words import WordWeights
from offermatch.services.training.boosting import Grower, chained
from offermatch.services.training.feature_matrices import FOLDS, FeatureMatrix
from offermatch.services.training.logistic import Floats, fit_logistic

WORDING_PULL = 3.0
WEAK_POSITIVE = -5.5  # log-odds out of fold: a match that nothing in the offers bears out, or a wrong label
OF_ONE_CATALOG = ("differs_price_finely", "differs_category")  # general trees would tell catalogs apart by them
CONTINUING_EFFORT = 0.5


@dataclass
class Fitted:
    whole: Trees
    without: list[Trees]  # each fold
    held_out: list[LogOdds]  # for each study, its pairs' scores by the trees that did not see them
    weak_positives: int


class OutOfFold:
    """Scores a pair of a study's offers with the trees that never saw the first one's product."""

    def __init__(self, fitted: Fitted, matrix: FeatureMatrix) -> None:
        self._trees = fitted.without
        self._folds = dict(zip((profile.key for profile in matrix.profiles), matrix.folds.tolist(), strict=True))
        self._known: dict[tuple[str, str], float] = {}

    def __call__(self, pairs: Sequence[Pair], weights: WordWeights) -> LogOdds:
        keys = [(own.key, other.key) for own, other in pairs]
        new = {key: pair for key, pair in zip(keys, pairs, strict=True) if key not in self._known}
        for fold, trees in enumerate(self._trees):
            part = [key for key in new if self._folds[key[0]] == fold]
            self._known.update(zip(part, trees([new[key] for key in part], weights).tolist(), strict=True))
        return np.array([self._known[key] for key in keys], np.float64)


def fit_trees(
    matrices: Sequence[FeatureMatrix], worth: EvidenceWeights, base: Trees | None = None, general: bool = False
) -> Fitted:
    """With `base`, the word weights start from its own and the trees are added to its."""
    answers = np.concatenate([matrix.answers for matrix in matrices])
    held = [np.concatenate([matrix.held_out(fold) for matrix in matrices]) for fold in range(FOLDS)]
    without = [np.concatenate([matrix.weights_without(fold) for matrix in matrices]) for fold in range(FOLDS)]
    weights = np.concatenate([np.full(len(matrix.answers), matrix.weight) for matrix in matrices])
    real = np.concatenate([np.full(len(matrix.answers), not matrix.dataset.made_up) for matrix in matrices])
    offsets = np.concatenate([matrix.picture_offsets(worth) for matrix in matrices])

    terms = sparse.vstack([matrix.wording for matrix in matrices], format="csr")
    start = base.wording_weights if base else np.zeros(wording.BUCKETS, np.float32)
    words = [fit_wording(terms, answers, counts * real, offsets, start) for counts in without]
    worded = sum(np.where(rows, terms @ each, 0) for rows, each in zip(held, words, strict=True))
    table = np.column_stack([np.vstack([matrix.table for matrix in matrices]), np.float32(worded)])
    names = [*matrices[0].names, WORDING]
    unread = OF_ONE_CATALOG if general else ()
    read = base.booster.feature_name() if base else [name for name in names if name not in unread]
    table, names = table[:, list(map(names.index, read))], read
    known = np.asarray(base.booster.predict(table, raw_score=True)) if base else 0
    grower = Grower(table, names, answers, offsets + known, general or bool(base), CONTINUING_EFFORT if base else 1)

    def completed(grown: lightgbm.Booster) -> lightgbm.Booster:
        return chained(base.booster, grown) if base else grown

    grown = [
        grower.grow(counts, stop_by=weights * (rows & real if (rows & real).any() else rows))
        for rows, counts in zip(held, without, strict=True)
    ]
    boosters, scores = list(map(completed, grown)), np.zeros(len(answers))
    for rows, booster in zip(held, boosters, strict=True):
        scores[rows] = booster.predict(table[rows], raw_score=True) if rows.any() else ()
    weak = answers & real & (scores + offsets < WEAK_POSITIVE)
    rounds = round(fmean(each.num_trees() for each in grown) * FOLDS / (FOLDS - 1))
    whole = completed(grower.grow(weights * ~weak, rounds=rounds))
    ends = np.cumsum([len(matrix.answers) for matrix in matrices])[:-1]
    return Fitted(
        Trees(whole, np.mean(words, axis=0)),
        list(map(Trees, boosters, words)),
        np.split(scores, ends),
        int(weak.sum()),
    )


def fit_wording(
    terms: sparse.csr_array, answers: np.ndarray, counts: Floats, offsets: Floats, start: np.ndarray
) -> np.ndarray:
    rows = counts > 0
    seen = np.flatnonzero(np.bincount(terms[rows].indices, minlength=len(start)) > 1)
    table = sparse.hstack([terms[rows][:, seen], np.ones((rows.sum(), 1))], format="csr", dtype=np.float64)
    fitted = start.copy()
    fitted[seen] = fit_logistic(
        table, answers[rows], np.append(start[seen], 0.0), WORDING_PULL, counts[rows], offsets[rows]
    )[:-1]
    return fitted

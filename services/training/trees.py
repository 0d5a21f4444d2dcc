"""Fits the word weights and the boosted trees: once without each fold, and then on everything."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import lightgbm
import numpy as np
from scipy import sparse

from offermatch.services.scoring import wording
from offermatch.services.scoring.evidence import EvidenceWeights
from offermatch.services.scoring.features import WORDING, as_table
from offermatch.services.scoring.pair_model import LogOdds, Trees
from offermatch.services.training.boosting import Grower, chained
from offermatch.services.training.feature_matrices import FOLDS, FeatureMatrix
from offermatch.services.training.logistic import Floats, fit_logistic

WORDING_PULL = 3.0
WEAK_POSITIVE = -5.5  # log-odds out of fold: a match that nothing in the offers bears out, or a wrong label
CERTAIN = 7.0  # log-odds
OF_ONE_CATALOG = ("differs_price_finely", "differs_category")  # general trees would tell catalogs apart by them
CONTINUING_EFFORT = 0.5
GENERAL_ROUNDS = 60


@dataclass
class Fitted:
    whole: Trees
    held_out: list[LogOdds]  # for each matrix, its pairs' scores by the network and trees that did not see them
    weak_positives: int


def fit_trees(
    matrices: Sequence[FeatureMatrix], evidence: EvidenceWeights, base: Trees | None = None, general: bool = False
) -> Fitted:
    """With `base`, the word weights start from its own and the trees are added to its."""
    answers = np.concatenate([matrix.answers for matrix in matrices])
    held = [np.concatenate([matrix.held_out(fold) for matrix in matrices]) for fold in range(FOLDS)]
    without = [np.concatenate([matrix.weights_without(fold) for matrix in matrices]) for fold in range(FOLDS)]
    weights = np.concatenate([matrix.weights_without(None) for matrix in matrices])
    real = np.concatenate([np.full(len(matrix.answers), not matrix.dataset.made_up) for matrix in matrices])
    network = np.concatenate([matrix.network_scores() for matrix in matrices])
    offsets = network + np.concatenate([matrix.picture_offsets(evidence) for matrix in matrices])
    offsets += np.concatenate([np.full(len(each.answers), general and base_rate_of(each)) for each in matrices])

    terms = sparse.vstack([matrix.wording for matrix in matrices], format="csr")
    start = base.wording_weights if base else np.zeros(wording.BUCKETS, np.float32)
    words = [fit_wording(terms, answers, counts * real, offsets, start) for counts in without]
    worded = sum(np.where(rows, terms @ each, 0) for rows, each in zip(held, words, strict=True))
    unread = OF_ONE_CATALOG if general else ()
    names = (
        base.booster.feature_name()
        if base
        else [*(each for each in matrices[0].columns if each not in unread), WORDING]
    )
    ends = np.cumsum([len(matrix.answers) for matrix in matrices])[:-1]
    both = zip(matrices, np.split(worded, ends), strict=True)
    table = np.vstack([as_table(matrix.columns | {WORDING: own}, names) for matrix, own in both])
    known = np.asarray(base.booster.predict(table, raw_score=True)) if base else 0
    grower = Grower(table, names, answers, offsets + known, general or bool(base), CONTINUING_EFFORT if base else 1)

    def completed(grown: lightgbm.Booster) -> lightgbm.Booster:
        return chained(base.booster, grown) if base else grown

    grown = [
        # On a catalog that is held out whole, the loss stops falling long before the ranking stops improving.
        grower.grow(counts, rounds=GENERAL_ROUNDS)
        if general
        else grower.grow(counts, stop_by=weights * (rows & real if (rows & real).any() else rows))
        for rows, counts in zip(held, without, strict=True)
    ]
    boosters, scores = list(map(completed, grown)), np.zeros(len(answers))
    for rows, booster in zip(held, boosters, strict=True):
        scores[rows] = booster.predict(table[rows], raw_score=True) if rows.any() else ()
    weak = answers & real & (scores + offsets < WEAK_POSITIVE)
    rounds = round(fmean(each.num_trees() for each in grown) * FOLDS / (FOLDS - 1))
    whole = completed(grower.grow(weights * ~weak, rounds=rounds))
    return Fitted(Trees(whole, np.mean(words, axis=0)), np.split(scores + network, ends), int(weak.sum()))


def base_rate_of(matrix: FeatureMatrix) -> float:
    """The log-odds by which a noisy source has more matches than the network expects. Trees must not learn that."""
    if matrix.dataset.clean or not matrix.taught.any():
        return 0.0
    scores, answers = matrix.network_scores()[matrix.taught].clip(-CERTAIN, CERTAIN), matrix.answers[matrix.taught]
    return float(fit_logistic(np.ones((len(scores), 1)), answers, np.zeros(1), 1.0, offsets=scores)[0])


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

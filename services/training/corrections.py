"""What a few answers can safely teach a model that learned from many more."""

from collections.abc import Callable

import lightgbm
import numpy as np

from offermatch.services.clustering.link_model import probability
from offermatch.services.clustering.policy import Policy
from offermatch.services.scoring.pair_model import Trees
from offermatch.services.scoring.terms import Mask
from offermatch.services.training.boosting import Shape, chained, settings_for
from offermatch.services.training.feature_matrices import FOLDS, FeatureMatrix
from offermatch.services.training.logistic import Floats, fit_logistic, log_loss
from offermatch.services.training.trees import fit_wording

SHAPE = Shape(100, 0.06, 6, 15, 0.3, 10)
ANSWERS_A_TREE = 5
FEWEST_PAIRS = 4 * SHAPE.min_data_in_leaf
CURVE_PULL = 30.0
# The held-out loss of a few hundred answers is too noisy to choose the number of trees, but it shows real harm.
HARMFUL = 1.05
FEWEST_SURE = 30


def correct(base: Trees, matrix: FeatureMatrix, scores: Floats) -> tuple[Trees, str]:
    """Small monotone trees, and then the word weights.

    The answers are no fair sample. So whatever a pair's score alone explains of them is taken out first.
    """
    names, answers = base.booster.feature_name(), matrix.answers
    curve = np.column_stack([scores, np.logaddexp(0, scores + 1), np.ones(len(scores))])
    offsets = curve @ fit_logistic(curve, answers, np.array([1.0, 0, 0]), CURVE_PULL)
    table, settings = matrix.as_read_by(base), settings_for(SHAPE, names, monotone=True)

    def grown(rows: Mask) -> lightgbm.Booster:
        given = lightgbm.Dataset(table[rows], answers[rows], init_score=offsets[rows], feature_name=names)
        return lightgbm.train(settings, given, min(len(answers) // ANSWERS_A_TREE, SHAPE.most_rounds))

    held_out = offsets.copy()
    for held in map(matrix.held_out, range(FOLDS)):
        if held.any() and (~held).sum() >= FEWEST_PAIRS:
            held_out[held] += grown(~held).predict(table[held], raw_score=True)
    before, after = (log_loss(each, answers).mean() for each in (offsets, held_out))
    booster, remark = base.booster, "More trees did not fit them better, so only the weights of words have changed."
    if before != after < HARMFUL * before:
        added = grown(np.ones(len(answers), bool))
        booster = chained(booster, added)
        remark = f"{added.num_trees()} more trees took their held-out loss from {before:.3f} to {after:.3f}."
    else:
        held_out = offsets
    words = fit_wording(matrix.wording, answers, np.ones(len(answers)), held_out, np.zeros_like(base.wording_weights))
    learned = f"Learned from {len(answers):,} verdicts, {answers.sum():,} of them 'same'. {remark}"
    return Trees(booster, base.wording_weights + words), learned


def no_bolder(careful: Policy, alone: Callable[[float], float], before: Floats, after: Floats) -> Policy:
    """The threshold rises until no more of a catalog's pairs pass it than did: few answers vouch for no precision."""
    old, new = (np.array([probability(alone(one)) for one in each]) for each in (before, after))
    sure = int((old >= careful.match_at).sum())
    if sure < FEWEST_SURE:
        return careful
    return Policy(max(careful.match_at, round(float(np.sort(new)[-sure]), 4)), careful.review_at)

"""What a few answers can safely teach a model that learned from many more."""

import lightgbm
import numpy as np

from offermatch.services.scoring.pair_model import Trees
from offermatch.services.training.boosting import Shape, chained, settings_for
from offermatch.services.training.logistic import Floats, fit_logistic, log_loss
from offermatch.services.training.studies import FOLDS, Study
from offermatch.services.training.trees import fit_wording

SHAPE = Shape(100, 0.06, 6, 15, 0.3, 10)
CURVE_PULL = 30.0
FEWEST_PAIRS = 4 * SHAPE.min_data_in_leaf


def correct(base: Trees, study: Study, scores: Floats) -> tuple[Trees, str]:
    """Small monotone trees, as many as lower the loss on held-out products, and then the word weights.

    The answers are no fair sample. So whatever a pair's score alone explains of them is taken out first, and
    thresholds keep their meaning.
    """
    names, answers = base.booster.feature_name(), study.answers
    curve = np.column_stack([scores, np.logaddexp(0, scores + 1), np.ones(len(scores))])
    offsets = curve @ fit_logistic(curve, answers, np.array([1.0, 0, 0]), CURVE_PULL)
    table, settings = study.as_read_by(base), settings_for(SHAPE, names, monotone=True)

    def grown(rows: np.ndarray, rounds: int) -> lightgbm.Booster:
        given = lightgbm.Dataset(table[rows], answers[rows], init_score=offsets[rows], feature_name=names)
        return lightgbm.train(settings, given, rounds)

    tried = range(0, SHAPE.most_rounds + 1, 10)
    held_out = np.tile(offsets, (len(tried), 1))
    for held in map(study.held_out, range(FOLDS)):
        if held.any() and (~held).sum() >= FEWEST_PAIRS:
            booster = grown(~held, SHAPE.most_rounds)
            for at, rounds in enumerate(tried[1:], 1):
                held_out[at, held] += booster.predict(table[held], raw_score=True, num_iteration=rounds)
    losses = log_loss(held_out, answers).mean(axis=1)
    best = int(losses.argmin())

    words = fit_wording(study.wording, answers, np.ones(len(answers)), held_out[best], 0 * base.wording_weights)
    learned = f"Learned from {len(answers):,} verdicts, {answers.sum():,} of them 'same'"
    if not best:
        return Trees(base.booster, base.wording_weights + words), f"{learned}. Only word weights moved: no tree helped."
    added = grown(np.ones(len(answers), bool), tried[best])
    gain = f"{added.num_trees()} more trees took the held-out loss from {losses[0]:.3f} to {losses[best]:.3f}"
    return Trees(chained(base.booster, added), base.wording_weights + words), f"{learned}. {gain}."

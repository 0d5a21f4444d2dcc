"""Training with no labels: a few trees correct a model, from shared identifiers and from made-up pairs.

Neither says how likely a match is, only which of two pairs is likelier. So the corrections average out at each of
the model's scores, and its thresholds keep their meaning.
"""

from collections.abc import Sequence

import lightgbm
import numpy as np

from offermatch.services.domain.offers import Profile
from offermatch.services.scoring.evidence import identifier_evidence
from offermatch.services.scoring.features import UNRELATED_BITS, WORDING, as_table
from offermatch.services.scoring.pair_model import Trees
from offermatch.services.training.boosting import LARGE, chained, settings_for
from offermatch.services.training.datasets import Example, earlier_candidates
from offermatch.services.training.feature_matrices import FeatureMatrix
from offermatch.services.training.logistic import fit_logistic

ROUNDS = 30
MADE_UP_WEIGHT = 0.05
FEWEST_SHARED = 50
BEND = 1.0  # above about this many log-odds below zero, the share with one identifier levels off


def identified_pairs(profiles: Sequence[Profile]) -> list[Example]:
    """The candidates that could share a barcode or a picture, and whether they do."""
    pairs = []
    for left, right in earlier_candidates(profiles):
        own, other = profiles[left].extraction, profiles[right].extraction
        if (own.gtin and other.gtin) or (own.picture and other.picture):
            pairs.append((left, right, not {"same_gtin", "same_picture"}.isdisjoint(identifier_evidence(own, other))))
    return pairs if sum(same for *_, same in pairs) >= FEWEST_SHARED else []


def corrected(teacher: Trees, matrices: Sequence[FeatureMatrix]) -> Trees:
    names = teacher.booster.feature_name()
    tables, offsets = [], []
    for matrix in matrices:
        columns = matrix.columns | {WORDING: matrix.wording @ teacher.wording_weights}
        columns["differs_picture"] = np.full(len(matrix.answers), UNRELATED_BITS)  # it would give the answer away
        tables.append(as_table(columns, names))
        scores = matrix.network_scores() + np.asarray(teacher.booster.predict(tables[-1], raw_score=True))
        curve = np.column_stack([scores, np.logaddexp(0, scores + BEND), np.ones(len(scores))])
        offsets.append(curve @ fit_logistic(curve, matrix.answers, np.zeros(3), pull=0.1))
    dataset = lightgbm.Dataset(
        np.vstack(tables),
        np.concatenate([matrix.answers for matrix in matrices]),
        weight=np.concatenate(
            [np.full(len(each.answers), MADE_UP_WEIGHT if each.dataset.made_up else 1) for each in matrices]
        ),
        init_score=np.concatenate(offsets),
        feature_name=names,
    )
    corrections = lightgbm.train(settings_for(LARGE, names, monotone=True), dataset, ROUNDS)
    return Trees(chained(teacher.booster, corrections), teacher.wording_weights)

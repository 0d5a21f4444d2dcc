"""Pairs as rows of features, and the boosted trees that are fitted to them."""

from collections.abc import Sequence

import lightgbm
import numpy as np
from numpy.typing import NDArray

from offermatch.services.domain.offers import Profile
from offermatch.services.scoring.features import as_table, direction, pair_features
from offermatch.services.scoring.scorer import PAIRS_AT_ONCE
from offermatch.services.scoring.words import WordWeights
from offermatch.services.training.examples import Example

MADE_UP_WEIGHT = 0.3
FULL_WEIGHT_PAIRS = 10_000
ROUNDS = 120
TREES = {
    "objective": "binary",
    "learning_rate": 0.15,
    "num_leaves": 24,
    "min_data_in_leaf": 50,
    "feature_fraction": 0.5,
    "lambda_l2": 10,
    "max_bin": 63,
    "deterministic": True,
    "force_col_wise": True,
    "seed": 1,
    "verbosity": -1,
}


class PairTable:
    def __init__(self) -> None:
        self.names: list[str] = []
        self.answers: list[bool] = []
        self._rows: list[NDArray[np.float32]] = []
        self._weights: list[float] = []

    def add(self, profiles: Sequence[Profile], examples: Sequence[Example], words: WordWeights, made_up: bool) -> None:
        for start in range(0, len(examples), PAIRS_AT_ONCE):
            chunk = examples[start : start + PAIRS_AT_ONCE]
            columns = pair_features([(profiles[a], profiles[b]) for a, b, _ in chunk], words)
            self.names = list(columns)
            self._rows.append(as_table(columns, self.names))
        self.answers += [same for _, _, same in examples]
        # One large catalog must not drown the others.
        weight = MADE_UP_WEIGHT if made_up else min(1.0, FULL_WEIGHT_PAIRS / max(len(examples), 1)) ** 0.5
        self._weights += [weight] * len(examples)

    def dataset(self) -> lightgbm.Dataset:
        rows, answers = np.vstack(self._rows), np.array(self.answers)
        return lightgbm.Dataset(rows, answers, weight=self._weights, feature_name=self.names)


def fit_trees(table: PairTable, held_out: PairTable) -> lightgbm.Booster:
    # Monotone trees carry over to other catalogs: more in common never lowers a score.
    settings = TREES | {"monotone_constraints": [direction(name) for name in table.names]}
    if not held_out.answers:
        return lightgbm.train(settings, table.dataset(), ROUNDS)
    stop = lightgbm.early_stopping(30, verbose=False)
    return lightgbm.train(settings, table.dataset(), 3 * ROUNDS, valid_sets=[held_out.dataset()], callbacks=[stop])

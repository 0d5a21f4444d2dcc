"""Fits the word weights and the boosted trees: once without each fold, and then on everything."""

from collections.abc import Sequence
from dataclasses import dataclass

import lightgbm
import numpy as np
from scipy import sparse

from offermatch.services.scoring import wording
from offermatch.services.scoring.evidence import Worth
from offermatch.services.scoring.features import TUNED_COSINE, WORDING, Pair, direction
from offermatch.services.scoring.pair_model import LogOdds, Trees
from offermatch.services.scoring.words import WordWeights
from offermatch.services.training.logistic import Floats, fit_logistic
from offermatch.services.training.studies import FOLDS, Study

WORDING_PULL = 3.0
WEAK_POSITIVE = -5.5  # log-odds out of fold: a match that nothing in the offers bears out, or a wrong label
PATIENCE = 20
SMALL_PAIRS = 30_000
_COMMON = {
    "objective": "binary",
    "max_bin": 63,
    "deterministic": True,
    "force_col_wise": True,
    "seed": 1,
    "verbosity": -1,
}
# Each round costs every match some time, so their number is capped.
LARGE = 120, {"learning_rate": 0.12, "num_leaves": 24, "min_data_in_leaf": 50, "feature_fraction": 0.5, "lambda_l2": 10}
SMALL = 180, {"learning_rate": 0.06, "num_leaves": 12, "min_data_in_leaf": 15, "feature_fraction": 0.3, "lambda_l2": 3}


@dataclass
class Fitted:
    whole: Trees
    without: list[Trees]  # each fold
    held_out: list[LogOdds]  # for each study, its pairs' scores by the trees that did not see them
    weak_positives: int


class OutOfFold:
    """Scores a pair of a study's offers with the trees that never saw the first one's product."""

    def __init__(self, fitted: Fitted, study: Study) -> None:
        self._trees = fitted.without
        self._folds = dict(zip((profile.key for profile in study.profiles), study.folds.tolist(), strict=True))
        self._known: dict[tuple[str, str], float] = {}

    def __call__(self, pairs: Sequence[Pair], weights: WordWeights) -> LogOdds:
        keys = [(own.key, other.key) for own, other in pairs]
        new = {key: pair for key, pair in zip(keys, pairs, strict=True) if key not in self._known}
        for fold, trees in enumerate(self._trees):
            part = [key for key in new if self._folds[key[0]] == fold]
            self._known.update(zip(part, trees([new[key] for key in part], weights).tolist(), strict=True))
        return np.array([self._known[key] for key in keys], np.float64)


def fit_trees(studies: Sequence[Study], worth: Worth, base: Trees | None = None, monotone: bool = False) -> Fitted:
    """With `base`, the word weights start from its own and the trees are added to its.

    In `monotone` trees more in common never lowers a score. They need fewer pairs, and carry over to other catalogs.
    """
    answers = np.concatenate([study.answers for study in studies])
    held = [np.concatenate([study.held_out(fold) for study in studies]) for fold in range(FOLDS)]
    without = [np.concatenate([study.weights_without(fold) for study in studies]) for fold in range(FOLDS)]
    weights = np.concatenate([np.full(len(study.answers), study.weight) for study in studies])
    real = np.concatenate([np.full(len(study.answers), not study.lesson.made_up) for study in studies])
    offsets = np.concatenate([study.picture_offsets(worth) for study in studies])

    terms = sparse.vstack([study.wording for study in studies], format="csr")
    start = base.wording_weights if base else np.zeros(wording.BUCKETS, np.float32)
    words = [_fit_wording(terms, answers, counts * real, offsets, start) for counts in without]
    worded = sum(np.where(rows, terms @ each, 0) for rows, each in zip(held, words, strict=True))
    table = np.column_stack([np.vstack([study.table for study in studies]), np.float32(worded)])
    names = [*studies[0].names, WORDING]
    read = base.booster.feature_name() if base else [name for name in names if name != TUNED_COSINE]
    table, names = table[:, list(map(names.index, read))], read
    grower = _Grower(table, names, answers, offsets, base, monotone)

    scores, boosters, rounds = np.zeros(len(answers)), [], []
    for rows, counts in zip(held, without, strict=True):
        booster = grower.grow(counts, stop_by=weights * (rows & real if (rows & real).any() else rows))
        scores[rows] = booster.predict(table[rows], raw_score=True) if rows.any() else ()
        rounds.append(grower.last_rounds)
        boosters.append(booster)
    weak = answers & real & (scores + offsets < WEAK_POSITIVE)
    whole = grower.grow(weights * ~weak, rounds=round(float(np.mean(rounds)) * FOLDS / (FOLDS - 1)))
    ends = np.cumsum([len(study.answers) for study in studies])[:-1]
    return Fitted(
        Trees(whole, np.mean(words, axis=0)),
        list(map(Trees, boosters, words)),
        np.split(scores, ends),
        int(weak.sum()),
    )


def _fit_wording(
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


class _Grower:
    def __init__(
        self,
        table: np.ndarray,
        names: list[str],
        answers: np.ndarray,
        offsets: Floats,
        base: Trees | None,
        monotone: bool,
    ) -> None:
        self._table, self._names, self._answers, self._base = table, names, answers, base
        self._offsets = offsets + (base.booster.predict(table, raw_score=True) if base else 0)
        self._most_rounds, shape = SMALL if len(table) < SMALL_PAIRS else LARGE
        if base:
            self._most_rounds //= 2
        self._settings = _COMMON | shape
        if monotone or base or shape is SMALL[1]:
            self._settings["monotone_constraints"] = list(map(direction, names))
        self.last_rounds = 0

    def grow(self, counts: Floats, stop_by: Floats | None = None, rounds: int | None = None) -> lightgbm.Booster:
        stopping = [self._dataset(stop_by)] if stop_by is not None and stop_by.any() else []
        booster = lightgbm.train(
            self._settings,
            self._dataset(counts),
            min(rounds or self._most_rounds, self._most_rounds),
            valid_sets=stopping,
            callbacks=[lightgbm.early_stopping(PATIENCE, verbose=False)] if stopping else [],
        )
        self.last_rounds = booster.num_trees()
        return _chained(self._base.booster, booster) if self._base else booster

    def _dataset(self, counts: Floats) -> lightgbm.Dataset:
        rows = counts > 0
        return lightgbm.Dataset(
            self._table[rows],
            self._answers[rows],
            weight=counts[rows],
            init_score=self._offsets[rows],
            feature_name=self._names,
        )


def _chained(first: lightgbm.Booster, second: lightgbm.Booster) -> lightgbm.Booster:
    """One booster with the trees of both. LightGBM's own continuing would drop the offsets."""
    (head, _, rest), (_, _, more) = (each.model_to_string().partition("\nTree=") for each in (first, second))
    old, new = (text.partition("end of trees")[0] for text in (rest, more))
    header = "\n".join(line for line in head.splitlines() if not line.startswith("tree_sizes="))
    return lightgbm.Booster(model_str=f"{header}\n\nTree={old}Tree={new}end of trees\n")

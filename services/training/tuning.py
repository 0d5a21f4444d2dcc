"""The last part of training: all that stands between a pair's score and a decision, from scores out of fold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import numpy as np

from offermatch.services.domain.errors import OffermatchError
from offermatch.services.runtime.model import CROSS_ENCODER, Manifest
from offermatch.services.runtime.wiring import LoadedModel
from offermatch.services.scoring.close_calls import CLOSE, in_fixed_order
from offermatch.services.scoring.scorer import Scorer
from offermatch.services.training.calibration import Calibrator
from offermatch.services.training.card import Card
from offermatch.services.training.feature_matrices import FeatureMatrix
from offermatch.services.training.logistic import Floats
from offermatch.services.training.pair_calibration import (
    evidence_of,
    fit_evidence_weights,
    fit_surroundings,
    pick_pair_policies,
    signs_of,
)
from offermatch.services.training.picture_pairs import with_embeddings
from offermatch.services.training.reading import Progress
from offermatch.services.training.recipe import USUAL_PRECISION, Recipe
from offermatch.services.training.rules import RuleLearner
from offermatch.services.training.trees import Fitted, OutOfFold
from offermatch.services.training.trial import Trial

MOST_TRIED = 10_000  # offers of a catalog
FEWEST_MATCHES = 100  # to move a threshold
FEWEST_CLOSE_CALLS = 60
SURE = 1.0  # log-odds


@dataclass
class Tuner:
    """Each step writes its result into `manifest`."""

    loaded: LoadedModel
    manifest: Manifest
    fitted: Fitted
    matrices: Sequence[FeatureMatrix]
    scores: list[Floats]  # of each study's pairs
    card: Card
    progress: Progress

    def tune(self, recipe: Recipe, folder: Path) -> None:
        self._weigh_evidence(refit=not recipe.general)
        if not recipe.general:
            self._learn_rules()
        self._calibrate(recipe.general)
        if recipe.cross_encoder:
            self._add_cross_encoder(recipe.cross_encoder, folder)

    def _weigh_evidence(self, refit: bool) -> None:
        self.scores = [
            with_embeddings(scores, matrix.profiles, matrix.left, matrix.right)
            for matrix, scores in zip(self.matrices, self.scores, strict=True)
        ]
        evidence = list(map(evidence_of, self.matrices, self.scores))
        if refit:
            every = [each for found in evidence for each in found]
            answers = np.concatenate([matrix.answers for matrix in self.matrices])
            self.manifest.evidence = fit_evidence_weights(
                self.manifest.evidence, every, np.concatenate(self.scores), answers
            )
        worth = self.manifest.evidence
        self.scores = [scores + list(map(worth.of, found)) for scores, found in zip(self.scores, evidence, strict=True)]

    def _learn_rules(self) -> None:
        self.progress("learning which differences matter")
        learner = RuleLearner(self.loaded.judge.contrast)
        for matrix, scores in zip(self.matrices, self.scores, strict=True):
            for left, right in matrix.dataset.same_pairs():
                learner.see_match(matrix.profiles[left], matrix.profiles[right])
            for at in np.flatnonzero(scores >= SURE):
                learner.see_sure_pair(
                    matrix.profiles[matrix.left[at]], matrix.profiles[matrix.right[at]], matrix.answers[at]
                )
        self.manifest.rules = learner.rules(self.manifest.rules)

    def _calibrate(self, general: bool) -> None:
        """On the streams if there are any, and else on the pairs."""
        paired = [
            (matrix, scores) for matrix, scores in zip(self.matrices, self.scores, strict=True) if matrix.dataset.pairs
        ]
        streams = [matrix for matrix in self.matrices if len(matrix.dataset.labels) and _has_matches(matrix)]
        if paired:
            self.progress("weighing the offers around each pair")
            signs = np.vstack([signs_of(*each, self.fitted, self.manifest.evidence) for each in paired])
            scores, answers = (
                np.concatenate([each for _, each in paired]),
                np.concatenate([matrix.answers for matrix, _ in paired]),
            )
            self.manifest.surroundings = fit_surroundings(signs, scores, answers)
            scores = scores + signs @ msgspec.structs.astuple(self.manifest.surroundings)
        if streams:
            self._calibrate_streams(streams, general)
        elif paired and answers.sum() >= FEWEST_MATCHES:
            log_odds = np.array([self.manifest.contest.between_offers(each) for each in scores.tolist()])
            self.manifest.policies, self.card.expected = pick_pair_policies(
                log_odds, answers, self.card.precision or USUAL_PRECISION
            )
        else:
            self.card.notes.append(
                f"Under {FEWEST_MATCHES} labelled matches, no threshold is tuned and no precision assured."
            )

    def _add_cross_encoder(self, name: str, folder: Path) -> None:
        from offermatch.services.training.cross_encoder import fit_cross_encoder

        pairs, parts = [], []
        for matrix, scores in zip(self.matrices, self.scores, strict=True):
            close, offers = np.flatnonzero(np.abs(scores) < CLOSE), matrix.dataset.offers
            pairs += [in_fixed_order(offers[matrix.left[at]], offers[matrix.right[at]]) for at in close]
            parts.append((scores[close], matrix.answers[close], matrix.dataset.products()[matrix.left[close]]))
        if len(pairs) < FEWEST_CLOSE_CALLS:
            cause = f"The labels hold {len(pairs)} close calls, and a cross-encoder needs {FEWEST_CLOSE_CALLS}"
            raise OffermatchError(cause, "Give more labels, or leave --cross-encoder out.")
        scores, answers, products = map(np.concatenate, zip(*parts, strict=True))
        self.manifest.blend, before, after = fit_cross_encoder(
            name, pairs, scores, answers, products, folder / CROSS_ENCODER, self.progress
        )
        self.card.notes.append(
            f"The cross-encoder took the loss on held-out close calls from {before:.3f} to {after:.3f}."
        )

    def _calibrate_streams(self, streams: Sequence[FeatureMatrix], general: bool) -> None:
        judge = replace(self.loaded.judge, rules=self.manifest.rules)
        trials = {matrix.dataset.name: self._trial(matrix, MOST_TRIED) for matrix in streams}
        contest = Calibrator(judge, trials, self.progress).fit_contest()
        if general:  # labels seldom join a shop's relistings, though buyers would
            contest = msgspec.structs.replace(contest, relisted=0.0)
        calibrator = Calibrator(replace(judge, contest=contest), trials, self.progress)
        self.manifest.contest = contest
        self.manifest.policies, self.card.expected = calibrator.pick_policies(self.card.precision)

    def _trial(self, matrix: FeatureMatrix, most: int) -> Trial:
        """Over whole products, so that each keeps all its offers."""
        products = matrix.dataset.products()
        kept = np.flatnonzero(
            np.random.default_rng(1).random(products.max() + 1)[products] < most / len(products)
        ).tolist()
        loaded = replace(self.loaded, scorer=Scorer(OutOfFold(self.fitted, matrix), self.manifest.evidence))
        return Trial(loaded, [matrix.profiles[at] for at in kept], [matrix.dataset.labels[at] for at in kept])


def _has_matches(matrix: FeatureMatrix) -> bool:
    return len(matrix.dataset.same_pairs()) >= FEWEST_MATCHES

"""The last part of training: all that stands between a pair's score and a decision, from scores out of fold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import numpy as np

from offermatch.services.domain.errors import OffermatchError
from offermatch.services.runtime.model import CROSS_ENCODER, Manifest
from offermatch.services.runtime.wiring import Expert
from offermatch.services.scoring.close_calls import CLOSE, in_fixed_order
from offermatch.services.scoring.scorer import Scorer
from offermatch.services.training.calibration import Calibrator
from offermatch.services.training.card import Card
from offermatch.services.training.logistic import Floats
from offermatch.services.training.pair_calibration import (
    evidence_of,
    fit_surroundings,
    fit_worth,
    pick_pair_policies,
    signs_of,
)
from offermatch.services.training.picture_pairs import with_looks
from offermatch.services.training.reading import Progress
from offermatch.services.training.recipe import USUAL_PRECISION, Recipe
from offermatch.services.training.rules import RuleLearner
from offermatch.services.training.studies import Study
from offermatch.services.training.trees import Fitted, OutOfFold
from offermatch.services.training.trial import Trial

MOST_TRIED = 10_000  # offers of a catalog
FEWEST_MATCHES = 100  # to move a threshold
FEWEST_CLOSE_CALLS = 60
SURE = 1.0  # log-odds


@dataclass
class Tuner:
    """Each step writes its result into `manifest`."""

    expert: Expert
    manifest: Manifest
    fitted: Fitted
    studies: Sequence[Study]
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
            with_looks(scores, study.profiles, study.left, study.right)
            for study, scores in zip(self.studies, self.scores, strict=True)
        ]
        evidence = list(map(evidence_of, self.studies, self.scores))
        if refit:
            every = [each for found in evidence for each in found]
            answers = np.concatenate([study.answers for study in self.studies])
            self.manifest.evidence = fit_worth(self.manifest.evidence, every, np.concatenate(self.scores), answers)
        worth = self.manifest.evidence
        self.scores = [scores + list(map(worth.of, found)) for scores, found in zip(self.scores, evidence, strict=True)]

    def _learn_rules(self) -> None:
        self.progress("learning which differences matter")
        learner = RuleLearner(self.expert.judge.contrast)
        for study, scores in zip(self.studies, self.scores, strict=True):
            for left, right in study.lesson.same_pairs():
                learner.see_match(study.profiles[left], study.profiles[right])
            for at in np.flatnonzero(scores >= SURE):
                learner.see_sure_pair(
                    study.profiles[study.left[at]], study.profiles[study.right[at]], study.answers[at]
                )
        self.manifest.rules = learner.rules(self.manifest.rules)

    def _calibrate(self, general: bool) -> None:
        """On the streams if there are any, and else on the pairs."""
        paired = [
            (study, scores) for study, scores in zip(self.studies, self.scores, strict=True) if study.lesson.pairs
        ]
        streams = [study for study in self.studies if len(study.lesson.labels) and _has_matches(study)]
        if paired:
            self.progress("weighing the offers around each pair")
            signs = np.vstack([signs_of(*each, self.fitted, self.manifest.evidence) for each in paired])
            scores, answers = (
                np.concatenate([each for _, each in paired]),
                np.concatenate([study.answers for study, _ in paired]),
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
        for study, scores in zip(self.studies, self.scores, strict=True):
            close, offers = np.flatnonzero(np.abs(scores) < CLOSE), study.lesson.offers
            pairs += [in_fixed_order(offers[study.left[at]], offers[study.right[at]]) for at in close]
            parts.append((scores[close], study.answers[close], study.lesson.products()[study.left[close]]))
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

    def _calibrate_streams(self, streams: Sequence[Study], general: bool) -> None:
        judge = replace(self.expert.judge, rules=self.manifest.rules)
        trials = {study.lesson.name: self._trial(study, MOST_TRIED) for study in streams}
        contest = Calibrator(judge, trials, self.progress).fit_contest()
        if general:  # labels seldom join a shop's relistings, though buyers would
            contest = msgspec.structs.replace(contest, relisted=0.0)
        calibrator = Calibrator(replace(judge, contest=contest), trials, self.progress)
        self.manifest.contest = contest
        self.manifest.policies, self.card.expected = calibrator.pick_policies(self.card.precision)

    def _trial(self, study: Study, most: int) -> Trial:
        """Over whole products, so that each keeps all its offers."""
        products = study.lesson.products()
        kept = np.flatnonzero(
            np.random.default_rng(1).random(products.max() + 1)[products] < most / len(products)
        ).tolist()
        expert = replace(self.expert, scorer=Scorer(OutOfFold(self.fitted, study), self.manifest.evidence))
        return Trial(expert, [study.profiles[at] for at in kept], [study.lesson.labels[at] for at in kept])


def _has_matches(study: Study) -> bool:
    return len(study.lesson.same_pairs()) >= FEWEST_MATCHES

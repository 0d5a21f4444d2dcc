"""The last part of training: all that stands between a pair's score and a decision, from scores out of fold."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from offermatch.services.clustering.judge import Judge
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.runtime.model import CROSS_ENCODER, Manifest
from offermatch.services.scoring.close_calls import CLOSE, in_fixed_order
from offermatch.services.scoring.evidence import EvidenceWeights
from offermatch.services.scoring.scorer import Candidate, with_evidence
from offermatch.services.training.calibration import Calibrator
from offermatch.services.training.card import Card
from offermatch.services.training.feature_matrices import FeatureMatrix
from offermatch.services.training.link_fitting import fit_links, untrained
from offermatch.services.training.logistic import Floats, refitted
from offermatch.services.training.reading import Progress
from offermatch.services.training.recipe import Recipe
from offermatch.services.training.replay import Replay
from offermatch.services.training.rules import RuleLearner

FEWEST_MATCHES = 100  # to move a threshold
FEWEST_CLOSE_CALLS = 60
SURE = 1.0  # log-odds
EVIDENCE_PULL, LINK_PULL, GENERAL_LINK_PULL = 5.0, 10.0, 2.0


@dataclass
class Tuner:
    """Each step writes its result into `manifest`."""

    judge: Judge
    manifest: Manifest
    matrices: Sequence[FeatureMatrix]
    scores: Sequence[Floats]  # of each matrix's pairs, by the pair model
    card: Card
    progress: Progress

    def tune(self, recipe: Recipe, folder: Path) -> None:
        self._weigh_evidence(self._scored())
        scored = self._scored()
        if not recipe.general:
            self._learn_rules(scored)
        if replays := self.replays(scored, recipe.general):
            self.progress("fitting the link model")
            start = (untrained(), GENERAL_LINK_PULL) if recipe.general else (self.manifest.links, LINK_PULL)
            self.manifest.links, noise = fit_links(replays, *start)
            self.progress("choosing thresholds")
            calibrator = Calibrator(replays, self.manifest.links, noise)
            self.manifest.policies, self.card.expected = calibrator.pick_policies(recipe.precision, recipe.general)
        else:
            note = f"Under {FEWEST_MATCHES} labelled matches, no threshold is tuned and no precision assured."
            self.card.notes.append(note)
        if recipe.cross_encoder:
            self._add_cross_encoder(scored, recipe.cross_encoder, folder)

    def replays(self, scored: Sequence[Sequence[Candidate]], general: bool) -> dict[str, list[Replay]]:
        """Of the streams if there are any, and else of the pairs. They are listed by source."""
        usable = [at for at, each in enumerate(self.matrices) if _is_telling(each)]
        replays = defaultdict(list)
        for at in [at for at in usable if self.matrices[at].dataset.labels] or usable:
            matrix, rules = self.matrices[at], self.manifest.rules
            if general and matrix.columns["joins_colours"].mean() > 0.5:
                rules = rules.overridden({"colour": "ignored"}, {})
            replays[matrix.dataset.name].append(Replay.of(matrix, scored[at], replace(self.judge, rules=rules)))
        return replays

    def _scored(self) -> list[list[Candidate]]:
        both = zip(self.matrices, self.scores, strict=True)
        return [with_evidence(matrix.pairs(), scores.tolist(), self.manifest.evidence) for matrix, scores in both]

    def _weigh_evidence(self, scored: Sequence[Sequence[Candidate]]) -> None:
        known, kinds = self.manifest.evidence, EvidenceWeights.__struct_fields__
        clean = any(matrix.dataset.clean for matrix in self.matrices)  # noisy labels part even equal titles
        held = [
            (each, answer)
            for matrix, candidates in zip(self.matrices, scored, strict=True)
            if (matrix.dataset.clean if clean else matrix.dataset.typical)
            for each, answer, taught in zip(candidates, matrix.answers, matrix.taught, strict=True)
            if taught and each.evidence
        ]
        rows = [[kind in each.evidence for kind in kinds] for each, _ in held]
        offsets = np.array([each.log_odds - known.of(each.evidence) for each, _ in held])
        self.manifest.evidence = refitted(known, rows, [answer for _, answer in held], EVIDENCE_PULL, offsets=offsets)

    def _learn_rules(self, scored: Sequence[Sequence[Candidate]]) -> None:
        self.progress("learning which differences matter")
        learner = RuleLearner(self.judge.contrast)
        for matrix, candidates in zip(self.matrices, scored, strict=True):
            learner.see_matches(matrix.dataset, matrix.profiles)
            for at in np.flatnonzero(matrix.taught & (_log_odds(candidates) >= SURE)).tolist():
                learner.see_sure_pair(matrix.profiles[matrix.left[at]], candidates[at].profile, matrix.answers[at])
        before, self.manifest.rules = self.manifest.rules.general, learner.rules(self.manifest.rules)
        learned = sorted(each for each in self.manifest.rules.general.items() if each not in before.items())
        if learned:
            listed = ", ".join(f"{name} = {effect}" for name, effect in learned)
            self.card.notes.append(f"The labels changed these rules: {listed}. The `rules` setting overrides them.")

    def _add_cross_encoder(self, scored: Sequence[Sequence[Candidate]], name: str, folder: Path) -> None:
        from offermatch.services.training.cross_encoder import fit_cross_encoder

        pairs, parts = [], []
        for matrix, scores in zip(self.matrices, map(_log_odds, scored), strict=True):
            close, offers = np.flatnonzero(matrix.taught & (np.abs(scores) < CLOSE)), matrix.dataset.offers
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


def _log_odds(candidates: Sequence[Candidate]) -> Floats:
    return np.array([each.log_odds for each in candidates])


def _is_telling(matrix: FeatureMatrix) -> bool:
    return matrix.dataset.typical and len(matrix.dataset.same_pairs()) >= FEWEST_MATCHES

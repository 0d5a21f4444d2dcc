"""What labelled pairs can calibrate: the worth of evidence and of surroundings, and thresholds."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from offermatch.services.candidates.neighbours import neighbour_pairs
from offermatch.services.deciding.policy import Policies, Policy
from offermatch.services.pairwise.comparing import links
from offermatch.services.scoring.evidence import Evidence, EvidenceWeights, title_evidence
from offermatch.services.scoring.scorer import HOPELESS, Scorer
from offermatch.services.scoring.surroundings import Surroundings, surrounding_signs
from offermatch.services.scoring.terms import Mask
from offermatch.services.training.calibration import REVIEW_SHARE, SURE_TO, Expected, assured
from offermatch.services.training.feature_matrices import FOLDS, FeatureMatrix
from offermatch.services.training.logistic import Floats, refitted
from offermatch.services.training.trees import Fitted

EVIDENCE_PULL = 5.0
SURROUNDINGS_PULL = 10.0
SOFTNESS = 0.5  # log-odds over which a pair passes a threshold, so that a lucky few do not place it


def evidence_of(matrix: FeatureMatrix, scores: Floats) -> list[list[Evidence]]:
    extractions = [profile.extraction for profile in matrix.profiles]
    return [
        found + title_evidence(extractions[left], extractions[right]) if score > HOPELESS else found
        for found, left, right, score in zip(
            matrix.identifiers, matrix.left.tolist(), matrix.right.tolist(), scores.tolist(), strict=True
        )
    ]


def fit_evidence_weights(
    prior: EvidenceWeights, evidence: Sequence[Sequence[Evidence]], scores: Floats, answers: Mask
) -> EvidenceWeights:
    held = [at for at, each in enumerate(evidence) if each]
    rows = [[kind in evidence[at] for kind in EvidenceWeights.__struct_fields__] for at in held]
    return refitted(prior, rows, answers[held], EVIDENCE_PULL, offsets=scores[held])


def signs_of(matrix: FeatureMatrix, scores: Floats, fitted: Fitted, worth: EvidenceWeights) -> Floats:
    """A pair's neighbours are scored by the same trees as the pair."""
    signs = np.zeros((len(scores), len(Surroundings.__struct_fields__)))
    pairs = np.column_stack([matrix.left, matrix.right])
    around = np.array(neighbour_pairs(matrix.profiles, pairs.tolist()), np.int64).reshape(-1, 2)
    for fold in range(FOLDS):
        rows = matrix.held_out(fold)
        near = around[np.isin(around, pairs[rows]).any(axis=1)].tolist()
        scored = links(Scorer(fitted.without[fold], worth), matrix.profiles, near, matrix.words)
        own = [
            (left, right, score)
            for (left, right), score in zip(pairs[rows].tolist(), scores[rows].tolist(), strict=True)
        ]
        signs[rows] = surrounding_signs(own, scored, matrix.profiles)
    return signs


def fit_surroundings(signs: Floats, scores: Floats, answers: Mask) -> Surroundings:
    return refitted(Surroundings(), signs, answers, SURROUNDINGS_PULL, offsets=scores)


def pick_pair_policies(log_odds: Floats, answers: Mask, precision: float) -> tuple[Policies, list[Expected]]:
    steps = np.arange(-3, SURE_TO, 0.1)
    passing = (expit((log_odds - step) / SOFTNESS) for step in steps)
    guess = steps[np.argmax([each[answers].sum() / (each.sum() + answers.sum()) for each in passing])]
    safe = (
        step for step in steps[steps >= max(guess, 0)] if assured(*_precision(log_odds, answers, step)) >= precision
    )
    sure = next(safe, SURE_TO)
    doubtful = np.sort(log_odds[(log_odds >= guess) & (log_odds < sure)])[-int(REVIEW_SHARE * len(answers)) - 1 :]
    guess_at, match_at, review_at = expit([guess, sure, doubtful.min(initial=sure)]).round(4).tolist()
    expected = Expected(
        "pairs",
        2 * answers[log_odds >= guess].sum().item() / max((log_odds >= guess).sum().item() + answers.sum().item(), 1),
        _precision(log_odds, answers, sure)[0],
        answers[log_odds >= sure].sum().item() / max(answers.sum().item(), 1),
        len(doubtful) / len(answers),
    )
    return Policies(Policy(match_at, review_at), Policy(guess_at)), [expected]


def _precision(log_odds: Floats, answers: Mask, threshold: float) -> tuple[float, int]:
    matched = answers[log_odds >= threshold]
    return float(matched.mean()) if len(matched) else 1.0, len(matched)

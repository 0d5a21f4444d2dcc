"""What labelled pairs can calibrate: the worth of evidence and of surroundings, and thresholds."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from offermatch.services.candidates.neighbours import neighbour_pairs
from offermatch.services.deciding.policy import Policies, Policy
from offermatch.services.runtime.comparing import links
from offermatch.services.scoring.evidence import Evidence, Worth, title_evidence
from offermatch.services.scoring.scorer import HOPELESS, Scorer
from offermatch.services.scoring.surroundings import Surroundings, surrounding_signs
from offermatch.services.scoring.terms import Mask
from offermatch.services.training.calibration import REVIEW_SHARE, SURE_TO, Expected, assured
from offermatch.services.training.logistic import Floats, refitted
from offermatch.services.training.studies import FOLDS, Study
from offermatch.services.training.trees import Fitted

EVIDENCE_PULL = 5.0
SURROUNDINGS_PULL = 10.0
SOFTNESS = 0.5  # log-odds over which a pair passes a threshold, so that a lucky few do not place it


def evidence_of(study: Study, scores: Floats) -> list[list[Evidence]]:
    readings = [profile.reading for profile in study.profiles]
    return [
        found + title_evidence(readings[left], readings[right]) if score > HOPELESS else found
        for found, left, right, score in zip(
            study.identifiers, study.left.tolist(), study.right.tolist(), scores.tolist(), strict=True
        )
    ]


def fit_worth(prior: Worth, evidence: Sequence[Sequence[Evidence]], scores: Floats, answers: Mask) -> Worth:
    held = [at for at, each in enumerate(evidence) if each]
    rows = [[kind in evidence[at] for kind in Worth.__struct_fields__] for at in held]
    return refitted(prior, rows, answers[held], EVIDENCE_PULL, offsets=scores[held])


def signs_of(study: Study, scores: Floats, fitted: Fitted, worth: Worth) -> Floats:
    """A pair's neighbours are scored by the same trees as the pair."""
    signs = np.zeros((len(scores), len(Surroundings.__struct_fields__)))
    pairs = np.column_stack([study.left, study.right])
    around = np.array(neighbour_pairs(study.profiles, pairs.tolist()), np.int64).reshape(-1, 2)
    for fold in range(FOLDS):
        rows = study.held_out(fold)
        near = around[np.isin(around, pairs[rows]).any(axis=1)].tolist()
        scored = links(Scorer(fitted.without[fold], worth), study.profiles, near, study.words)
        own = [
            (left, right, score)
            for (left, right), score in zip(pairs[rows].tolist(), scores[rows].tolist(), strict=True)
        ]
        signs[rows] = surrounding_signs(own, scored, study.profiles)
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

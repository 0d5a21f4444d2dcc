"""What another match threshold would do, estimated from stored probabilities and answers. Nothing is matched again."""

from collections.abc import Sequence
from typing import NamedTuple

from offermatch.services.catalog.outcomes import Placed
from offermatch.services.clustering.link_model import log_odds_of, probability
from offermatch.services.clustering.policy import Policy

STEPS = (-1.5, -0.75, 0.0, 0.75, 1.5)  # log-odds, from today's threshold

Answers = Sequence[tuple[float, bool]]  # the model's probability, and whether the two were the same


class Outlook(NamedTuple):
    threshold: float
    matches: int
    reviews: int
    expected: float | None  # precision, if the model's probabilities are true
    measured: float | None  # and by the answers
    answers: int


def outlooks(policy: Policy, placed: Sequence[Placed], sampled: Answers, reviewed: Answers) -> list[Outlook]:
    """From the lowest. Offers below the review threshold were never asked about, so it goes no lower than that."""
    others = {round(probability(log_odds_of(policy.match_at) + step), 3) for step in STEPS if step}
    thresholds = sorted({policy.match_at, *(each for each in others if (policy.review_at or 0) <= each < 1)})
    return [_outlook(each, policy, placed, sampled, reviewed) for each in thresholds]


def _outlook(at: float, policy: Policy, placed: Sequence[Placed], sampled: Answers, reviewed: Answers) -> Outlook:
    asks, today = policy.review_at is not None, policy.match_at
    lowest = at if at > today else 0.0  # a match of today stays, unless the threshold rises above it
    matches = [each for each in placed if each.placement == "match"]
    kept = [each for each in matches if each.probability is None or each.probability >= lowest]
    below = [each for each in placed if each.placement == ("review" if asks else "new")]
    gained = [each for each in below if at <= (each.probability or 0) < today]
    total = _count(kept) + _count(gained)
    reviews = _count([each for each in placed if each.placement == "review"]) + asks * (_count(matches) - total)

    scored = [each for each in kept + gained if each.probability is not None]
    expected = sum((each.probability or 0) * each.offers for each in scored) / _count(scored) if scored else None
    # Matches and reviews are answered at different rates, so each counts by its offers and not by its answers.
    strata = [
        (_count(kept), [same for chance, same in sampled if chance >= lowest]),
        (_count(gained), [same for chance, same in reviewed if at <= chance < today]),
    ]
    strata = [(size, answers) for size, answers in strata if size]
    if not (strata and all(answers for _, answers in strata)):
        return Outlook(at, total, reviews, expected, None, 0)
    measured = sum(size * sum(answers) / len(answers) for size, answers in strata) / total
    return Outlook(at, total, reviews, expected, measured, sum(len(answers) for _, answers in strata))


def _count(placed: Sequence[Placed]) -> int:
    return sum(each.offers for each in placed)

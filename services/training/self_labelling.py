"""Labels for offers that have none: the products that a model makes of them, barcodes and pictures included."""

from collections.abc import Sequence
from dataclasses import replace

from offermatch.services.domain.offers import Profile
from offermatch.services.runtime.wiring import Expert
from offermatch.services.training.examples import Example, earlier_candidates
from offermatch.services.training.trial import Trial

SURELY_APART = -2.5  # log-odds


def self_labelled_pairs(profiles: Sequence[Profile], expert: Expert) -> list[Example]:
    """A pair that the model parts only narrowly teaches nothing: it may be a match that the model cannot see yet."""
    judge = replace(expert.judge, policy=expert.model.manifest.policies.best_guess)
    products = Trial(expert, profiles, ())(judge).products
    found = earlier_candidates(profiles)
    weights = expert.weights.including([profile.reading for profile in profiles])
    scored = expert.scorer.first_opinions([(profiles[left], profiles[right]) for left, right in found], weights)
    return [
        (left, right, same)
        for (left, right), each in zip(found, scored, strict=True)
        if (same := products[left] == products[right]) or each.log_odds < SURELY_APART
    ]

"""How far a catalog's verdicts vouch for a lower threshold: its offers are clustered again without them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from offermatch.services.clustering.clusters import cluster
from offermatch.services.clustering.judge import Judge
from offermatch.services.clustering.link_model import log_odds_of, probability
from offermatch.services.clustering.offers import OfferGraph
from offermatch.services.clustering.policy import Policy
from offermatch.services.training.datasets import Example

LEAST_AGREEMENT = 0.9  # with verdicts, which are on the hardest pairs and are not all right themselves
FEWEST_JOINED = 100
STEP = 0.1  # log-odds


class Fold(NamedTuple):
    offers: OfferGraph  # scored by trees that never saw `held_out`
    held_out: Sequence[Example]


class Vouched(NamedTuple):
    match_at: float
    joined: int  # held-out pairs that it would match
    right: int


def lowest_vouched(folds: Sequence[Fold], judge: Judge, careful: Policy, claimed: float) -> Vouched | None:
    """It steps down from `careful`'s threshold, while its matches are as often right as the old threshold `claimed`."""
    vouched = None
    for log_odds in np.arange(log_odds_of(min(careful.match_at, 0.999)) - STEP, log_odds_of(careful.floor), -STEP):
        policy, answers = Policy(round(probability(log_odds), 4), careful.review_at), list[bool]()
        for offers, held_out in folds:
            groups = cluster(offers.graph, judge.links, policy, conflicts_within=offers.conflicts_within).groups
            answers += [same for left, right, same in held_out if groups[left] == groups[right]]
        if len(answers) >= FEWEST_JOINED:
            if sum(answers) / (len(answers) + 2) < max(claimed, LEAST_AGREEMENT):  # as if two more had been wrong
                break
            vouched = Vouched(policy.match_at, len(answers), sum(answers))
    return vouched

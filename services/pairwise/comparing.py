"""Two offers with no catalog: the answer that `match` would give if the first were a product and the second arrived."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from msgspec import UNSET, Struct, UnsetType

from offermatch.schemas.events import Reason
from offermatch.services.candidates.neighbours import neighbour_pairs
from offermatch.services.clustering.clusters import APART, cluster
from offermatch.services.clustering.graph import AMBIGUOUS
from offermatch.services.clustering.link_model import probability
from offermatch.services.clustering.offers import OfferGraph
from offermatch.services.deciding.judgements import Contender, Judgement, examined, name_deciding_tokens
from offermatch.services.deciding.reasons import reasons
from offermatch.services.domain.offers import Offer, Placement
from offermatch.services.pairwise.influences import Influence, influences
from offermatch.services.pricing.check import UNCHECKED
from offermatch.services.records import membership
from offermatch.services.runtime.wiring import LoadedModel
from offermatch.services.scoring.statistics import count_neighbours

Positions = Sequence[tuple[int, int]]

NOTICEABLE = 0.5  # log-odds


class Answer(Struct):
    match: bool
    outcome: Placement
    probability: float
    reasons: list[Reason]
    influences: list[Influence] | UnsetType = UNSET


def compare(loaded: LoadedModel, offers: Sequence[Offer], pairs: Positions, explain: bool = False) -> Iterator[Answer]:
    """`pairs` are positions in `offers`. The others count towards word statistics, and as rivals."""
    profiles, judge = loaded.profiles(offers), loaded.judge
    asked = [(second, first) for first, second in pairs]
    around = neighbour_pairs(profiles, pairs) if len(offers) > 2 and pairs else []
    statistics = loaded.statistics.plus(count_neighbours(profiles, around or asked))
    every = [*asked, *sorted(set(around) - {(min(pair), max(pair)) for pair in pairs})]
    scored = loaded.scorer.score([(profiles[own], profiles[other]) for own, other in every], statistics)
    graph = OfferGraph.of(profiles, every, scored, judge, len(asked)).graph
    links = cluster(graph, judge.links, APART).links.between(*np.array(asked, np.int64).reshape(-1, 2).T)
    outcomes = np.select([links.matched(judge.policy), links.asked(judge.policy)], ["match", "review"], "new").tolist()

    judgements = []
    for (own, _), candidate, outcome, log_odds, flags in zip(
        asked, scored, outcomes, links.log_odds.tolist(), links.flags.tolist(), strict=False
    ):
        contender = Contender(membership.summary_of([candidate.profile]), candidate, probability(log_odds), flags)
        price = judge.price(profiles[own].offer, [candidate.profile]) if outcome != "new" else UNCHECKED
        judgements.append(examined(judge, Judgement(profiles[own], outcome, [contender], price=price)))
    if loaded.scorer.blame:
        name_deciding_tokens(judgements, loaded.scorer.blame, statistics)
    for judgement, log_odds in zip(judgements, links.log_odds.tolist(), strict=True):
        [best], outcome = judgement.contenders, judgement.placement
        answer = Answer(outcome == "match", outcome, round(best.probability, 4), reasons(judgement))
        shift = log_odds - judge.alone(best.closest.log_odds) if around else 0.0
        if shift <= -NOTICEABLE and not best.flags & AMBIGUOUS:
            answer.reasons.append(Reason("close_rival", "other offers in the file compete for one of the two"))
        elif NOTICEABLE <= shift < math.inf:
            answer.reasons.append(Reason("bridge", "another offer in the file fits both"))
        if explain:
            answer.influences = influences(loaded, best.closest.profile, judgement.profile, statistics)
        yield answer

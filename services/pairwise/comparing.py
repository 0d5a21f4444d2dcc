"""Two offers with no catalog: the answer that `match` would give if the first were a product and the second arrived."""

from collections.abc import Iterator, Sequence

import msgspec
import numpy as np
from msgspec import UNSET, Struct, UnsetType

from offermatch.schemas.events import Reason
from offermatch.services.candidates.neighbours import neighbour_pairs
from offermatch.services.deciding.reasons import reasons
from offermatch.services.domain.offers import Offer, Placement, Profile
from offermatch.services.pairwise.influences import Influence, influences
from offermatch.services.records import membership
from offermatch.services.runtime.wiring import LoadedModel
from offermatch.services.scoring.scorer import Scorer
from offermatch.services.scoring.surroundings import Link, surrounding_signs
from offermatch.services.scoring.words import WordWeights

Positions = Sequence[tuple[int, int]]

NOTICEABLE = 0.5  # log-odds


class Answer(Struct):
    match: bool
    outcome: Placement
    probability: float
    reasons: list[Reason]
    influences: list[Influence] | UnsetType = UNSET


def compare(loaded: LoadedModel, offers: Sequence[Offer], pairs: Positions, explain: bool = False) -> Iterator[Answer]:
    """`pairs` are positions in `offers`. The others count towards word weights, and as rivals."""
    profiles = loaded.profiles(offers)
    weights = loaded.weights.including([profile.extraction for profile in profiles])
    arrivals = [(profiles[second], profiles[first]) for first, second in pairs]
    candidates = loaded.scorer.score(arrivals, weights)
    shifts = np.zeros(len(pairs))
    if len(offers) > 2 and any(worth := msgspec.structs.astuple(loaded.model.manifest.surroundings)):
        scored = [(*pair, each.log_odds) for pair, each in zip(pairs, candidates, strict=True)]
        around = links(loaded.scorer, profiles, neighbour_pairs(profiles, pairs), weights)
        shifts = surrounding_signs(scored, around, profiles) @ worth
    for (arrival, known), candidate, shift in zip(arrivals, candidates, shifts.tolist(), strict=True):
        candidate.log_odds += shift
        judgement = loaded.judge(arrival, [(membership.summary_of([known]), [candidate])])
        probability = round(judgement.contenders[0].probability, 4)
        answer = Answer(judgement.placement == "match", judgement.placement, probability, reasons(arrival, judgement))
        if shift <= -NOTICEABLE:
            answer.reasons.append(Reason("close_rival", "other offers in the file compete for one of the two"))
        elif shift >= NOTICEABLE:
            answer.reasons.append(Reason("bridge", "another offer in the file fits both"))
        if explain:
            answer.influences = influences(loaded, known, arrival, weights)
        yield answer


def links(scorer: Scorer, profiles: Sequence[Profile], pairs: Positions, weights: WordWeights) -> list[Link]:
    scored = scorer.first_opinions([(profiles[left], profiles[right]) for left, right in pairs], weights)
    return [(*pair, each.log_odds) for pair, each in zip(pairs, scored, strict=True)]

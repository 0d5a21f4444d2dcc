"""Two offers on their own: the answer that `match` would give if the first were a product and the second arrived."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from offermatch.schemas.events import Reason
from offermatch.services.deciding import membership
from offermatch.services.deciding.reasons import reasons
from offermatch.services.domain.offers import Offer, Placement
from offermatch.services.domain.products import ProductSummary
from offermatch.services.runtime.wiring import Expert
from offermatch.services.scoring.scorer import PAIRS_AT_ONCE


class Answer(Struct):
    match: bool
    outcome: Placement
    probability: float
    reasons: list[Reason]


def compare(expert: Expert, offers: Sequence[Offer], pairs: Sequence[tuple[int, int]]) -> Iterator[Answer]:
    """`pairs` are positions in `offers`, all of which count towards word weights."""
    profiles = expert.profiles(offers)
    weights = expert.weights.including([profile.reading for profile in profiles])
    for start in range(0, len(pairs), PAIRS_AT_ONCE):
        chunk = [(profiles[second], profiles[first]) for first, second in pairs[start : start + PAIRS_AT_ONCE]]
        for (arrival, known), candidate in zip(chunk, expert.scorer.score(chunk, weights), strict=True):
            product = ProductSummary("", membership.headline(known))
            membership.join(product, known)
            judgement = expert.judge(arrival, [(product, [candidate])])
            probability = round(judgement.contenders[0].probability, 4)
            yield Answer(judgement.placement == "match", judgement.placement, probability, reasons(arrival, judgement))

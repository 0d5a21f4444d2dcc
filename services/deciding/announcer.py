"""Adds decisions to a batch's changes."""

from collections.abc import Sequence
from dataclasses import dataclass

from offermatch.schemas.events import CandidateProduct, Decision, Outcome
from offermatch.services.deciding.contenders import Judgement
from offermatch.services.deciding.reasons import LONGEST_QUOTE, reasons
from offermatch.services.domain.offers import Profile, StoredOffer
from offermatch.services.scoring.scorer import SHOWN


@dataclass
class Announcer:
    decisions: list[Decision]
    model: str
    now: str

    def __call__(self, stored: StoredOffer, outcome: Outcome, warnings: Sequence[str] = ()) -> Decision:
        offer = stored.offer
        decision = Decision(
            decided_at=self.now,
            shop=offer.shop,
            offer_id=offer.offer_id,
            outcome=outcome,
            product_id=stored.product_id,
            previous_product_id=None,
            review_id=stored.review_id,
            title=offer.title,
            url=offer.url,
            availability=offer.availability,
            price=offer.price,
            currency=offer.currency,
            price_status=stored.price_status,
            warnings=list(warnings),
        )
        self.decisions.append(decision)
        return decision

    def explain(self, decision: Decision, profile: Profile, judgement: Judgement) -> None:
        decision.candidates = [
            CandidateProduct(
                each.product.product_id, round(each.probability, 4), each.closest.profile.offer.title[:LONGEST_QUOTE]
            )
            for each in judgement.contenders[:SHOWN]
        ]
        decision.probability = decision.candidates[0].probability if decision.candidates else 0.0
        decision.reasons = reasons(profile, judgement)
        decision.attributes = profile.extraction.shown()
        decision.model = self.model

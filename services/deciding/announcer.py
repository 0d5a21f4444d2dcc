"""Adds decisions to a batch's changes."""

from collections.abc import Sequence
from dataclasses import dataclass

from offermatch.schemas.events import CandidateProduct, Decision, Outcome, Reason
from offermatch.services.deciding.catalog_view import CatalogView
from offermatch.services.deciding.judgements import Judgement
from offermatch.services.deciding.reasons import LONGEST_QUOTE, likelihood, reasons
from offermatch.services.domain.offers import REFERENCE_SHOP, StoredOffer

SHOWN = 3  # candidates


@dataclass
class Announcer:
    decisions: list[Decision]
    model: str
    now: str

    def __call__(
        self, stored: StoredOffer, outcome: Outcome, warnings: Sequence[str] = (), slot: int | None = None
    ) -> Decision:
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
        if slot is not None:
            self.decisions[slot] = decision
        elif offer.shop != REFERENCE_SHOP:
            self.decisions.append(decision)
        return decision

    def reserve(self) -> int:
        """A place for a decision that is yet to be made, so that decisions keep the order of their messages."""
        self.decisions.append(None)  # type: ignore[arg-type]
        return len(self.decisions) - 1

    def change(
        self, known: CatalogView, stored: StoredOffer, reason: Reason | None, previous: str | None = None
    ) -> None:
        """Of an offer that has not itself changed: it has moved, or its review has opened or closed."""
        decision = self(stored, "review" if stored.review_id else "moved" if previous else "updated")
        decision.previous_product_id, reasons = previous, [reason] if reason else []
        if stored.review_id:
            review = known.reviews[stored.review_id]
            title = known.products[review.other_product_id].canonical.title[:LONGEST_QUOTE]
            decision.probability, decision.model = round(review.probability, 4), self.model
            decision.candidates = [CandidateProduct(review.other_product_id, decision.probability, title)]
            decision.attributes = stored.extraction.shown()
            reasons.append(likelihood("review", review.probability, title))
        if reasons:
            decision.reasons = reasons

    def bring_forward(self, start: int, to: int) -> None:
        """The decisions from `start` on go to an earlier place. Those that they pass are of offers that have moved."""
        moves = {(each.shop, each.offer_id): each for each in self.decisions[start:]}
        for passed in self.decisions[to:start] if moves else ():
            if move := moves.get((passed.shop, passed.offer_id)):
                passed.product_id, passed.review_id = move.product_id, move.review_id
        self.decisions[to:] = self.decisions[start:] + self.decisions[to:start]

    def explain(self, decision: Decision, judgement: Judgement) -> None:
        decision.candidates = [
            CandidateProduct(
                each.product.product_id, round(each.probability, 4), each.closest.profile.offer.title[:LONGEST_QUOTE]
            )
            for each in judgement.contenders[:SHOWN]
        ]
        decision.probability = decision.candidates[0].probability if decision.candidates else 0.0
        decision.reasons = reasons(judgement)
        decision.attributes = judgement.profile.extraction.shown()
        decision.model = self.model
        if judgement.companion:
            decision.probability = 1.0
            code, whose = ("model_verdict", "a model's") if judgement.by_model else ("verdict", "a")
            decision.reasons = [Reason(code, f"{whose} verdict makes it the same as {judgement.companion}")]

"""Step 7: each change to an offer becomes a decision."""

from collections.abc import Sequence
from dataclasses import dataclass

from offermatch.schemas.events import CandidateProduct, Decision, Outcome
from offermatch.services.deciding import membership
from offermatch.services.deciding.judge import Judge, Judgement
from offermatch.services.deciding.ledger import Ledger
from offermatch.services.deciding.reasons import LONGEST_QUOTE, price_warning, reasons
from offermatch.services.domain.offers import Offer, Profile, Reading, StoredOffer, Update, unpack_vectors
from offermatch.services.scoring.scorer import SHOWN, Candidate

SAME_ITEM_COSINE = 0.6


@dataclass
class Decider:
    ledger: Ledger
    judge: Judge
    model: str
    now: str

    def apply(self, update: Update, profile: Profile | None, ranked: Sequence[Candidate]) -> None:
        """`profile` is given when what the offer sells is new or changed."""
        stored = self.ledger.offers.get(update.key)
        if profile and not (stored and _reads_the_same(stored.reading, profile.reading)):
            self._match(profile, ranked, stored, [*update.warnings, *profile.reading.warnings])
        elif stored and update.offer:
            self._update(stored, update.offer, profile.reading if profile else stored.reading, update.warnings)
        elif stored:
            self.ledger.take_out(stored)
            decision = self._announce(stored, "removed", update.warnings)
            decision.product_id, decision.previous_product_id = None, stored.product_id

    def finish(self) -> None:
        for stored in self.ledger.moot_reviews():
            self.ledger.close_review(stored)
            self._announce(stored, "updated", [])
        self.ledger.finish()

    def _update(self, stored: StoredOffer, offer: Offer, reading: Reading, warnings: list[str]) -> None:
        stored.offer, stored.reading = offer, reading
        product = self.ledger.change(stored.product_id)
        product.quotes.pop(stored.key, None)
        check = self.judge.check_price(offer, product.quotes.values())
        stored.price_status = check.status
        membership.quote(product, stored, check.status)
        if product.headline.key == stored.key:
            product.headline = membership.headline(stored)
        self.ledger.keep(stored)
        outlier = [price_warning(offer, check)] if check.status == "outlier" else []
        self._announce(stored, "updated", [*warnings, *reading.warnings, *outlier])

    def _match(
        self, profile: Profile, ranked: Sequence[Candidate], before: StoredOffer | None, warnings: list[str]
    ) -> None:
        if before:
            self.ledger.take_out(before)
        judgement = self.judge(profile, self.ledger.entrants(ranked))
        if judgement.placement == "match":
            product_id = judgement.contenders[0].product.product_id
        elif before and self._keeps_its_product(before, profile):
            product_id = before.product_id
        else:
            product_id = self.ledger.new_product(profile)
        stored = self.ledger.place(profile, product_id, judgement.placement, judgement.price.status)
        if judgement.placement == "review":
            other = judgement.contenders[0]
            self.ledger.open_review(stored, other.product.product_id, other.probability)

        outcome: Outcome = judgement.placement
        moved = before is not None and before.product_id != product_id
        if before and outcome != "review":
            outcome = "moved" if moved else "updated"
        decision = self._announce(stored, outcome, warnings)
        decision.previous_product_id = before.product_id if before and moved else None
        self._explain(decision, profile, judgement)

    def _keeps_its_product(self, before: StoredOffer, after: Profile) -> bool:
        """An offer that is alone in its product keeps the id, unless it has become another item."""
        if self.ledger.change(before.product_id).offer_count:
            return False
        rules = self.judge.rules.of(after.offer.category)
        _, differences = self.judge.contrast.between(before.reading, after.reading)
        # A word more or less is the commonest edit to a title.
        if any(
            rules.get(each.rule, "ignored") != "ignored" and each.rule != "wording on one side" for each in differences
        ):
            return False
        old, new = unpack_vectors([before.vector, after.vector])
        numbers, others = set(before.reading.numbers), set(after.reading.numbers)
        return bool(old @ new >= SAME_ITEM_COSINE) and (numbers <= others or others <= numbers)

    def _announce(self, stored: StoredOffer, outcome: Outcome, warnings: list[str]) -> Decision:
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
            warnings=warnings,
        )
        self.ledger.changes.decisions.append(decision)
        return decision

    def _explain(self, decision: Decision, profile: Profile, judgement: Judgement) -> None:
        decision.candidates = [
            CandidateProduct(
                each.product.product_id, round(each.probability, 4), each.closest.profile.offer.title[:LONGEST_QUOTE]
            )
            for each in judgement.contenders[:SHOWN]
        ]
        decision.probability = decision.candidates[0].probability if decision.candidates else 0.0
        decision.reasons = reasons(profile, judgement)
        decision.attributes = profile.reading.shown()
        decision.model = self.model


def _reads_the_same(old: Reading, new: Reading) -> bool:
    """A new description or category alone is no reason to move an offer."""
    return (old.text, old.attributes, old.brand, old.keys) == (new.text, new.attributes, new.brand, new.keys)

"""Each change to an offer becomes a decision."""

from collections.abc import Sequence
from dataclasses import dataclass

from offermatch.schemas.events import Decision, Outcome, Reason
from offermatch.services.deciding.announcer import Announcer
from offermatch.services.deciding.contenders import Judgement
from offermatch.services.deciding.judge import Judge
from offermatch.services.deciding.reasons import price_warning
from offermatch.services.deciding.sameness import is_same_item, reads_the_same
from offermatch.services.deciding.second_thoughts import SecondThoughts
from offermatch.services.deciding.unit_of_work import UnitOfWork
from offermatch.services.domain.offers import Extraction, Offer, Profile, StoredOffer, Update
from offermatch.services.records import membership
from offermatch.services.scoring.scorer import Candidate


@dataclass
class Decider:
    unit: UnitOfWork
    judge: Judge
    announce: Announcer
    second_thoughts: SecondThoughts

    def apply(self, update: Update, profile: Profile | None, ranked: Sequence[Candidate]) -> Outcome:
        """`profile` is given when what the offer sells is new or changed."""
        stored = self.unit.offers.get(update.key)
        if profile and not (stored and reads_the_same(stored.extraction, profile.extraction)):
            if not (stored and self._stays_confirmed(stored, profile)):
                return self._match(profile, ranked, stored, [*update.warnings, *profile.extraction.warnings]).outcome
            self.unit.take_out(stored)
            stored = self.unit.place(profile, stored.product_id, "confirmed", "unchecked")
        assert stored
        if update.offer:
            self._update(stored, update.offer, profile.extraction if profile else stored.extraction, update.warnings)
            return "updated"
        self.unit.take_out(stored)
        decision = self.announce(stored, "removed", update.warnings)
        decision.product_id, decision.previous_product_id = None, stored.product_id
        return "removed"

    def finish(self) -> None:
        self.second_thoughts.settle()
        self.unit.finish(self.announce)

    def _update(self, stored: StoredOffer, offer: Offer, extraction: Extraction, warnings: list[str]) -> None:
        product = self.unit.revise(stored, offer, extraction)
        product.quotes.pop(stored.key, None)
        check = self.judge.check_price(offer, product.quotes.values())
        stored.price_status = check.status
        membership.quote(product, stored, check.status)
        outlier = [price_warning(offer, check)] if check.status == "outlier" else []
        self.announce(stored, "updated", [*warnings, *extraction.warnings, *outlier])

    def _match(
        self, profile: Profile, ranked: Sequence[Candidate], before: StoredOffer | None, warnings: list[str]
    ) -> Decision:
        if before:
            self.unit.take_out(before)
        entrants, companion = self.unit.entrants(ranked), None
        if self.unit.verdicts.on(profile.key):
            companion, barred = self._obey_verdicts(profile, warnings)
            entrants = [each for each in entrants if each[0].product_id not in barred]
        if companion:
            product_id = companion.product_id
            judgement = Judgement(
                "match", [], self.judge.check_price(profile.offer, self.unit.products[product_id].quotes.values())
            )
        elif (judgement := self.judge(profile, entrants)).placement == "match":
            product_id = judgement.contenders[0].product.product_id
        elif before and self._keeps_its_product(before, profile):
            product_id = before.product_id
        else:
            product_id = self.unit.new_product(profile)
        stored = self.unit.place(profile, product_id, judgement.placement, judgement.price.status)
        if judgement.placement == "review":
            other = judgement.contenders[0]
            self.unit.open_review(stored, other.product.product_id, other.probability)
            self.unit.change(product_id).contested = bool(judgement.rival)
        self.second_thoughts.note(stored, judgement, [members for _, members in entrants])

        outcome: Outcome = judgement.placement
        moved = before is not None and before.product_id != product_id
        if before and outcome != "review":
            outcome = "moved" if moved else "updated"
        decision = self.announce(stored, outcome, warnings)
        decision.previous_product_id = before.product_id if before and moved else None
        self.announce.explain(decision, profile, judgement)
        if companion:
            decision.probability = 1.0
            decision.reasons = [Reason("verdict", f"a verdict makes it the same as {companion.key}")]
        return decision

    def _obey_verdicts(self, profile: Profile, warnings: list[str]) -> tuple[StoredOffer | None, set[str]]:
        """Returns an offer that it must join, if any, and the products that it must stay out of."""
        verdicts = self.unit.verdicts
        for other, verdict in list(verdicts.on(profile.key).items()):
            if not is_same_item(verdict.item_of(profile.key), profile.extraction, profile.offer.category, self.judge):
                verdicts.drop(verdict)
                warnings.append(f"it has become another item, so the verdict on it and {other} no longer holds")
        same, apart = verdicts.circle(profile.key), verdicts.apart_from([profile.key])
        self.unit.recall_offers({*same, *apart} - {profile.key})
        live = self.unit.offers
        companion = next((live[key] for key in same if key in live), None)
        return companion, {live[key].product_id for key in apart if key in live}

    def _stays_confirmed(self, before: StoredOffer, after: Profile) -> bool:
        """Like a verdict, an imported assignment holds until the offer becomes another item."""
        confirmed = before.placement == "confirmed"
        return confirmed and is_same_item(before.extraction, after.extraction, after.offer.category, self.judge)

    def _keeps_its_product(self, before: StoredOffer, after: Profile) -> bool:
        """An offer that is alone in its product keeps the id, unless it has become another item."""
        alone = not self.unit.change(before.product_id).offer_count
        return alone and is_same_item(before.extraction, after.extraction, after.offer.category, self.judge)

"""Each change to an offer becomes a decision: at once if only its price or the like is new, or else by clustering."""

from collections.abc import Sequence
from dataclasses import dataclass

from offermatch.services.deciding.forming import Arrival, Former
from offermatch.services.deciding.reasons import price_warning
from offermatch.services.deciding.sameness import is_same_item, reads_the_same
from offermatch.services.domain.offers import Extraction, Offer, Profile, StoredOffer, Update
from offermatch.services.records import membership
from offermatch.services.scoring.scorer import Candidate


@dataclass
class Decider:
    former: Former

    def apply(self, update: Update, profile: Profile | None, ranked: Sequence[Candidate]) -> None:
        """`profile` is given when what the offer sells is new or changed."""
        former = self.former
        if update.key in former.arrivals:
            former.form()
        stored = former.unit.offers.get(update.key)
        if profile and not (stored and reads_the_same(stored.extraction, profile.extraction)):
            return self._arrive(profile, ranked, stored, [*update.warnings, *profile.extraction.warnings])
        assert stored
        if update.offer:
            self._update(stored, update.offer, profile.extraction if profile else stored.extraction, update.warnings)
        else:
            former.take_out(stored)
            decision = former.announce(stored, "removed", update.warnings)
            decision.product_id, decision.previous_product_id = None, stored.product_id
        former.ends["updated" if update.offer else "removed"] += 1
        return None

    def _update(self, stored: StoredOffer, offer: Offer, extraction: Extraction, warnings: list[str]) -> None:
        product = self.former.unit.revise(stored, offer, extraction)
        product.quotes.pop(stored.key, None)
        check = self.former.judge.check_price(offer, product.quotes.values())
        stored.price_status = check.status
        membership.quote(product, stored, check.status)
        outlier = [price_warning(offer, check)] if check.status == "outlier" else []
        self.former.announce(stored, "updated", [*warnings, *extraction.warnings, *outlier])

    def _arrive(
        self, profile: Profile, ranked: Sequence[Candidate], before: StoredOffer | None, warnings: list[str]
    ) -> None:
        """An offer that was alone or imported keeps its product, unless it has become another item."""
        former, confirmed_in = self.former, None
        arrival = Arrival(profile, ranked, warnings, former.announce.reserve())
        self._drop_outdated_verdicts(profile, warnings)
        if before:
            former.take_out(before)
            arrival.previous_id, alone = before.product_id, not former.unit.products[before.product_id].offer_count
            if (alone or before.placement == "confirmed") and self._is_same_item(before.extraction, profile):
                arrival.home = before.product_id if alone else None
                confirmed_in = before.product_id if before.placement == "confirmed" else None
        former.arrive(arrival, confirmed_in)

    def _drop_outdated_verdicts(self, profile: Profile, warnings: list[str]) -> None:
        verdicts = self.former.unit.verdicts
        for other, verdict in list(verdicts.on(profile.key).items()):
            if not self._is_same_item(verdict.item_of(profile.key), profile):
                self.former.loosened.update(verdicts.circle(other))
                verdicts.drop(verdict)
                warnings.append(f"it has become another item, so the verdict on it and {other} no longer holds")

    def _is_same_item(self, old: Extraction, new: Profile) -> bool:
        return is_same_item(old, new.extraction, new.offer.category, self.former.judge)

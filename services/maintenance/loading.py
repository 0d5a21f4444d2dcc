"""One batch of an import: members are put where they are told, and nothing is scored."""

from collections.abc import Mapping

from offermatch.schemas.events import Outcome, Reason
from offermatch.services.domain.errors import OffermatchError, Overtaken
from offermatch.services.domain.offers import REFERENCE_SHOP, Profile
from offermatch.services.domain.ports import Catalog
from offermatch.services.domain.products import ProductSummary, StandingVerdict
from offermatch.services.maintenance.editing import Edit
from offermatch.services.maintenance.export_format import ProductState
from offermatch.services.maintenance.plan import Place, Plan
from offermatch.services.records import membership

IMPORTED = Reason("imported", "an import put it in this product")


class Load(Edit):
    def __init__(self, catalog: Catalog, after_sequence: int) -> None:
        super().__init__(catalog, catalog.head())
        self.changes.after_sequence = after_sequence

    def put(self, profile: Profile, place: Place, state: ProductState | None, warnings: list[str]) -> None:
        """An offer or a reference offer. The unit of work has recalled it, its verdicts and its product."""
        unit, product_id = self.unit, place.product_id
        if before := unit.offers.get(profile.key):
            unit.take_out(before)
        if product_id not in unit.products:
            unit.add(ProductSummary(product_id, membership.canonical(profile), born=state.born if state else 0))
        product = unit.change(product_id)
        was_unmatched = product.unmatched
        product.imported, product.merged_into = product.imported or not state or state.imported, None
        for member in unit.all_members([product_id]) if was_unmatched and product.imported else ():
            unit.close_review(member)
            self.announce(member, "moved").reasons = [IMPORTED]
        is_reference_offer, founds = profile.offer.shop == REFERENCE_SHOP, not product.offer_count
        stored = unit.place(profile, product_id, place.placement, place.price_status)
        if state:
            unit.adopt_record(product_id, state.canonical, state.attributes)
            if state.review and state.review.key == stored.key:
                unit.add_review(stored, state.review)
        if not is_reference_offer:
            previous = before.product_id if before and before.product_id != product_id else None
            outcome: Outcome = "moved" if previous else "updated" if before else "new" if founds else "match"
            decision = self.announce(stored, "review" if stored.review_id else outcome, warnings)
            decision.previous_product_id, decision.reasons = previous, [IMPORTED]

    def objection(self, key: str, product_id: str, plan: Plan) -> str | None:
        """How a standing verdict forbids this place, given where the import will put the others."""
        verdicts = self.unit.verdicts
        if not verdicts.on(key):
            return None
        same, apart = verdicts.circle(key).keys() - {key}, verdicts.apart_from([key])
        self.unit.recall_offers(same | apart)
        live = [other for other in sorted(same | apart) if other in self.unit.offers]
        planned: Mapping[str, Place] = plan.places(live)
        for other in live:
            if ((planned.get(other) or self.unit.offers[other]).product_id == product_id) != (other in same):
                return f"a verdict keeps it {'with' if other in same else 'apart from'} {other}, so retract that first"
        return None

    def end(self, state: ProductState) -> None:
        """A merged or removed product, so that its id still leads somewhere."""
        if state.product_id not in self.unit.products:
            ended = ProductSummary(state.product_id, state.canonical, merged_into=state.merged_into, born=state.born)
            self.unit.add(ended)

    def restore(self, verdict: StandingVerdict) -> None:
        """One on a deleted offer. It moves nothing."""
        self.unit.verdicts.add(verdict)
        self.unit.recall_offers(verdict.keys)
        for stored in filter(None, map(self.unit.offers.get, verdict.keys)):
            self.unit.change(stored.product_id).judged.add(stored.key)

    def save(self) -> None:
        try:
            self.commit(self.changes.seen)
        except Overtaken:
            raise OffermatchError("Another command changed the catalog meanwhile", "Run the import again.") from None

"""Makes products of groups: in a merge the oldest id survives, and in a split the larger part keeps it.

An imported product's id outranks both rules: it stays with the product's datasheet and confirmed offers.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from offermatch.schemas.events import CandidateProduct, Reason
from offermatch.services.deciding.announcer import Announcer
from offermatch.services.deciding.contest import probability
from offermatch.services.deciding.reasons import LONGEST_QUOTE
from offermatch.services.deciding.regrouping import Group, Regrouper
from offermatch.services.deciding.unit_of_work import UnitOfWork
from offermatch.services.domain.offers import REFERENCE_SHOP, StoredOffer
from offermatch.services.domain.products import ProductSummary

MERGED = Reason("merged", "later offers showed that its product and this one are the same")
BETTER_FIT = Reason("better_fit", "it fits this product's offers better than those that it was with")
DISPLACED = Reason("displaced", "a second look parted it from the offers that it was with")


@dataclass
class Mover:
    unit: UnitOfWork
    announce: Announcer

    def carry_out(
        self, groups: Sequence[Group], reason: Reason | None = None, doubting: Regrouper | None = None
    ) -> None:
        """With `doubting`, a part that is split off, but may still belong with another, becomes a question."""
        origins = [{member.product_id for member in group.members} for group in groups]
        known = set().union(*origins)
        if len(groups) == len(known) == sum(map(len, origins)):
            return
        moved = self._assign(groups)
        for group in groups:
            if doubting and group.members[0].product_id not in known:
                self._ask_about(group, [other for other in groups if other is not group], doubting)
        # Splits come before merges, so that a consumer who follows along sees the larger part keep the id.
        moved.sort(key=lambda each: self.unit.products[each[1]].merged_into == each[0].product_id)
        for stored, previous in moved:
            cause = MERGED if self.unit.products[previous].merged_into else BETTER_FIT
            self._announce_move(stored, previous, reason or (cause if stored.product_id in known else DISPLACED))

    def _assign(self, groups: Sequence[Group]) -> list[tuple[StoredOffer, str]]:
        """Returns each offer that moved, with the product that it left."""
        ids: dict[Group, str] = {}
        heirs: dict[str, Group] = {}
        product_ids = {member.product_id for group in groups for member in group.members}
        products = sorted(map(self.unit.products.__getitem__, product_ids), key=self.unit.age)
        ids |= _imported_ids([product for product in products if product.imported], groups)
        for product in (product for product in products if not product.imported):
            heirs[product.product_id] = max(groups, key=partial(_share, product))
            ids.setdefault(heirs[product.product_id], product.product_id)
        moves = []
        for group in groups:
            own = ids[group] = ids.get(group) or self.unit.new_product(group.members[0])
            leaving = [product.product_id for product in group.whole if product.product_id != own]
            members = {member.key: member for member in (*group.members, *self.unit.all_members(leaving))}
            moves += [(member, member.product_id, own) for member in members.values() if member.product_id != own]
        for member, _, product_id in moves:
            self.unit.move(member, product_id)
        for product_id, heir in heirs.items():
            if ids[heir] != product_id:
                self.unit.change(product_id).merged_into = ids[heir]
        return [(member, previous) for member, previous, _ in moves]

    def _announce_move(self, stored: StoredOffer, previous: str, reason: Reason) -> None:
        alone = self.unit.products[stored.product_id].offer_count == 1
        stored.placement = "review" if stored.review_id else "new" if alone else "match"
        decision = self.announce(stored, "review" if stored.review_id else "moved")
        decision.previous_product_id, decision.reasons = previous, [reason]
        if stored.review_id:
            review = self.unit.reviews[stored.review_id]
            title = self.unit.products[review.other_product_id].canonical.title[:LONGEST_QUOTE]
            decision.probability, decision.model = round(review.probability, 4), self.announce.model
            decision.candidates = [CandidateProduct(review.other_product_id, decision.probability, title)]
            decision.attributes = stored.extraction.shown()

    def _ask_about(self, group: Group, others: Sequence[Group], regrouper: Regrouper) -> None:
        review_at = regrouper.judge.policy.review_at
        if review_at is not None:
            other = max(others, key=partial(regrouper.fit, group))
            likelihood = probability(regrouper.fit(group, other))
            if likelihood >= review_at and regrouper.may_join(group, other, automatically=False):
                self.unit.open_review(group.members[0], other.members[0].product_id, likelihood)


def _share(product: ProductSummary, group: Group) -> tuple[int, bool]:
    """How much of the product the group holds. The member that names the product breaks a tie."""
    own = [member.key for member in group.members if member.product_id == product.product_id]
    whole = any(each is product for each in group.whole)
    return product.offer_count if whole else len(own), product.canonical.key in own


def _imported_ids(products: Sequence[ProductSummary], groups: Sequence[Group]) -> dict[Group, str]:
    """The strongest claims are met first. A product that is left with no group stays, without offers."""
    ids: dict[Group, str] = {}
    claims = [(product, group) for product in products for group in groups if _share(product, group)[0]]
    for product, group in sorted(claims, key=lambda each: (_hold(*each), _share(*each)), reverse=True):
        if group not in ids and product.product_id not in ids.values():
            ids[group] = product.product_id
    return ids


def _hold(product: ProductSummary, group: Group) -> tuple[float, int]:
    """The group's members that the import put in the product: first those that no verdict names."""
    own = [each for each in group.members if each.product_id == product.product_id and each.placement == "confirmed"]
    if any(each.offer.shop == REFERENCE_SHOP for each in own):
        return math.inf, len(own)
    return sum(each.key not in product.judged for each in own), len(own)

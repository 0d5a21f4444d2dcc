"""Verdicts that nobody asked for: a merge, a split, or a word on two offers."""

import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from offermatch.services.catalog.questions import queue_in
from offermatch.services.domain.ids import fresh_ids
from offermatch.services.domain.offers import REFERENCE_SHOP, StoredOffer
from offermatch.services.domain.ports import Catalog
from offermatch.services.domain.questions import ANSWERED, Opinion
from offermatch.services.review.answers import Clerk, Refused, Settle, Unknown, checked_name
from offermatch.services.review.asking import closest, query
from offermatch.services.review.sampling import reopen_retracted

Pair = tuple[StoredOffer, StoredOffer]

COMPARED = 200  # members of each side, to pick the two that the verdict names


@dataclass
class Editor:
    catalog: Catalog
    settle: Settle
    clock: Callable[[], float] = field(default=time.time, kw_only=True)

    @cached_property
    def clerk(self) -> Clerk:
        return Clerk(self.catalog, self.settle)

    def merge(self, product_id: str, other_product_id: str, reviewer: str) -> str:
        """Returns the product that holds both."""
        if product_id == other_product_id:
            raise Refused("A product cannot be merged with itself", "Choose another.")
        sides = [list(self.catalog.members([each], COMPARED).values()) for each in (product_id, other_product_id)]
        if not all(sides):
            missing = other_product_id if sides[0] else product_id
            raise Unknown(f"The catalog has no product {missing}", "It may have been merged: load the page again.")
        products = self.catalog.products([product_id, other_product_id]).values()
        self.clerk.insist_on([{key for each in products for key in each.judged}])
        if not all(each.imported for each in products):
            return self._edit([closest(*sides)], True, reviewer)
        # Two imported products never merge, so each offer of the second is moved. That one stays behind.
        offers = [
            each
            for each in self.catalog.members([other_product_id], None).values()
            if each.offer.shop != REFERENCE_SHOP
        ]
        if not offers:
            raise Refused(
                f"{other_product_id} is imported and has no offers to move", "Merge them the other way round."
            )
        return self._edit([closest([each], sides[0]) for each in offers], True, reviewer, leaves=True)

    def split(self, keys: Collection[str], reviewer: str) -> str:
        """Just these offers leave the rest of their product. Returns the product that they are in then."""
        leaving = self.clerk.offers(keys)
        product_ids = {each.product_id for each in leaving.values()}
        members = self.catalog.members(product_ids, None)
        staying = [each for key, each in members.items() if key not in leaving]
        if len(product_ids) != 1 or not staying:
            raise Refused(
                "A split needs some, but not all, of one product's offers", "Choose those that do not belong."
            )
        self.clerk.insist_on([leaving, members.keys() - leaving])
        # Each gets a verdict, or it could return with its next wording.
        first, stayer = closest(list(leaving.values())[:COMPARED], staying[:COMPARED])
        pairs = [(each, stayer) for each in sorted(leaving.values(), key=lambda each: each is not first)]
        return self._edit(pairs, False, reviewer, leaves=True)

    def rule(self, left_key: str, right_key: str, same: bool | None, reviewer: str) -> None:
        if left_key == right_key:
            raise Refused("A verdict needs two offers", "Name another.")
        if same is None:
            self.clerk.retract(left_key, right_key, checked_name(reviewer))
            reopen_retracted(self.catalog, self.clock())
        else:
            offers = self.clerk.offers([left_key, right_key])
            self._edit([(offers[left_key], offers[right_key])], same, reviewer)

    def _edit(self, pairs: Sequence[Pair], same: bool, reviewer: str, leaves: bool = False) -> str:
        """It is kept as an answered question, so that it can be undone. Returns the first offer's product."""
        reviewer, asked = checked_name(reviewer), [query("edit", *pair, float(same), 0.0) for pair in pairs]
        edits = self.clerk.rule(asked, same, reviewer, leaves)
        step = Opinion(f"q_{next(fresh_ids())}", reviewer, ANSWERED[same], self.clock())
        for each in edits:
            each.question_id, each.state, each.since = step.question_id, ANSWERED[same], step.since
        with queue_in(self.catalog, locked=True) as queue:
            queue.add(edits)
            queue.hold(step)
        return self.clerk.offers([first := edits[0].left_key])[first].product_id

"""What a batch has read of the catalog. What it has changed since is never read again."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence

from offermatch.services.deciding.excerpt import Excerpts
from offermatch.services.domain.changes import Changes, Excerpt
from offermatch.services.domain.offers import StoredOffer
from offermatch.services.domain.products import ProductSummary, Review
from offermatch.services.scoring.scorer import Candidate

STAND_INS = 64  # members that are read of a large product, to fill the places of those that left


class CatalogView:
    def __init__(self, read: Excerpts, changes: Changes) -> None:
        self.offers: dict[str, StoredOffer] = {}
        self.products: dict[str, ProductSummary] = {}
        self.reviews: dict[str, Review] = {}
        self.changes, self._read = changes, read
        self._members: dict[str, dict[str, StoredOffer]] = defaultdict(dict)  # those that have been read

    def recall(self, excerpt: Excerpt) -> None:
        """Adds what the batch has not seen yet."""
        product_ids = set()
        for key, stored in excerpt.offers.items():
            if key not in self.offers and key not in self.changes.offers:
                self.offers[key] = self._members[stored.product_id][key] = stored
                product_ids.add(stored.product_id)
        for review_id, review in excerpt.reviews.items():
            if review_id not in self.changes.reviews:
                self.reviews.setdefault(review_id, review)
        self.recall_products(product_ids)

    def recall_offers(self, keys: Collection[str]) -> None:
        self.recall(self._read.offers([key for key in keys if key not in self.offers]))

    def recall_products(self, product_ids: Collection[str]) -> None:
        if unread := {each for each in product_ids if each not in self.products}:
            self.products |= self._read.products(unread)

    def recall_representatives(self, product_ids: Collection[str]) -> None:
        self.recall(self._read.representatives(self._partly_read(product_ids)))

    def recall_holders(self, exact_keys: Collection[int]) -> None:
        self.recall(self._read.holders(exact_keys))

    def recall_reviews_against(self, product_ids: Collection[str]) -> list[Review]:
        self.recall(self._read.reviews_against(product_ids))
        return [each for each in self.reviews.values() if each.other_product_id in product_ids]

    def recall_stand_ins(self, product_ids: Collection[str]) -> None:
        count, unread = STAND_INS + len(self.changes.offers), self._partly_read(product_ids)
        large = {each for each in unread if self.products[each].offer_count > count}
        self.recall(self._read.members([each for each in unread if each not in large]))
        self.recall(self._read.members(large, count))

    def all_members(self, product_ids: Collection[str]) -> list[StoredOffer]:
        if unread := self._partly_read(product_ids):
            self.recall(self._read.members(unread))
        return [member for product_id in product_ids for member in self.members(product_id)]

    def members(self, product_id: str) -> list[StoredOffer]:
        """Those that have been read."""
        return list(self._members[product_id].values())

    def product_of(self, key: str) -> ProductSummary | None:
        return self.products[self.offers[key].product_id] if key in self.offers else None

    def age(self, product: ProductSummary) -> tuple[float, str]:
        """Lowest for the oldest. The ids of one batch rise."""
        return product.born or math.inf, product.product_id

    def entrants(self, ranked: Sequence[Candidate]) -> list[tuple[ProductSummary, list[Candidate]]]:
        """Candidates by product, less those that the batch has since changed or removed."""
        members: dict[str, list[Candidate]] = {}
        for candidate in ranked:
            stored = self.offers.get(candidate.profile.key)
            if stored and (
                stored.extraction is candidate.profile.extraction or stored.extraction == candidate.profile.extraction
            ):
                members.setdefault(stored.product_id, []).append(candidate)
        return [(self.products[product_id], candidates) for product_id, candidates in members.items()]

    def reviewed_between(self, *product_ids: str) -> list[StoredOffer]:
        """Offers in one of the products that wait to be compared with another of them."""
        asked = (self.offers[each.key] for each in self.recall_reviews_against(product_ids))
        return [stored for stored in asked if stored.product_id in product_ids]

    def keep(self, stored: StoredOffer) -> None:
        self.offers[stored.key] = self.changes.offers[stored.key] = stored
        self._members[stored.product_id][stored.key] = stored

    def keep_review(self, review: Review) -> None:
        self.reviews[review.review_id] = self.changes.reviews[review.review_id] = review

    def _partly_read(self, product_ids: Collection[str]) -> list[str]:
        return [each for each in product_ids if len(self._members[each]) < self.products[each].offer_count]

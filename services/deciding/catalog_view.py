"""What a batch has read of the catalog. What it has changed since is never read again."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from copy import copy

from offermatch.services.domain.changes import Changes
from offermatch.services.domain.offers import StoredOffer
from offermatch.services.domain.ports import Catalog
from offermatch.services.domain.products import ProductSummary, Review
from offermatch.services.domain.statistics import ShopCounts
from offermatch.services.scoring.scorer import Candidate

STAND_INS = 64  # members that are read of a large product, to fill the places of those that left


class _Products(dict[str, ProductSummary]):
    """Those of hopeless candidates are not read with them, since few are ever needed."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def __missing__(self, product_id: str) -> ProductSummary:
        return self.setdefault(product_id, self._catalog.products([product_id])[product_id])


class CatalogView:
    def __init__(self, catalog: Catalog, changes: Changes) -> None:
        self.offers: dict[str, StoredOffer] = {}
        self.products: dict[str, ProductSummary] = _Products(catalog)
        self.reviews: dict[str, Review] = {}
        self.changes, self._catalog = changes, catalog
        self._members: dict[str, dict[str, StoredOffer]] = defaultdict(dict)  # those that have been read

    def recall_offers(self, keys: Collection[str], ranked: Iterable[Sequence[Candidate]] = ()) -> None:
        """Candidates are copied: a batch changes what it is given, and a ranking outlives a commit that fails."""
        found = {
            each.profile.key: each.profile for row in ranked for each in row if isinstance(each.profile, StoredOffer)
        }
        read = self._catalog.offers([key for key in keys if key not in self.offers and key not in self.changes.offers])
        self._note_offers(dict(zip(found, map(copy, found.values()), strict=True)) | read)
        self.recall_products({self.offers[key].product_id for key in keys if key in self.offers})

    def recall_products(self, product_ids: Collection[str]) -> None:
        if unread := {each for each in product_ids if each not in self.products}:
            self.products |= self._catalog.products(unread)

    def recall_representatives(self, product_ids: Collection[str]) -> None:
        self._note(self._catalog.representatives_of(self._partly_read(product_ids)))

    def recall_reviews(self, review_ids: Collection[str]) -> None:
        self._note_reviews(self._catalog.reviews([each for each in review_ids if each not in self.reviews]))

    def recall_reviews_against(self, product_ids: Collection[str]) -> list[Review]:
        self._note_reviews(self._catalog.reviews_against(product_ids))
        against = [each for each in self.reviews.values() if each.other_product_id in product_ids]
        self.recall_offers([each.key for each in against])
        return against

    def recall_stand_ins(self, product_ids: Collection[str]) -> None:
        count, unread = STAND_INS + len(self.changes.offers), self._partly_read(product_ids)
        large = {each for each in unread if self.products[each].offer_count > count}
        self._note(self._catalog.members([each for each in unread if each not in large], None))
        self._note(self._catalog.members(large, count))

    def all_members(self, product_ids: Collection[str]) -> list[StoredOffer]:
        if unread := self._partly_read(product_ids):
            self._note(self._catalog.members(unread, None))
        return [member for product_id in product_ids for member in self.members(product_id)]

    def members(self, product_id: str) -> list[StoredOffer]:
        """Those that have been read."""
        return list(self._members[product_id].values())

    def survivor(self, product_id: str) -> str:
        """What the batch has merged it into, or else itself."""
        while (product := self.products.get(product_id)) and product.merged_into:
            product_id = product.merged_into
        return product_id

    def shop_counts(self, shops: Collection[str]) -> dict[str, ShopCounts]:
        return self._catalog.shop_counts(shops)

    def age(self, product: ProductSummary) -> tuple[float, str]:
        """Lowest for the oldest. The ids of one batch rise."""
        return product.born or math.inf, product.product_id

    def keep(self, stored: StoredOffer) -> None:
        self.offers[stored.key] = self.changes.offers[stored.key] = stored
        self._members[stored.product_id][stored.key] = stored

    def keep_review(self, review: Review) -> None:
        self.reviews[review.review_id] = self.changes.reviews[review.review_id] = review

    def _note(self, offers: Mapping[str, StoredOffer]) -> None:
        self.recall_products(self._note_offers(offers))

    def _note_offers(self, offers: Mapping[str, StoredOffer]) -> set[str]:
        """Returns the products of those that were not known."""
        product_ids = set()
        for key, stored in offers.items():
            if key not in self.offers and key not in self.changes.offers:
                self.offers[key] = self._members[stored.product_id][key] = stored
                product_ids.add(stored.product_id)
        return product_ids

    def _note_reviews(self, reviews: Mapping[str, Review]) -> None:
        self.reviews |= {each: review for each, review in reviews.items() if each not in self.changes.reviews}

    def _partly_read(self, product_ids: Collection[str]) -> list[str]:
        return [each for each in product_ids if len(self._members[each]) < self.products[each].offer_count]

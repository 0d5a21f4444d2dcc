"""The catalog as a batch changes it, in memory. Later offers of the batch see what earlier ones did."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence

from offermatch.schemas.events import Outcome, PriceStatus, Product
from offermatch.services.deciding import membership
from offermatch.services.deciding.excerpt import Excerpts
from offermatch.services.deciding.verdicts import Verdicts
from offermatch.services.domain.changes import Changes, Excerpt
from offermatch.services.domain.offers import UNNUMBERED, Profile, StoredOffer, Tenure
from offermatch.services.domain.products import ProductSummary, Review
from offermatch.services.scoring.scorer import Candidate


class Ledger:
    def __init__(self, read: Excerpts, changes: Changes, ids: Iterator[str]) -> None:
        self.offers: dict[str, StoredOffer] = {}
        self.products: dict[str, ProductSummary] = {}
        self.reviews: dict[str, Review] = {}
        self.changes, self.verdicts = changes, Verdicts(read, changes)
        self._read, self._ids = read, ids
        self._members: dict[str, dict[str, StoredOffer]] = defaultdict(dict)  # those that have been read
        self._records: dict[str, Product | None] = {}  # of each changed product, as it was before
        self._weakened: set[str] = set()  # products that lost a representative
        self._last_to_leave: dict[str, Profile] = {}  # of each imported product

    def recall(self, excerpt: Excerpt) -> None:
        """Adds what the batch has not seen yet."""
        for key, stored in excerpt.offers.items():
            if key not in self.offers and key not in self.changes.offers:
                self.offers[key] = self._members[stored.product_id][key] = stored
        self.reviews = {
            key: each for key, each in excerpt.reviews.items() if key not in self.changes.reviews
        } | self.reviews
        self.products |= self._read.products(self._members.keys() - self.products.keys())

    def recall_offers(self, keys: Collection[str]) -> None:
        self.recall(self._read.offers([key for key in keys if key not in self.offers]))

    def recall_products(self, product_ids: Collection[str]) -> None:
        self.products |= self._read.products(set(product_ids) - self.products.keys())

    def recall_representatives(self, product_ids: Collection[str]) -> None:
        self.recall(self._read.representatives(list(filter(self._is_partly_read, product_ids))))

    def recall_holders(self, exact_keys: Collection[int]) -> None:
        self.recall(self._read.holders(exact_keys))

    def all_members(self, product_ids: Collection[str]) -> list[StoredOffer]:
        if unread := list(filter(self._is_partly_read, product_ids)):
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
            if stored and (stored.reading is candidate.profile.reading or stored.reading == candidate.profile.reading):
                members.setdefault(stored.product_id, []).append(candidate)
        return [(self.products[product_id], candidates) for product_id, candidates in members.items()]

    def change(self, product_id: str) -> ProductSummary:
        product = self.products[product_id]
        if product_id not in self._records:
            self._records[product_id] = product.record()
            self._count_links(product, -1)
        return product

    def new_product(self, founder: Profile) -> str:
        return self.add(ProductSummary(f"p_{next(self._ids)}", membership.headline(founder)))

    def add(self, product: ProductSummary) -> str:
        self.products[product.product_id], self._records[product.product_id] = product, None
        return product.product_id

    def place(self, profile: Profile, product_id: str, placement: Tenure, price_status: PriceStatus) -> StoredOffer:
        stored = StoredOffer(
            profile.key,
            profile.offer,
            profile.reading,
            profile.vector,
            product_id=product_id,
            placement=placement,
            price_status=price_status,
        )
        self._join(stored, price_status if placement in ("match", "confirmed") else "unchecked")
        if self.verdicts.on(stored.key):
            self.products[product_id].judged.add(stored.key)
        return stored

    def keep(self, stored: StoredOffer) -> None:
        self.offers[stored.key] = self.changes.offers[stored.key] = stored
        self._members[stored.product_id][stored.key] = stored

    def move(self, stored: StoredOffer, product_id: str) -> None:
        """It keeps its entry in the index, if the other product has room for it."""
        if stored.key in self.products[stored.product_id].judged:
            self.change(product_id).judged.add(stored.key)
        self._leave(stored)
        stored.product_id = product_id
        self._join(stored, "unchecked")

    def take_out(self, stored: StoredOffer) -> None:
        self._leave(stored)
        self._retire(stored)
        del self.offers[stored.key]
        self.changes.offers[stored.key] = None

    def open_review(self, stored: StoredOffer, other_product_id: str, probability: float) -> None:
        self.add_review(stored, Review(f"r_{next(self._ids)}", stored.key, other_product_id, probability))

    def add_review(self, stored: StoredOffer, review: Review) -> None:
        stored.review_id = self.change(stored.product_id).review_id = review.review_id
        self.reviews[review.review_id] = self.changes.reviews[review.review_id] = review

    def close_review(self, stored: StoredOffer) -> None:
        if stored.review_id:
            self.reviews.pop(stored.review_id, None)
            self.changes.reviews[stored.review_id] = None
            product = self.change(stored.product_id)
            stored.review_id, product.review_id, product.contested = None, None, False
            stored.placement = "new"
            self.keep(stored)

    def reviewed_between(self, *product_ids: str) -> list[StoredOffer]:
        """Offers in one of the products that wait to be compared with another of them."""
        self.recall(self._read.reviews_against(product_ids))
        asked = (self.offers[each.key] for each in self.reviews.values() if each.other_product_id in product_ids)
        return [stored for stored in asked if stored.product_id in product_ids]

    def _keep_imported(self) -> None:
        """An imported product that is left with nothing takes its datasheet from its last offer."""
        for product_id, last in self._last_to_leave.items():
            if not self.products[product_id].offer_count:
                self.place(membership.datasheet(product_id, last), product_id, "confirmed", "unchecked")

    def _follow_reviews(self) -> list[StoredOffer]:
        """Points reviews at what their other product merged into. Returns the offers whose question is moot."""
        emptied = {product_id for product_id in self._records if not self.products[product_id].offer_count}
        self.recall(self._read.reviews_against(emptied))
        moot = []
        for review in [each for each in self.reviews.values() if each.other_product_id in emptied]:
            other, stored = self.products[review.other_product_id], self.offers[review.key]
            while other.merged_into:
                other = self.products[other.merged_into]
            if other.offer_count and other.product_id != stored.product_id:
                followed = Review(review.review_id, review.key, other.product_id, review.probability)
                self.reviews[review.review_id] = self.changes.reviews[review.review_id] = followed
            else:
                moot.append(stored)
        return moot

    def finish(self, announce: Callable[[StoredOffer, Outcome], object]) -> None:
        self._keep_imported()
        for stored in self._follow_reviews():
            self.close_review(stored)
            announce(stored, "updated")
        self._refill()
        for product_id, before in self._records.items():
            product = self.products[product_id]
            record = product.record()
            self._count_links(product, 1)
            self.changes.products.append((product, None if record == before else record))

    def _is_partly_read(self, product_id: str) -> bool:
        return len(self._members[product_id]) < self.products[product_id].offer_count

    def _count_links(self, product: ProductSummary, sign: int) -> None:
        self.changes.links += sign * max(product.offer_count - product.has_datasheet - 1, 0)
        self.changes.relistings += sign * (product.offer_count - len(product.shops))

    def _join(self, stored: StoredOffer, price_status: PriceStatus) -> None:
        product = self.change(stored.product_id)
        if membership.should_represent(product, stored):
            self._promote(stored, product)
        else:
            self._retire(stored)
        if not product.offer_count or product.headline.key == stored.key:
            product.headline = membership.headline(stored)
        membership.join(product, stored, price_status)
        self.keep(stored)

    def _leave(self, stored: StoredOffer) -> None:
        self.close_review(stored)
        product = self.change(stored.product_id)
        membership.leave(product, stored)
        product.judged.discard(stored.key)
        if product.imported:
            self._last_to_leave[product.product_id] = stored
        del self._members[stored.product_id][stored.key]
        if stored.entry is not None:
            product.representatives -= 1
            self._weakened.add(product.product_id)

    def _promote(self, stored: StoredOffer, product: ProductSummary) -> None:
        stored.entry = stored.entry or UNNUMBERED
        product.representatives += 1

    def _retire(self, stored: StoredOffer) -> None:
        if stored.entry:
            self.changes.retired[stored.entry] = stored.reading.keys
        stored.entry = None

    def _refill(self) -> None:
        """Other members stand in for representatives that left, so that a product can always be found."""
        if unread := list(filter(self._is_partly_read, self._weakened)):
            self.recall(self._read.members(unread, membership.MOST_REPRESENTATIVES + len(self.changes.offers)))
        for product_id in sorted(self._weakened):
            product = self.products[product_id]
            for stored in sorted(self.members(product_id), key=lambda each: each.entry is None):
                if stored.entry is None and product.representatives < membership.REPRESENTATIVES:
                    self._promote(stored, product)
                    self.keep(stored)
                if (
                    product.headline.key not in self._members[product_id]
                    and product.headline.key in self.changes.offers
                ):
                    product.headline = membership.headline(stored)

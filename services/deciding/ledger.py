"""The catalog as a batch changes it, in memory. Later offers of the batch see what earlier ones did."""

from collections.abc import Iterator, Sequence

from offermatch.schemas.events import PriceStatus, Product
from offermatch.services.deciding import membership
from offermatch.services.domain.changes import Changes, Excerpt
from offermatch.services.domain.offers import UNNUMBERED, Placement, Profile, StoredOffer
from offermatch.services.domain.products import ProductSummary, Review
from offermatch.services.scoring.scorer import Candidate


class Ledger:
    def __init__(self, excerpt: Excerpt, changes: Changes, ids: Iterator[str]) -> None:
        self.offers, self._products, self._reviews = excerpt.offers, excerpt.products, excerpt.reviews
        self.changes = changes
        self._ids = ids
        self._records: dict[str, Product | None] = {}  # of each changed product, as it was before
        self._weakened: set[str] = set()  # products that lost a representative

    def entrants(self, ranked: Sequence[Candidate]) -> list[tuple[ProductSummary, list[Candidate]]]:
        """Candidates by product, less those that the batch has since changed or removed."""
        members: dict[str, list[Candidate]] = {}
        for candidate in ranked:
            stored = self.offers.get(candidate.profile.key)
            if stored and (stored is candidate.profile or stored.reading == candidate.profile.reading):
                members.setdefault(stored.product_id, []).append(candidate)
        return [(self._products[product_id], candidates) for product_id, candidates in members.items()]

    def change(self, product_id: str) -> ProductSummary:
        product = self._products[product_id]
        if product_id not in self._records:
            self._records[product_id] = product.record()
        return product

    def new_product(self, founder: Profile) -> str:
        product_id = f"p_{next(self._ids)}"
        self._products[product_id] = ProductSummary(product_id, membership.headline(founder))
        self._records[product_id] = None
        return product_id

    def place(self, profile: Profile, product_id: str, placement: Placement, price_status: PriceStatus) -> StoredOffer:
        product = self.change(product_id)
        stored = StoredOffer(
            profile.key,
            profile.offer,
            profile.reading,
            profile.vector,
            product_id=product_id,
            placement=placement,
            price_status=price_status,
        )
        if membership.should_represent(product, profile):
            self._promote(stored, product)
        if not product.offer_count or product.headline.key == profile.key:
            product.headline = membership.headline(profile)
        membership.join(product, profile, price_status if placement == "match" else "unchecked")
        self.keep(stored)
        return stored

    def keep(self, stored: StoredOffer) -> None:
        self.offers[stored.key] = self.changes.offers[stored.key] = stored

    def take_out(self, stored: StoredOffer) -> None:
        self.close_review(stored)
        product = self.change(stored.product_id)
        membership.leave(product, stored)
        if stored.entry is not None:
            product.representatives -= 1
            self._weakened.add(product.product_id)
            if stored.entry != UNNUMBERED:
                self.changes.retired[stored.entry] = stored.reading.keys
        del self.offers[stored.key]
        self.changes.offers[stored.key] = None

    def open_review(self, stored: StoredOffer, other_product_id: str, probability: float) -> None:
        review = Review(f"r_{next(self._ids)}", stored.key, other_product_id, probability)
        stored.review_id = self.change(stored.product_id).review_id = review.review_id
        self._reviews[review.review_id] = self.changes.reviews[review.review_id] = review

    def close_review(self, stored: StoredOffer) -> None:
        if stored.review_id:
            self._reviews.pop(stored.review_id, None)
            self.changes.reviews[stored.review_id] = None
            stored.review_id = self.change(stored.product_id).review_id = None
            stored.placement = "new"
            self.keep(stored)

    def moot_reviews(self) -> list[StoredOffer]:
        """Offers that wait to be compared with a product that is gone."""
        gone = {product_id for product_id in self._weakened if not self._products[product_id].offer_count}
        return [self.offers[review.key] for review in self._reviews.values() if review.other_product_id in gone]

    def finish(self) -> None:
        self._refill()
        for product_id, before in self._records.items():
            product = self._products[product_id]
            record = product.record()
            self.changes.products.append((product, None if record == before else record))

    def _promote(self, stored: StoredOffer, product: ProductSummary) -> None:
        stored.entry = UNNUMBERED
        product.representatives += 1

    def _refill(self) -> None:
        """Other members stand in for representatives that left, so that a product can always be found."""
        members = [stored for stored in self.offers.values() if stored.product_id in self._weakened]
        for stored in sorted(members, key=lambda each: each.entry is None):
            product = self._products[stored.product_id]
            if stored.entry is None and product.representatives < membership.REPRESENTATIVES:
                self._promote(stored, product)
                self.keep(stored)
            if self._has_left(product.headline.key, product):
                product.headline = membership.headline(stored)

    def _has_left(self, key: str, product: ProductSummary) -> bool:
        return key in self.changes.offers and (
            key not in self.offers or self.offers[key].product_id != product.product_id
        )

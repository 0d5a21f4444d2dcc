"""The catalog as a batch changes it, in memory. Later offers of the batch see what earlier ones did."""

from collections.abc import Callable, Mapping

from offermatch.schemas.events import Outcome, PriceStatus, Product
from offermatch.services.deciding import aftermath
from offermatch.services.deciding.catalog_view import CatalogView
from offermatch.services.deciding.graph_view import GraphView
from offermatch.services.deciding.verdicts import Verdicts
from offermatch.services.domain.changes import Changes, Head
from offermatch.services.domain.ids import fresh_ids
from offermatch.services.domain.offers import Extraction, Offer, Profile, StoredOffer, Tenure
from offermatch.services.domain.ports import Catalog
from offermatch.services.domain.products import CanonicalRecord, ProductSummary, Review
from offermatch.services.records import membership, source_offers


class UnitOfWork(CatalogView):
    def __init__(self, catalog: Catalog, changes: Changes, head: Head) -> None:
        super().__init__(catalog, changes)
        self.closed = head.closed
        self.verdicts, self.graph = Verdicts(catalog, changes), GraphView(catalog, changes, head.revision)
        self._ids = fresh_ids()
        self._records: dict[str, Product | None] = {}  # of each changed product, as it was before
        self._repriced: dict[str, ProductSummary] = {}  # changed too, but not in its record
        self._vacant: set[str] = set()  # products that lost a representative, or a source of their record
        self._outdated_records: set[str] = set()
        self._last_to_leave: dict[str, Profile] = {}  # of each imported product

    def is_unmatched(self, product_id: str) -> bool:
        return self.closed and not self.products[product_id].imported

    def change(self, product_id: str) -> ProductSummary:
        product = self.products[product_id]
        if product_id not in self._records:
            self._records[product_id] = product.record()
        return product

    def new_product(self, founder: Profile) -> str:
        return self.add(ProductSummary(f"p_{next(self._ids)}", membership.canonical(founder)))

    def add(self, product: ProductSummary) -> str:
        self.products[product.product_id], self._records[product.product_id] = product, None
        return product.product_id

    def adopt_record(self, product_id: str, canonical: CanonicalRecord, attributes: Mapping[str, str]) -> None:
        """An exported one, in place of a vote."""
        membership.adopt_record(self.change(product_id), canonical, attributes)
        self._outdated_records.discard(product_id)

    def place(self, profile: Profile, product_id: str, placement: Tenure, price_status: PriceStatus) -> StoredOffer:
        stored = StoredOffer(
            profile.key,
            profile.offer,
            profile.extraction,
            profile.vector,
            product_id=product_id,
            placement=placement,
            price_status=price_status,
        )
        self._join(stored, price_status if placement in ("match", "confirmed") else "unchecked")
        if self.verdicts.on(stored.key):
            self.products[product_id].judged.add(stored.key)
        return stored

    def revise(self, stored: StoredOffer, offer: Offer, extraction: Extraction) -> ProductSummary:
        """A new version that reads the same. Only the quotes of the product that it returns may be changed."""
        product, old = self.products[stored.product_id], stored.offer
        if extraction is stored.extraction and offer.image_url == old.image_url and offer.image_urls == old.image_urls:
            self._repriced[product.product_id] = product
        else:
            self._outdated_records.add(self.change(product.product_id).product_id)
        stored.offer, stored.extraction = offer, extraction
        self.changes.offers[stored.key] = stored
        return product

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
        self.graph.forget(stored.key)
        del self.offers[stored.key]
        self.changes.offers[stored.key] = None

    def open_review(self, stored: StoredOffer, other_product_id: str, probability: float) -> None:
        stored.placement = "review"
        self.keep(stored)
        self.add_review(stored, Review(f"r_{next(self._ids)}", stored.key, other_product_id, probability))

    def add_review(self, stored: StoredOffer, review: Review) -> None:
        stored.review_id = self.change(stored.product_id).review_id = review.review_id
        self.keep_review(review)

    def close_review(self, stored: StoredOffer) -> None:
        if stored.review_id:
            self.reviews.pop(stored.review_id, None)
            self.changes.reviews[stored.review_id] = None
            self.changes.reviewed.add(stored.key)
            product = self.change(stored.product_id)
            stored.review_id = product.review_id = None
            stored.placement = "new" if stored.placement == "review" else stored.placement
            self.keep(stored)

    def consulted(self) -> set[str]:
        """The offers and products that the changes rest on."""
        return self.products.keys() | self.verdicts.consulted | self.graph.consulted

    def finish(self, announce: Callable[[StoredOffer, Outcome], object]) -> None:
        for product_id, last in self._last_to_leave.items():
            if not self.products[product_id].offer_count:  # it was imported, and so keeps its last offer as a reference
                self.place(membership.reference_offer(product_id, last), product_id, "confirmed", "unchecked")
        emptied = {product_id for product_id in self._records if not self.products[product_id].offer_count}
        for stored in aftermath.follow_reviews(self, emptied):
            self.close_review(stored)
            announce(stored, "updated")
        aftermath.fill_vacancies(self, self._vacant)
        aftermath.update_records(self, self._outdated_records)
        for product_id, before in self._records.items():
            product = self.products[product_id]
            record = product.record()
            self.changes.products.append((product, None if record == before else record))
        self.changes.products += [(each, None) for own, each in self._repriced.items() if own not in self._records]

    def _join(self, stored: StoredOffer, price_status: PriceStatus) -> None:
        product = self.change(stored.product_id)
        if membership.should_represent(product, stored):
            membership.promote(product, stored)
        else:
            self._retire(stored)
        if product.offer_count:
            self._outdated_records.add(product.product_id)
        else:
            product.canonical, product.agreed = membership.canonical(stored), {}
        membership.join(product, stored, price_status)
        source_offers.seat(product, stored.key)
        self.keep(stored)

    def _leave(self, stored: StoredOffer) -> None:
        self.close_review(stored)
        product = self.change(stored.product_id)
        membership.leave(product, stored)
        product.judged.discard(stored.key)
        if product.imported:
            self._last_to_leave[product.product_id] = stored
        del self._members[stored.product_id][stored.key]
        product.representatives -= stored.entry is not None
        if source_offers.unseat(product, stored.key) or stored.entry is not None:
            self._vacant.add(product.product_id)
        self._outdated_records.add(product.product_id)

    def _retire(self, stored: StoredOffer) -> None:
        if stored.entry:
            self.changes.retired[stored.entry] = stored.extraction.keys
        stored.entry = None

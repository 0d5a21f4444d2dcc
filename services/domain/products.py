"""A product as the catalog keeps it: running summaries, so that deciding never reads its members."""

from msgspec import Struct

from offermatch.schemas.events import Product, ProductStatus
from offermatch.services.domain.offers import REFERENCE_SHOP, Attributes, Extraction
from offermatch.services.domain.reviewers import is_model

LISTED_GTINS = 20


class CanonicalRecord(Struct, frozen=True, array_like=True, gc=False):
    """What the product's members agree to call it. The catalog stores it by position."""

    key: str  # of the member that gave the title
    title: str
    brand: str | None
    category: str | None  # in the shops' own words, by which rules are named
    image_url: str | None
    classified: str | None = None  # as in an extraction, and it outranks the shops' words


class Quote(Struct, frozen=True, array_like=True, gc=False):
    """One member's price."""

    shop: str
    currency: str | None
    price: float
    outlier: bool = False


class ProductSummary(Struct, omit_defaults=True, gc=False, rename={"canonical": "headline", "sources": "panel"}):
    """The catalog stores it by field name. Each count is of live members, and a reference offer is one."""

    product_id: str
    canonical: CanonicalRecord
    offer_count: int = 0
    representatives: int = 0
    shops: dict[str, int] = {}
    gtins: dict[str, int] = {}
    values: dict[str, dict[tuple[str, ...], int]] = {}  # by attribute: what members state, and how many do
    quotes: dict[str, Quote] = {}  # by offer key, latest last
    review_id: str | None = None
    judged: set[str] = set()  # the keys of members that verdicts name
    merged_into: str | None = None
    born: int = 0  # the sequence of its first event, once it has one
    imported: bool = False  # it keeps its id, and has a reference offer whenever it has no offer
    sources: list[str] = []  # the keys of the members that vote on its record
    agreed: Attributes = {}  # the vote's result where members differ; empty for a value that too few state
    in_closed_catalog: bool = False

    @property
    def unmatched(self) -> bool:
        """Then it only groups offers, and consumers never hear of it."""
        return self.in_closed_catalog and not self.imported

    @property
    def category(self) -> str | None:
        canonical = self.canonical
        return canonical.category if canonical.classified is None else canonical.classified or None

    @property
    def has_reference_offer(self) -> bool:
        return REFERENCE_SHOP in self.shops

    def status(self) -> ProductStatus:
        if not self.offer_count:
            return "merged" if self.merged_into else "removed"
        return "unmatched" if self.unmatched else "provisional" if self.review_id else "live"

    def attributes(self) -> Attributes:
        agreed = self.agreed
        return {name: won for name, stated in self.values.items() if (won := agreed.get(name, commonest(stated)))}

    def record(self) -> Product:
        canonical, has_reference_offer = self.canonical, REFERENCE_SHOP in self.shops
        return Product(
            product_id=self.product_id,
            status=self.status(),
            merged_into=self.merged_into,
            title=canonical.title,
            brand=canonical.brand,
            gtins=sorted(self.gtins)[:LISTED_GTINS],
            category=self.category,
            attributes={name: ", ".join(values) for name, values in self.attributes().items()},
            image_url=canonical.image_url,
            offer_count=self.offer_count - has_reference_offer,
            shop_count=len(self.shops) - has_reference_offer,
        )


def commonest(stated: dict[tuple[str, ...], int]) -> tuple[str, ...]:
    return next(iter(stated)) if len(stated) == 1 else max(stated, key=stated.__getitem__)


class Review(Struct, frozen=True, gc=False):
    """An open question: is this offer, and its provisional product, the same as that product?"""

    review_id: str
    key: str
    other_product_id: str
    probability: float


class StandingVerdict(Struct, frozen=True, gc=False):
    """A reviewer's answer, with how each offer read at the time. The lower key is on the left."""

    left_key: str
    right_key: str
    same: bool
    reviewer: str
    left_item: Extraction
    right_item: Extraction
    leaver: str | None = None  # the key of the one that gives way, where the model cannot choose
    stamp: int = 0  # of the edges at the time
    edit_id: str | None = None  # of the edit that gave it

    @property
    def keys(self) -> tuple[str, str]:
        return self.left_key, self.right_key

    @property
    def by_model(self) -> bool:
        return is_model(self.reviewer)

    def item_of(self, key: str) -> Extraction:
        return self.left_item if key == self.left_key else self.right_item

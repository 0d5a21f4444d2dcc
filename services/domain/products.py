"""A product as the catalog keeps it: running summaries, so that deciding never reads its members."""

from msgspec import Struct

from offermatch.schemas.events import Product, ProductStatus
from offermatch.services.domain.offers import DATASHEETS, Reading

LISTED_GTINS = 20


class Headline(Struct, frozen=True, array_like=True, gc=False):
    """What the product's record takes from one member."""

    key: str
    title: str
    brand: str | None
    category: str | None
    image_url: str | None


class Quote(Struct, frozen=True, array_like=True, gc=False):
    """One member's price."""

    shop: str
    currency: str | None
    price: float
    outlier: bool = False


class ProductSummary(Struct, omit_defaults=True, gc=False):
    """The catalog stores it by field name. Each count is of live members, and a datasheet is one."""

    product_id: str
    headline: Headline
    offer_count: int = 0
    representatives: int = 0
    shops: dict[str, int] = {}
    gtins: dict[str, int] = {}
    values: dict[str, dict[tuple[str, ...], int]] = {}  # by attribute: what members state, and how many do
    quotes: dict[str, Quote] = {}  # by offer key, latest last
    review_id: str | None = None
    contested: bool = False  # its review is between two products that differ, which no later offer can settle
    judged: set[str] = set()  # the keys of members that verdicts name
    merged_into: str | None = None
    born: int = 0  # the sequence of its first event, once it has one
    imported: bool = False  # it keeps its id, and has a datasheet whenever it has no offer

    @property
    def has_datasheet(self) -> bool:
        return DATASHEETS in self.shops

    def status(self) -> ProductStatus:
        if not self.offer_count:
            return "merged" if self.merged_into else "removed"
        return "provisional" if self.review_id else "live"

    def record(self) -> Product:
        return Product(
            product_id=self.product_id,
            status=self.status(),
            merged_into=self.merged_into,
            title=self.headline.title,
            brand=self.headline.brand,
            gtins=sorted(self.gtins)[:LISTED_GTINS],
            category=self.headline.category,
            attributes={name: ", ".join(max(stated, key=stated.__getitem__)) for name, stated in self.values.items()},
            image_url=self.headline.image_url,
            offer_count=self.offer_count - self.has_datasheet,
            shop_count=len(self.shops) - self.has_datasheet,
        )


class Review(Struct, frozen=True, gc=False):
    """An open question: is this offer, and its provisional product, the same as that product?"""

    review_id: str
    key: str
    other_product_id: str
    probability: float


class StandingVerdict(Struct, frozen=True, gc=False):
    """A person's answer, with how each offer read at the time. The lower key is on the left."""

    left_key: str
    right_key: str
    same: bool
    reviewer: str
    left_item: Reading
    right_item: Reading

    @property
    def keys(self) -> tuple[str, str]:
        return self.left_key, self.right_key

    def item_of(self, key: str) -> Reading:
        return self.left_item if key == self.left_key else self.right_item

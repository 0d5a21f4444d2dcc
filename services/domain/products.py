"""A product as the catalog keeps it: running summaries, so that deciding never reads its members."""

from msgspec import Struct

from offermatch.schemas.events import Product, ProductStatus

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
    """The catalog stores it by field name. Each count is of live members."""

    product_id: str
    headline: Headline
    offer_count: int = 0
    representatives: int = 0
    shops: dict[str, int] = {}
    gtins: dict[str, int] = {}
    values: dict[str, dict[tuple[str, ...], int]] = {}  # by attribute: what members state, and how many do
    quotes: dict[str, Quote] = {}  # by offer key, latest last
    review_id: str | None = None

    def status(self) -> ProductStatus:
        if not self.offer_count:
            return "removed"
        return "provisional" if self.review_id else "live"

    def record(self) -> Product:
        return Product(
            product_id=self.product_id,
            status=self.status(),
            merged_into=None,
            title=self.headline.title,
            brand=self.headline.brand,
            gtins=sorted(self.gtins)[:LISTED_GTINS],
            category=self.headline.category,
            attributes={name: ", ".join(max(stated, key=stated.__getitem__)) for name, stated in self.values.items()},
            image_url=self.headline.image_url,
            offer_count=self.offer_count,
            shop_count=len(self.shops),
        )


class Review(Struct, frozen=True, gc=False):
    """An open question: is this offer, and its provisional product, the same as that product?"""

    review_id: str
    key: str
    other_product_id: str
    probability: float

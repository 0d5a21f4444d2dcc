"""What matching has made of a catalog's offers, and what people have said of it, counted by the database."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import case, func, select

from offermatch.services.catalog import tables
from offermatch.services.catalog.bulk import WholeCatalog
from offermatch.services.catalog.closing import is_hidden
from offermatch.services.catalog.databases import Database
from offermatch.services.catalog.opened import explained
from offermatch.services.catalog.views import VIEWS
from offermatch.services.domain.questions import Kind

_O, _P, _Q = tables.offers.c, tables.products.c, tables.review.questions.c


class ShopOutcomes(NamedTuple):
    shop: str
    offers: int
    matched: int  # in a product with another shop's offer, or with an imported record
    in_review: int


class Placed(NamedTuple):
    placement: str
    probability: float | None  # None for an offer that was moved, and not scored again
    offers: int


class Tally(NamedTuple):
    shops: list[ShopOutcomes]  # the largest first
    placed: list[Placed]


class Outcomes:
    def __init__(self, database: Database) -> None:
        self._database = database

    def tally(self) -> Tally:
        """It reads every offer."""
        listed = (offers := VIEWS["offers"].subquery()).c
        # A reference offer's key is a slash and its product's id.
        imported = select(_O.key).where(_O.key == "/" + listed.product_id).exists()
        matched, waiting = case((_P.shop_count > 1, 1), (imported, 1)), case((listed.outcome == "review", 1))
        shops = select(listed.shop, func.count(), func.count(matched), func.count(waiting))
        shops = shops.outerjoin_from(offers, tables.products, _P.product_id == listed.product_id).group_by(listed.shop)
        placed = select(_O.placement, _O.probability, func.count()).group_by(_O.placement, _O.probability)
        placed = placed.where(_O.placement.is_not(None), (_O.placement != "match") | ~is_hidden(_O.product_id))
        with explained(self._database), self._database.reader.connect() as connection:
            return Tally(
                list(map(ShopOutcomes._make, connection.execute(shops.order_by(func.count().desc(), listed.shop)))),
                list(map(Placed._make, connection.execute(placed))),
            )

    def answers(self, kind: Kind, count: int) -> list[tuple[float, bool]]:
        """The latest: the model's probability, and whether the two were the same."""
        answered = select(_Q.probability, _Q.state).where(_Q.kind == kind, _Q.state.in_(("same", "different")))
        with explained(self._database), self._database.reader.connect() as connection:
            rows = connection.execute(answered.order_by(_Q.since.desc()).limit(count))
            return [(probability, state == "same") for probability, state in rows]


def match_probabilities(catalog: WholeCatalog, keys: Sequence[str]) -> dict[str, float]:
    if not keys:
        return {}
    wanted = _O.key.in_(select(catalog.database.values(keys)))
    return dict(catalog.rows(select(_O.key, _O.probability).where(wanted, _O.probability.is_not(None))))

"""The latest price comparison that a page asked for. Making one reads the whole catalog, so it is kept for a while."""

from typing import NamedTuple

from offermatch.services.catalog.market_reader import MarketReader
from offermatch.services.catalog.price_history import DAY
from offermatch.services.comparison.changes import Change, changes
from offermatch.services.comparison.gaps import Gap, gaps
from offermatch.services.comparison.market import Market
from offermatch.services.comparison.position import Standing, positions
from offermatch.services.domain.ports import Catalog
from offermatch.services.pricing.currencies import Rates
from offermatch.services.web.kept import Kept
from offermatch.services.web.problems import Problem

MOST_OFFERS = 1_000_000


class Comparison(NamedTuple):
    position: list[Standing]
    changes: list[Change]
    gaps: list[Gap]
    since: float
    made_at: float


class Comparisons:
    def __init__(self, reader: MarketReader, catalog: Catalog, rates: Rates) -> None:
        self._reader, self._catalog, self._rates = reader, catalog, rates
        self._kept = Kept[Comparison](catalog)

    def latest_shop(self) -> str:
        """The one that `match --reference` named last."""
        return next(reversed(self._reader.periods()), "")

    def of(self, shop: str, days: int) -> Comparison:
        """With no `days`, the changes are the shop's last workbook's and those since; or else one day's."""
        return self._kept.get((shop, days), lambda now: self._make(shop, days, now))

    def _make(self, shop: str, days: int, now: float) -> Comparison:
        reader = self._reader
        if reader.holds_over(MOST_OFFERS):
            raise Problem(409, f"Prices are compared only in a catalog of up to {MOST_OFFERS:,} offers.")
        market, period = Market(reader, shop, self._rates), reader.periods().get(shop)
        since = max(period.since if period and not days else now - (days or 1) * DAY, reader.horizon(now))
        changed = changes(market, reader.ended_after(since), self._catalog)
        return Comparison(positions(market), changed, gaps(market), since, now)

"""The latest price comparison that a page asked for. Making one reads the whole catalog, so it is kept for a while."""

import threading
import time
from typing import NamedTuple

from offermatch.services.catalog.market_reader import MarketReader
from offermatch.services.catalog.price_history import DAY
from offermatch.services.comparison.changes import Change, changes
from offermatch.services.comparison.gaps import Gap, gaps
from offermatch.services.comparison.market import Market
from offermatch.services.comparison.position import Standing, positions
from offermatch.services.domain.ports import Catalog
from offermatch.services.pricing.currencies import Rates
from offermatch.services.web.problems import Problem

MOST_OFFERS = 1_000_000
QUICK, REST = 1.0, 10  # one that took more seconds than the first serves so many times as long, even if outdated


class Comparison(NamedTuple):
    position: list[Standing]
    changes: list[Change]
    gaps: list[Gap]
    since: float
    made_at: float


class Comparisons:
    def __init__(self, reader: MarketReader, catalog: Catalog, rates: Rates) -> None:
        self._reader, self._catalog, self._rates = reader, catalog, rates
        self._lock = threading.Lock()
        self._kept: dict[tuple[str, int], Comparison] = {}  # at most one
        self._revision, self._serves_until = 0, 0.0

    def latest_shop(self) -> str:
        """The one that `match --reference` named last."""
        return next(reversed(self._reader.periods()), "")

    def of(self, shop: str, days: int) -> Comparison:
        """With no `days`, the changes are the shop's last workbook's and those since; or else one day's."""
        with self._lock:
            revision, now = self._catalog.head().revision, time.time()
            kept = self._kept.get((shop, days))
            if kept and (now < self._serves_until or (revision == self._revision and now < kept.made_at + DAY / 24)):
                return kept
            self._kept.clear()
            kept = self._kept[shop, days] = self._make(shop, days, now)
            spent = time.time() - now
            self._revision, self._serves_until = revision, now + REST * spent if spent > QUICK else 0
            return kept

    def _make(self, shop: str, days: int, now: float) -> Comparison:
        reader = self._reader
        if reader.holds_over(MOST_OFFERS):
            raise Problem(409, f"Prices are compared only in a catalog of up to {MOST_OFFERS:,} offers.")
        market, period = Market(reader, shop, self._rates), reader.periods().get(shop)
        since = max(period.since if period and not days else now - (days or 1) * DAY, reader.horizon(now))
        changed = changes(market, reader.ended_after(since), self._catalog)
        return Comparison(positions(market), changed, gaps(market), since, now)

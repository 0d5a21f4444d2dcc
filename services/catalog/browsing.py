"""What the pages read of a catalog beyond the port. It takes no lock, and writes only the search index."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Select, func, select

from offermatch.services.catalog import tables
from offermatch.services.catalog.databases import Database
from offermatch.services.catalog.history import Grounds, Happening, read_grounds, read_history
from offermatch.services.catalog.market_reader import MarketReader
from offermatch.services.catalog.opened import explained
from offermatch.services.catalog.outcomes import Outcomes
from offermatch.services.catalog.price_history import DAY, PastPrice
from offermatch.services.catalog.search_index import SearchIndex

_O, _PAST = tables.offers.c, tables.prices.past_prices.c
MOST_PAST_PRICES = 20_000  # of all the offers asked for


class Past(NamedTuple):
    history: list[Happening]
    grounds: Grounds | None


class KeptPrices(NamedTuple):
    since: float  # from when its prices are known
    past: list[PastPrice]  # the oldest first


class Browsing:
    def __init__(self, database: Database) -> None:
        self._database, self.market, self.search_index = database, MarketReader(database), SearchIndex(database)
        self.outcomes = Outcomes(database)

    def latest_products(self, count: int) -> list[str]:
        """Those that offers have last joined. A product may be there several times."""
        query = select(_O.product_id).where(_O.entry > 0).order_by(_O.entry.desc()).limit(count)
        return [product_id for (product_id,) in self._rows(query)]

    def member_keys(self, product_id: str, start: int, count: int) -> list[str]:
        query = select(_O.key).where(_O.product_id == product_id).order_by(_O.key).offset(start).limit(count)
        return [key for (key,) in self._rows(query)]

    def pasts(self, keys: Collection[str]) -> dict[str, Past]:
        if not keys:
            return {}
        query = select(_O.key, _O.history, _O.reasons).where(_O.key.in_(select(self._database.values(keys))))
        return {key: Past(read_history(lines), read_grounds(packed)) for key, lines, packed in self._rows(query)}

    def kept_prices(self, keys: Collection[str], now: float) -> dict[str, KeptPrices]:
        if not keys:
            return {}
        wanted = select(self._database.values(keys))
        [(days,)] = self._rows(select(tables.state.c.price_history_days))
        # The sum keeps SQLite on the index by offer.
        query = select(tables.prices.past_prices).where(_PAST.key.in_(wanted), _PAST.ended_at + 0 > now - days * DAY)
        past = [PastPrice(*row) for row in self._rows(query.order_by(_PAST.sequence.desc()).limit(MOST_PAST_PRICES))]
        horizon = past[-1].ended_at if len(past) == MOST_PAST_PRICES else now - days * DAY
        arrivals = self._rows(select(_O.key, _O.arrived_at).where(_O.key.in_(wanted)))
        kept = {key: KeptPrices(max(horizon, arrived or horizon), []) for key, arrived in arrivals}
        for each in reversed(past):
            kept[each.key].past.append(each)
        return kept

    def unsent(self) -> int:
        """Events in the outbox, whose numbers have no gaps."""
        sequence = tables.outbox.c.sequence
        ends = (select(end(sequence)).scalar_subquery() for end in (func.min, func.max))
        [(first, last)] = self._rows(select(*ends))
        return 0 if first is None else int(last - first + 1)

    def _rows(self, query: Select[*tuple[Any, ...]]) -> Sequence[Any]:
        with explained(self._database), self._database.engine.connect() as connection:
            return connection.execute(query).all()

"""The sheets that say where I stand: Position, Changes and Gaps."""

from collections.abc import Iterable

from offermatch.services.comparison.changes import CHEAPEST, UNDERCUT, Change
from offermatch.services.comparison.gaps import Gap
from offermatch.services.comparison.position import Spread, Standing
from offermatch.services.feeds.answers import PAIR, SAME_AS, pair_cell
from offermatch.services.feeds.xlsx_sheets import Coloured, Column, Sheet
from offermatch.services.feeds.xlsx_styles import Colour

MONEY, WHOLE, SHARE = "#,##0.00_W", "0_W", "+0.0%_W;-0.0%_W;0.0%_W"  # _W leaves room before the next column
MY_ID, MY_PRICE, NOTE = Column("My id", 14), Column("My price", 13, MONEY), Column("Note", 44)
MY_LINK, THEIR_LINK = Column("My link", 30, links=True), Column("Their link", 30, links=True)
ADDED = Column(SAME_AS, 24, "@")
_MY_ITEM, _CURRENCY = Column("My item", 42), Column("Currency", 11)
_SPREAD = [Column(name, 13, MONEY) for name in ("Lowest", "Median", "Highest")]
_PLACES: dict[str, Colour] = {"Cheapest": "green", "Between": "amber", "Dearest": "red"}
_TURNS: dict[str, Colour] = {UNDERCUT: "red", CHEAPEST: "green"}
_DAYS_BEFORE_1970 = 25_569  # as spreadsheets count


def position_sheet(standings: Iterable[Standing]) -> Sheet:
    def row(each: Standing) -> list[object]:
        item, spread, colour = each.item, each.spread, _PLACES.get(place := each.place)
        rival, index = spread and spread.cheapest, each.price_index
        return [
            *(item.offer_id, item.name, item.price, Coloured(place, colour), Coloured(each.above_lowest, colour)),
            *(rival and Coloured(rival.shop, "amber") if each.flag else rival and rival.shop, *_prices(spread)),
            *(each.rank, len(spread.prices) if spread else 0, index and round(index, 1)),
            Coloured(". ".join(filter(None, (each.flag, each.note))), "amber") if each.flag else each.note,
            *(item.currency, each.category, rival and rival.name, rival and rival.url, None, pair_cell(item.key)),
        ]

    columns = [
        *(MY_ID, _MY_ITEM, MY_PRICE, Column("Position", 11), Column("Above lowest", 12, SHARE)),
        *(Column("Cheapest rival", 14), *_SPREAD),
        *(Column("My rank", 8, WHOLE), Column("Rivals in stock", 10, WHOLE), Column("Price index", 9, WHOLE)),
        *(NOTE, _CURRENCY, Column("Category", 24), Column("Their item", 42), THEIR_LINK, ADDED, Column(PAIR)),
    ]
    return Sheet("Position", columns, map(row, standings), frozen=2)


def changes_sheet(changes: Iterable[Change], since: float) -> Sheet:
    def row(each: Change) -> list[object]:
        item, offer, before, after = each.item, each.offer, each.before, each.after
        other_currency = before and after and before.currency != after.currency and before.price
        note = f"It was in {before.currency or 'no currency'}" if before and other_currency else each.note
        return [
            Coloured(each.kind, _TURNS.get(each.kind)),
            *((item.offer_id, item.name, item.price) if item else (None, None, None)),
            *(offer.shop, before and before.price, after and after.price, each.share, offer.currency),
            *(offer.name, note or (None if item else "I do not sell it"), offer.url),
            since / 86_400 + _DAYS_BEFORE_1970,
        ]

    columns = [
        *(Column("Change", 19), MY_ID, _MY_ITEM, MY_PRICE, Column("Shop", 14)),
        *(Column("Price before", 13, MONEY), Column("Price now", 13, MONEY), Column("Price change", 12, SHARE)),
        *(_CURRENCY, Column("Offer", 42), NOTE, Column("Link", 30, links=True)),
        Column("Since (UTC)", 17, "yyyy-mm-dd hh:mm"),
    ]
    return Sheet("Changes", columns, map(row, changes), frozen=1)


def gaps_sheet(gaps: Iterable[Gap]) -> Sheet:
    def row(each: Gap) -> list[object]:
        return [
            *(each.offer.name, len(each.shops), ", ".join(each.shops), each.spread and each.offer.shop),
            *(*_prices(each.spread), each.currency, each.brand, each.category, each.note, each.offer.url),
        ]

    columns = [
        *(Column("Item", 48), Column("Rivals", 9, WHOLE), Column("Sold by", 28), Column("Cheapest rival", 14)),
        *(*_SPREAD, _CURRENCY, Column("Brand", 16), Column("Category", 24), NOTE, THEIR_LINK),
    ]
    return Sheet("Gaps", columns, map(row, gaps), frozen=1)


def _prices(spread: Spread | None) -> tuple[float | None, ...]:
    return (spread.prices[0], spread.median, spread.prices[-1]) if spread else (None, None, None)

"""Stops a feed whose prices would be missing or wrong because a column that bears on them is not read."""

import re
import tomllib
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from anyascii import anyascii

from offermatch.services.feeds.dialects.columns import Plan
from offermatch.services.feeds.rows import NotUnderstood, Row

_WORDS = {
    kind: re.compile("|".join(patterns))
    for kind, patterns in tomllib.loads(Path(__file__).with_name("price_words.toml").read_text("utf-8")).items()
}
_AMOUNT = re.compile(r"(?=.*[1-9])\D{0,6}\d[\d\s.,'’]*\D{0,8}")
_MONEY = re.compile(
    r"(?=.*[1-9])(?:{0} ?[\d .,]+|[\d .,]+ ?{0})".format("(?:[€$£¥₹₪₽₴]|zł|Kč|EUR|USD|GBP|CHF|PLN|CZK)")
)
_DATE = re.compile(r"(?!0000)(?:\d{1,4}([-./]) ?\w{1,3}\1 ?\d{2}|.{3,12} 20\d\d\b|20\d{6}$|1\d{9}(?:000)?$)")
_SALES = ("sale_price", "discount_percent", "discount_amount")
_ROWS_SEARCHED = 50  # for money under a name that does not suggest it
_LONGEST = 200  # characters of a cell


@lru_cache(maxsize=4_096)
def kinds_of(name: str) -> frozenset[str]:
    return frozenset(kind for kind, words in _WORDS.items() if words.search(name))


def looks_like_a_price(name: str, text: str) -> bool:
    kinds = kinds_of(name)
    return "other_cost" not in kinds and bool(_MONEY.fullmatch(text) or ("price" in kinds and _AMOUNT.fullmatch(text)))


class PriceColumns:
    """Checks each row before it is given, so the rows that came before a stop were read rightly."""

    def __init__(self, path: Path, header: Mapping[str, str], ignored: re.Pattern[str]) -> None:
        self._path, self._header, self._ignored = path, header, ignored
        self._rows, self._priced = 0, False
        self._unread_price: NotUnderstood | None = None
        self._suspects = lru_cache(maxsize=1_024)(self._find_suspects)

    def check(self, row: Row, plan: Plan, fields: Mapping[str, Any]) -> None:
        self._rows += 1
        self._priced = self._priced or any(name in fields for name in ("price", "net_price", "sale_price"))
        if not self._priced and not self._unread_price:
            self._look_for_a_price(row, plan)
        for name in self._suspects(tuple(row.cells), plan.read):
            if (text := _text(row.cells[name])) and (doubt := _doubt(kinds_of(name), text, row, plan, fields)):
                raise self._stop(row, name, *doubt)

    def check_end(self) -> None:
        if self._unread_price and not self._priced:
            raise self._unread_price

    def _look_for_a_price(self, row: Row, plan: Plan) -> None:
        for name, cell in row.cells.items():
            if (self._rows > _ROWS_SEARCHED and "price" not in kinds_of(name)) or self._ignored.fullmatch(name):
                continue
            is_price = "price" in kinds_of(name) and "other_cost" not in kinds_of(name)
            nested = is_price and isinstance(cell, dict | list) and re.search("[1-9]", _text(cell))
            if nested or (name not in plan.read and looks_like_a_price(name, _text(cell))):
                self._unread_price = self._stop(row, name, "looks like a price, and no price was read", "price")
                # A price column that is empty so far may yet fill.
                if name in plan.read or not any(field == "price" for *_, field in plan.columns):
                    raise self._unread_price
                return

    def _find_suspects(self, names: tuple[str, ...], read: frozenset[str]) -> list[str]:
        unread = (name for name in names if name not in read and not self._ignored.fullmatch(name))
        return [name for name in unread if kinds_of(name) and "other_cost" not in kinds_of(name)]

    def _stop(self, row: Row, name: str, doubt: str, field: str) -> NotUnderstood:
        column = self._header.get(name, name)
        cause = f"{self._path}, line {row.line}: the column {column!r} ({_text(row.cells[name])[:40]!r}) {doubt}"
        reading = f"Say what it holds, as in --map '{field}={column}'" if field else "Give prices for one item"
        return NotUnderstood(cause, f"{reading}. If it does not change the price, add --map 'ignore={column}'.")


def _text(cell: Any) -> str:
    cell = cell.get("", cell) if isinstance(cell, dict) else cell
    return "" if cell is None else str(cell)[:_LONGEST].strip()


def _doubt(kinds: frozenset[str], text: str, row: Row, plan: Plan, fields: Mapping[str, Any]) -> tuple[str, str] | None:
    """What an unread cell may mean for its row's price, and the field that it may be."""
    on_sale = any(re.search("[1-9]", str(fields[name])) for name in _SALES if name in fields)
    if _DATE.match(text) and not (text.isdecimal() and not kinds & {"bound", "validity"}):
        dates_a_sale = on_sale and kinds & {"sale", "bound"}
        dates_the_price = (
            "price" in fields and "sale" not in kinds and ("validity" in kinds or {"price", "bound"} <= kinds)
        )
        if (dates_a_sale or dates_the_price) and "other_date" not in kinds:
            return "may say when the price holds, and is not read", "sale_end"
        return None
    if "price" not in fields:
        return None
    another_amount = _AMOUNT.fullmatch(text) and text != str(fields["price"])
    if "sale" in kinds and "no_reduction" not in kinds and another_amount and not on_sale:
        return "may lower the price, and is not read", "sale_price" if "price" in kinds else "discount_percent"
    if not kinds & {"price", "price_basis", "unit"}:
        return None
    # A "unit price" is the item's own on an invoice, and that of a litre on a shelf.
    source = [name for name, _, field in plan.columns if field == "price" and row.cells[name]][-1:]
    by_unit = any(name.startswith("unitprice") for name in source)
    if "price_basis" in kinds or (by_unit and "unit" in kinds):
        one_item = _WORDS["one_item"].search(anyascii(text).lower())
        return None if one_item else ("may say what amount the price is for, and is not read", "")
    return ("looks like the price, where only a unit price was read", "price") if by_unit and another_amount else None

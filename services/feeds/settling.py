"""Prices that only their file can settle: `3.350` is 3350 beside `12,50`, and 3.35 beside `12.50`."""

import re
from collections.abc import Iterator
from itertools import chain, islice

from offermatch.services.feeds.prices import named_currency
from offermatch.services.feeds.rows import BadRow, Number, Row, Rows, Tally

LOOK_AHEAD = 5_000  # rows
_THOUSANDTHS = {"BHD", "IQD", "JOD", "KWD", "LYD", "OMR", "TND"}
_NO_CENTS_IN_SHOPS = {"ARS", "CLP", "COP", "CZK", "HUF", "IDR", "ISK", "JPY", "KRW", "PYG", "VND", "XAF", "XOF"}
_NEVER_A_DECIMAL_COMMA = {"AUD", "CNY", "GBP", "HKD", "ILS", "INR", "MXN", "NZD", "SGD", "USD"}
_AMBIGUOUS = re.compile(r"\D*[1-9]\d{0,2}([.,])\d{3}(?![.,]?[-–\d])\D*")
_DECIMAL_MARK = re.compile(r"\d([.,])(?:\d{1,2}|\d{4,}|[-–]+)\D*$|(?:\d{4}|^\D*0|[.,\s']\d{3})([.,])\d{3}\D*$")
_PRICES = ("price", "sale_price", "net_price", "discount_amount", "surcharge", "installment_amount")
_LONGEST = 40


def with_settled_prices(rows: Rows, currency: str | None, tally: Tally) -> Rows:
    """`currency` is for prices that name none. A price that stays in doubt is left for validation to drop."""
    marks: set[str] = set()  # the decimal marks that the file has shown
    looked_ahead = False
    while row := next(rows, None):
        if isinstance(row, Row) and row.cells:
            cells = row.cells
            price = cells.get("price", cells.get("net_price")) if currency else None
            if price is not None and not cells.get("currency") and not named_currency(price):
                cells["currency"], row.original = currency, None
            for name, text in _price_texts(row):
                if isinstance(text, Number):
                    cells[name] = float(text)
                elif found := _AMBIGUOUS.fullmatch(text):
                    if not looked_ahead:
                        ahead, looked_ahead = list(islice(rows, LOOK_AHEAD)), True
                        marks.update(_mark(later) for each in (row, *ahead) for _, later in _price_texts(each))
                        rows = chain(ahead, rows)
                    unit = named_currency(text) or named_currency(f"1 {cells.get('currency')}")
                    if settled := _settled(found, marks - {""}, unit):
                        cells[name], row.original = settled, None
                        tally.repaired(
                            row.line,
                            "an ambiguous price, like 3.350, was read as the file's other prices or its currency "
                            "suggest",
                        )
                else:
                    marks.add(_mark(text))
        yield row


def _price_texts(row: Row | BadRow) -> Iterator[tuple[str, str]]:
    if isinstance(row, Row):
        for name in _PRICES:
            if isinstance(text := row.cells.get(name), str) and len(text) <= _LONGEST:
                yield name, text


def _mark(price: str) -> str:
    """The decimal mark that a price shows beyond doubt, if any."""
    if isinstance(price, Number) or not (found := _DECIMAL_MARK.search(price)):
        return ""
    mark = found[1] or found[2]
    return mark if price.count(mark) < 2 or not re.search(rf"\d[{mark}]\d+[{mark}]", price) else ",.".replace(mark, "")


def _settled(found: re.Match[str], marks: set[str], currency: str | None) -> str | None:
    text, mark = found[0], found[1]
    if len(marks) == 1:
        decimal = mark in marks
    elif currency in _THOUSANDTHS | _NO_CENTS_IN_SHOPS or (mark == "," and currency in _NEVER_A_DECIMAL_COMMA):
        decimal = currency in _THOUSANDTHS
    else:
        return None
    at = found.start(1)
    return f"{text[: at + 4]}0{text[at + 4 :]}" if decimal else text[:at] + text[at + 1 :]

"""Prices as shops write them. What could mean two amounts is refused, never guessed."""

import re
from functools import lru_cache

HIGHEST_PRICE = 1e12
_SPELLINGS = "EUR € euro, GBP £, PLN zł zl, CZK kč kc, ILS ₪, INR ₹, IDR rp, HUF ft, TRY ₺ tl, RON lei, BRL r$, USD us$"
_SIGNS = {sign: code for code, *signs in map(str.split, _SPELLINGS.split(",")) for sign in signs}
_UNNAMED_SIGNS = {"", "$", "¥", "kr"}  # several currencies share each
_PRICE = re.compile(r"([^\d.,-]{0,5}?)(?:\.\s)?\s*(\d[\d\s.,'’]*?)([.,][-–]{1,2})?\s*([^\d\s.,-]{0,4})\.?")
_PLAIN = re.compile(r"([0-9]{1,15}(?:\.[0-9][0-9]?)?)(?: ([A-Z]{3}))?")  # most prices, and far quicker to read
_GROUPED = re.compile(r"[1-9]\d{0,2}([ .,'])(?:\d{2,3}\1)*\d{3}")
_DIGIT_GROUPS = re.compile(r"\d+(?:[.,]\d+)*")
_LONGEST = 40


def parse_price(value: object) -> tuple[float, str | None]:
    """The amount, and the currency if the text names one. Raises ValueError with the cause."""
    if type(value) is float and 0 < value <= HIGHEST_PRICE:
        return value, None
    amount, currency = (value, None) if not isinstance(value, str) else _parse_text(value)
    if isinstance(amount, bool) or not isinstance(amount, int | float):
        raise ValueError("it is neither a number nor text")
    if not 0 < amount <= HIGHEST_PRICE:
        raise ValueError(f"it is not above 0 and at most {HIGHEST_PRICE:,.0f}")
    return float(amount), currency


@lru_cache(maxsize=256)
def parse_currency(text: str) -> str | None:
    sign = text.strip().lower()
    if sign in _SIGNS or sign in _UNNAMED_SIGNS:
        return _SIGNS.get(sign)
    if len(sign) == 3 and sign.isascii() and sign.isalpha():
        return sign.upper()
    raise ValueError(f"{text[:_LONGEST]!r} is not a currency code")


def named_currency(price: object) -> str | None:
    """Even where the amount is in doubt."""
    try:
        return _parse_text(_DIGIT_GROUPS.sub("1", price))[1] if isinstance(price, str) else None
    except ValueError:
        return None


def _parse_text(text: str) -> tuple[float, str | None]:
    if plain := _PLAIN.fullmatch(text):
        return float(plain[1]), plain[2] and _SIGNS.get(plain[2].lower(), plain[2])
    text = " ".join(text.split())
    found = _PRICE.fullmatch(text) if len(text) <= _LONGEST else None
    if not found:
        raise ValueError(f"{text[:_LONGEST]!r} is not one amount")
    before, digits, no_cents, after = found.groups()
    currency = parse_currency(after) or parse_currency(before)
    return _parse_amount(digits.strip().replace("’", "'") + (f"{no_cents[0]}00" if no_cents else "")), currency


def _parse_amount(digits: str) -> float:
    if digits.isdecimal():
        return float(digits)
    point = max(digits.rfind("."), digits.rfind(","))
    if _GROUPED.fullmatch(digits):
        if digits.count(".") + digits.count(",") == 1:
            raise ValueError(f"{digits!r} could mean thousands or decimals")
        whole, fraction = digits, "0"
    else:
        whole, fraction = digits[:point], digits[point + 1 :]
        sound_whole = whole.isdecimal() or (_GROUPED.fullmatch(whole) and digits[point] not in whole)
        if point < 0 or not sound_whole or not fraction.isdecimal():
            raise ValueError(f"{digits!r} is not one amount")
    return float(f"{''.join(filter(str.isdecimal, whole))}.{fraction}")

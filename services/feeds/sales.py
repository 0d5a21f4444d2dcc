"""What a buyer pays now for one item, from a row's price, tax, surcharge, sale and instalments."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any

from offermatch.services.feeds.fields import ANSWERS
from offermatch.services.feeds.prices import named_currency, parse_price

PRICE_TERMS = frozenset(
    ("net_price", "surcharge", "sale_price", "discount_percent", "discount_amount", "installment_amount")
)
_NOTHING = re.compile(r"[^1-9]*")  # shops fill in 0.00, a dash or 0000-00-00
_LEFT_OUT = "a sale whose price or dates cannot be read was left out"
_LONE_HOUR = re.compile(r"(?<=\d )(?=\d:)")  # WooCommerce writes 0:00:00
_DAYS = ("%d.%m.%Y", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y", "%m-%d-%Y", "%d-%b-%Y", "%d %b %Y", "%b %d %Y")
_DAY_AND_TIME = re.compile(r"(.+?)(?: (\d\d?):(\d\d)(?::\d\d)? ?([ap]m)?)?", re.I)
# A price this far below the sum of its instalments is a first payment. One that is nearer lacks only the interest.
_FIRST_PAYMENT, _FULL_PRICE = 0.5, 0.75


def work_out_price(fields: dict[str, Any], now: datetime) -> Iterator[str]:
    """In place. Yields what the user should know. A price that cannot be worked out is dropped, never guessed."""
    if currency := named_currency(fields.get("price", fields.get("net_price"))):
        fields.setdefault("currency", currency)
    untaxed = "price" not in fields and "tax_rate" not in fields
    try:
        if "price" not in fields and "net_price" in fields:
            fields["price"] = fields["net_price"]
            if untaxed:
                yield "a price is without tax, since the file has no other and no tax rate"
            elif rate := _amount(fields["tax_rate"]):
                is_share = rate < 1 and "%" not in str(fields["tax_rate"])
                fields["price"] = _cents(_amount(fields["price"]) * (1 + (rate if is_share else rate / 100)))
        if "price" in fields and (surcharge := _amount(fields.get("surcharge"))):
            fields["price"] = _cents(_amount(fields["price"]) + surcharge)
        yield from _apply_sale(fields, now, untaxed)
        if "installment_amount" in fields:
            yield from _add_instalments(fields)
    except ValueError as error:
        fields.pop("price", None)
        yield f"price was dropped: {error if isinstance(error, _Unclear) else 'an amount in it cannot be read'}"


class _Unclear(ValueError):
    pass


def _apply_sale(fields: dict[str, Any], now: datetime, untaxed: bool) -> Iterator[str]:
    terms = [name for name in ("sale_price", "discount_percent", "discount_amount") if _given(fields.get(name))]
    if not terms or ANSWERS.get(str(fields.get("on_sale")).lower()) is False:
        return
    start, _, end = str(fields.get("sale_period", "")).partition("/")
    start, end = (str(fields.get(name, given)).strip() for name, given in (("sale_start", start), ("sale_end", end)))
    if any(each.isalpha() and each.lower() not in ("null", "none") for each in (start, end)):
        yield _LEFT_OUT
    elif not _runs(start, end, now):
        return
    elif terms[0] == "sale_price":
        try:
            if currency := parse_price(fields["sale_price"])[1]:
                fields["currency"] = fields.get("currency") or currency
            fields["price"] = fields["sale_price"]
        except ValueError:
            yield _LEFT_OUT
    elif "price" in fields:
        price, off = _amount(fields["price"]), abs(_amount(fields[terms[0]]))
        in_percent = terms[0] == "discount_percent" or "%" in str(fields[terms[0]])
        if untaxed and not in_percent:
            raise _Unclear("it is without tax, its discount is with tax, and the file has no tax rate")
        fields["price"] = _cents(price - (price * off / 100 if in_percent else off))


def _runs(start: str, end: str, now: datetime) -> bool:
    """1/2/2030 may be in January or February. That matters only between the two."""
    begun = {each <= now for each in _moments(start, timedelta())} if _given(start) else {True}
    lasts = {now <= each for each in _moments(end, timedelta(days=1))} if _given(end) else {True}
    if {False} in (begun, lasts):
        return False
    if begun != {True} or lasts != {True}:
        raise _Unclear("its sale's dates do not show whether it runs; write them as 2030-01-31")
    return True


def _moments(text: str, whole_day: timedelta) -> Iterator[datetime]:
    """Each that the text may mean."""
    readings = []
    with suppress(ValueError):
        readings.append(datetime.fromisoformat(_LONE_HOUR.sub("0", text)))
    if not readings and (found := _DAY_AND_TIME.fullmatch(" ".join(text[:40].replace(",", " ").split()))):
        day, hour, minute, half = found.groups("")
        hours = int(hour) % 12 + 12 * (half.lower() == "pm") if half else int(hour or 0)
        for form in (*_DAYS, *(each.replace("Y", "y") for each in _DAYS if each.endswith("Y"))):
            with suppress(ValueError):
                readings.append(
                    datetime.strptime(day.replace(". ", "."), form).replace(hour=hours, minute=int(minute or 0))
                )
    for moment in readings:
        moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
        yield moment if ":" in text else min(moment, datetime(9999, 1, 1, tzinfo=UTC)) + whole_day


def _add_instalments(fields: dict[str, Any]) -> Iterator[str]:
    """Google's price is the whole price in some feeds, and in others only what is paid at once."""
    later = _amount(fields["installment_amount"]) * _amount(fields.get("installment_months"))
    price, down = _amount(fields.get("price")), _amount(fields.get("down_payment"))
    if not later and _given(fields["installment_amount"]):
        raise _Unclear("it has instalments, and does not say how many")
    if later and (price == down or (not down and price < _FIRST_PAYMENT * later)):
        fields["price"] = _cents(price + later)
        if currency := named_currency(fields["installment_amount"]):
            fields.setdefault("currency", currency)
        yield "instalments were added to a first payment"
    elif price < (_FIRST_PAYMENT if down else _FULL_PRICE) * later:
        raise _Unclear("it may be the whole price or only a first payment")


def _given(value: object) -> bool:
    return value is not None and not _NOTHING.fullmatch(str(value))


def _amount(value: Any) -> float:
    if not _given(value):
        return 0
    if not isinstance(value, str):
        return float(value)
    text = value.strip(" %+")
    return -parse_price(text[1:])[0] if text.startswith("-") else parse_price(text)[0]


def _cents(amount: float) -> float:
    return round(amount + 1e-9, 2)  # half a cent goes up, as shops round it

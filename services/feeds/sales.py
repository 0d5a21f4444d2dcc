"""Whether a sale price is the one that a buyer pays now."""

import re
from datetime import UTC, datetime, timedelta
from typing import Any

from offermatch.services.feeds.prices import named_currency, parse_price

_LONE_HOUR = re.compile(r"(?<=\d )(?=\d:)")  # WooCommerce writes 0:00:00
_NO_SALE = re.compile(r"[^1-9]*")  # shops fill in 0.00 or a dash


def apply_sale(fields: dict[str, Any], now: datetime) -> None:
    """Raises ValueError if that cannot be told, and the regular price then stands."""
    sale = fields.pop("sale_price")
    if _NO_SALE.fullmatch(str(sale)):
        return
    start, _, end = str(fields.get("sale_period", "")).partition("/")
    start, end = (str(fields.get(name, given)).strip() for name, given in (("sale_start", start), ("sale_end", end)))
    if (not start or _moment(start, timedelta()) <= now) and (not end or now <= _moment(end, timedelta(days=1))):
        if currency := (parse_price(sale)[1] or named_currency(fields.get("price"))):
            fields.setdefault("currency", currency)
        fields["price"] = sale


def _moment(text: str, whole_day: timedelta) -> datetime:
    moment = datetime.fromisoformat(_LONE_HOUR.sub("0", text))
    moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return moment if ":" in text else min(moment, datetime(9999, 1, 1, tzinfo=UTC)) + whole_day

"""A row of a shop's own table, or a record of its own schema, becomes an offer's fields."""

from contextlib import suppress
from typing import Any

import orjson

from offermatch.services.domain.offers import FieldMapping
from offermatch.services.feeds.bad_messages import BadMessage
from offermatch.services.feeds.decimals import from_parts, lacks_its_scale
from offermatch.services.feeds.envelopes import DELETED
from offermatch.services.feeds.fields import CLEANERS, is_deleted, truth_of
from offermatch.services.feeds.prices import named_currency

FIELDS = ("shop", "offer_id", "title", *CLEANERS, "updated_at", "deleted", "deleted_at", "active")
ATTRIBUTE = "attributes."
_OWN_NAMES = {name: name for name in (*FIELDS, DELETED) if name not in ("deleted_at", "active")}
_NOT_LOGGED = "__debezium_unavailable_value"  # for a long value that an update left unchanged


def offer_fields(row: dict[str, Any], mapping: FieldMapping, warnings: list[str]) -> dict[str, Any]:
    fields = {}
    for name, column in (_OWN_NAMES | mapping.columns).items():
        if (value := _value_at(row, column)) == _NOT_LOGGED:
            warnings.append(f"{name} was dropped: the database did not log it; set REPLICA IDENTITY FULL on the table")
        elif value is not None:
            fields[name] = value
    if is_deleted({DELETED: fields.get(DELETED)}, []):
        # Debezium fills in zeros for the columns that were not logged, and offer 0 may exist.
        return {name: value for name, value in fields.items() if value}
    if fields.get("deleted_at") or truth_of("active", fields, warnings) is False:
        fields["deleted"] = True
    return _with_attributes(_with_price(fields, mapping))


def _value_at(row: dict[str, Any], column: str) -> Any:
    if "." not in column or column in row:
        return row.get(column) if column else None
    value: Any = row
    for name in column.split("."):
        value = value.get(name) if isinstance(value := _opened(value), dict) else None
    return value


def _opened(value: object) -> Any:
    """Debezium sends a JSON column as text."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(orjson.JSONDecodeError):
            return orjson.loads(value)
    return value


def _with_price(fields: dict[str, Any], mapping: FieldMapping) -> dict[str, Any]:
    price = fields.get("price")
    if lacks_its_scale(price):
        remedy = "set decimal.handling.mode=double in Debezium, or decimal.format=NUMERIC in the converter"
        raise BadMessage("bad_value", f"price is a decimal in base64, and the message lacks its scale: {remedy}")
    currency = fields.get("currency") or (price.get("currency_code") if isinstance(price, dict) else None)
    fields = {name: from_parts(value) if isinstance(value, dict) else value for name, value in fields.items()}
    if price is not None and mapping.price_divisor != 1:
        try:
            fields["price"] = float(fields["price"]) / mapping.price_divisor
        except (TypeError, ValueError):
            raise BadMessage("bad_value", "price is not a plain number, which price_divisor needs") from None
    return fields | {"currency": currency or named_currency(price) or mapping.currency}


def _with_attributes(fields: dict[str, Any]) -> dict[str, Any]:
    fields |= {name: _opened(fields[name]) for name in ("attributes", "image_urls") if name in fields}
    if single := {name.removeprefix(ATTRIBUTE): value for name, value in fields.items() if name.startswith(ATTRIBUTE)}:
        others = fields.get("attributes")
        fields["attributes"] = single | (others if isinstance(others, dict) else {}) | single
    return fields

"""Decimals as Avro, Protobuf, Kafka Connect and Debezium write them: the bytes of an integer, and a scale."""

import re
from base64 import b64decode
from contextlib import suppress
from typing import Any

from offermatch.services.feeds.bad_messages import BadMessage

_LONGEST = 32  # bytes; SQL's usual limit of 38 digits takes 16
_LARGEST_SCALE = 80
_BASE64 = re.compile(r"[A-Za-f][A-Za-z0-9+/]{1,42}={0,2}")  # of a positive number
_DECIMAL_PARTS, _MONEY_PARTS = {"value", "scale", "precision"}, {"currency_code", "units", "nanos"}


def from_bytes(unscaled: bytes, scale: int) -> int | float:
    if len(unscaled) > _LONGEST or abs(scale) > _LARGEST_SCALE:
        raise BadMessage("too_large", f"a decimal has over {_LONGEST} bytes, or a scale over {_LARGEST_SCALE}")
    numerator, denominator = int.from_bytes(unscaled, signed=True) * 10 ** max(-scale, 0), 10 ** max(scale, 0)
    # A whole number may be an id or a barcode, which must keep every digit.
    if numerator % denominator == 0 and abs(numerator // denominator) < 2**63:
        return int(numerator // denominator)
    return float(numerator / denominator)


def from_base64(unscaled: Any, scale: Any) -> Any:
    """What is no such decimal comes back as it is."""
    with suppress(TypeError, ValueError):
        return from_bytes(b64decode(unscaled, validate=True), int(scale))
    return unscaled


def from_parts(parts: dict[str, Any]) -> Any:
    """Debezium's VariableScaleDecimal, Confluent's Decimal and Google's Money. Protobuf leaves out a part that is 0."""
    if "value" in parts and len(parts) > 1 and parts.keys() <= _DECIMAL_PARTS:
        return from_base64(parts["value"], parts.get("scale", 0))
    if parts.keys() <= _MONEY_PARTS and parts.keys() & {"units", "nanos"}:
        with suppress(TypeError, ValueError, OverflowError):
            return (int(parts.get("units", 0)) * 10**9 + int(parts.get("nanos", 0))) / 10**9
    return parts


def lacks_its_scale(value: object) -> bool:
    """Such text must never be read as a price: `AVg5` is 881.21, and looks like 5 of a currency AVG."""
    return isinstance(value, str) and len(value) % 4 == 0 and bool(_BASE64.fullmatch(value))

"""The optional fields of an offer. Each cleaner returns the value to keep, or raises ValueError with the cause."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from typing import Any

from offermatch.services.feeds.prices import parse_currency, parse_price

LONGEST_DESCRIPTION = 100_000
LONGEST_URL = 4_000
LONGEST_TEXT = 1_000
MOST_ATTRIBUTES = 500
MOST_IMAGES = 100
CLOCK_SKEW_SECONDS = 24 * 3600
ANSWERS = {"1": True, "true": True, "yes": True, "0": False, "false": False, "no": False}
_DIGITS = re.compile(r"[0-9]{9,19}(\.[0-9]{1,9})?")  # eight digits are a date
_LATEST_SECONDS = 10**11  # in the year 5138. As milliseconds, in 1973
_PHASH = re.compile(r"[0-9a-f]{16}")


def _text(value: object, longest: int = LONGEST_TEXT) -> str | None:
    if not isinstance(value, str):
        raise ValueError("it is not text")
    if len(value) > longest:
        raise ValueError(f"it is longer than {longest:,} characters")
    return value.strip() or None


def _text_or_number(value: object, longest: int = LONGEST_TEXT) -> str | None:
    return _text(str(value) if type(value) in (int, float) else value, longest)


def _currency(value: object) -> str | None:
    return parse_currency(_text(value) or "")


def _phash(value: object) -> str | None:
    text = _text(value)
    if text and not _PHASH.fullmatch(text.lower()):
        raise ValueError("it is not 16 hex digits")
    return text and text.lower()


def _image_urls(value: object) -> tuple[str, ...]:
    if not isinstance(value, list) or len(value) > MOST_IMAGES:
        raise ValueError(f"it is not a list of at most {MOST_IMAGES} links")
    return tuple(filter(None, (_text(link, LONGEST_URL) for link in value)))


def _attributes(value: object) -> dict[str, Any]:
    if not isinstance(value, dict) or len(value) > MOST_ATTRIBUTES:
        raise ValueError(f"it is not an object of at most {MOST_ATTRIBUTES} names")
    return value


def _attribute(name: str, value: object) -> str | None:
    if len(name) > LONGEST_TEXT:
        raise ValueError(f"its name is longer than {LONGEST_TEXT:,} characters")
    return _text_or_number(value)


def _truth(value: object) -> bool:
    answer = ANSWERS.get(str(value).strip().lower()) if isinstance(value, str | int) else None
    if answer is None:
        raise ValueError("it is not true or false")
    return answer


def _time(value: object, now: float) -> float:
    if isinstance(value, str) and (digits := _DIGITS.fullmatch(value.strip())):
        value = float(value) if digits[1] else int(value)
    elif isinstance(value, str):
        try:
            moment = datetime.fromisoformat(value.strip())
        except ValueError:
            raise ValueError("it is not an ISO 8601 time") from None
        return _not_ahead((moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp(), now)
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise ValueError("it is neither text nor a number")
    per_second = next((unit for unit in (1, 10**3, 10**6) if value < _LATEST_SECONDS * unit), 10**9)
    return _not_ahead(value / per_second, now)


def _not_ahead(seconds: float, now: float) -> float:
    if seconds > now + CLOCK_SKEW_SECONDS:
        raise ValueError("it is more than a day in the future")
    return seconds


_url = partial(_text, longest=LONGEST_URL)
CLEANERS: dict[str, Callable[[object], Any]] = {
    "description": partial(_text, longest=LONGEST_DESCRIPTION),
    "brand": _text,
    "gtin": _text_or_number,
    "mpn": _text_or_number,
    "category": _text,
    "condition": _text,
    "price": parse_price,
    "currency": _currency,
    "availability": _text,
    "url": _url,
    "image_url": _url,
    "image_urls": _image_urls,
    "image_phash": _phash,
    "attributes": _attributes,
}


def _kept(name: str, value: object, clean: Callable[[object], Any], warnings: list[str]) -> Any:
    if value is None or value == "":
        return None
    try:
        return clean(value)
    except ValueError as error:
        warnings.append(f"{name} was dropped: {error}")
        return None


def truth_of(name: str, fields: dict[str, Any], warnings: list[str]) -> bool | None:
    answer: bool | None = _kept(name, fields.get(name), _truth, warnings)
    return answer


def is_deleted(fields: dict[str, Any], warnings: list[str]) -> bool:
    """`__deleted` is Debezium's, and a row may have a column `deleted` beside it."""
    return any(name in fields and truth_of(name, fields, warnings) for name in ("deleted", "__deleted"))


def updated_at(fields: dict[str, Any], now: float, warnings: list[str]) -> float | None:
    if "updated_at" not in fields:
        return None
    moment: float | None = _kept("updated_at", fields["updated_at"], partial(_time, now=now), warnings)
    # Where a database logs only the key of a deleted row, Debezium fills in zeros. That must not make it stale.
    return None if moment == 0 and "__deleted" in fields else moment


def optional_fields(fields: dict[str, Any], warnings: list[str]) -> dict[str, Any]:
    """The sound ones, as `Offer` takes them."""
    kept = {
        name: cleaned
        for name, value in fields.items()
        if name in CLEANERS and (cleaned := _kept(name, value, CLEANERS[name], warnings))
    }
    if "price" in kept:
        kept["price"], named = kept["price"]
        if named and kept.setdefault("currency", named) != named:
            warnings.append(f"price was dropped: it is in {named}, but currency says {kept['currency']}")
            del kept["price"]
    if "attributes" in kept:
        kept["attributes"] = {
            name: text
            for name, value in kept["attributes"].items()
            if (text := _kept(f"attribute {name[:40]!r}", value, partial(_attribute, name), warnings))
        }
    return kept

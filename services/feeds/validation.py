"""Step 1: a message becomes an update, or a dead letter with its cause."""

import re
import unicodedata
from contextlib import suppress
from typing import Any

import orjson

from offermatch.schemas.events import DeadLetter, DeadLetterCause
from offermatch.services.domain.changes import Refusal
from offermatch.services.domain.offers import Message, Offer, Update, offer_key, split_key
from offermatch.services.feeds.fields import is_deleted, optional_fields, updated_at

LARGEST_MESSAGE = 1024 * 1024
DEEPEST_NESTING = 64
LONGEST_TITLE = 5_000
# In bytes. Together they fit a PostgreSQL index key, even with the shop percent-encoded.
LONGEST_SHOP = 256
LONGEST_OFFER_ID = 1_024
# A dead letter must itself fit Kafka's default of 1 MB, with the original in base64.
KEPT_BYTES = 640 * 1024
KEPT_KEY_BYTES = 16 * 1024
LONGEST_DETAIL = 8_000
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_JSON_TYPES = {dict: "an object", list: "a list", str: "text", bool: "true or false", type(None): "null"}


class BadMessage(Exception):
    def __init__(self, cause: DeadLetterCause, detail: str) -> None:
        self.cause, self.detail = cause, detail


def validate(message: Message, now: float) -> Update | Refusal:
    if message.revisit and not message.failure:
        return message.revisit
    try:
        fields = read_fields(message)
        return _update(_tombstone(message) if fields is None else fields, message.shop, now)
    except BadMessage as bad:
        return refuse(message, bad.cause, bad.detail)


def refuse(message: Message, cause: DeadLetterCause, detail: str) -> Refusal:
    value = message.value or b""
    letter = DeadLetter(
        origin=message.origin,
        cause=cause,
        detail=detail[:LONGEST_DETAIL],
        preview=value[:200].decode(errors="replace"),
        original=message.value and value[:KEPT_BYTES],
        truncated=len(value) > KEPT_BYTES,
    )
    return Refusal(message.key and message.key[:KEPT_KEY_BYTES], letter)


def read_fields(message: Message) -> dict[str, Any] | None:
    """None for a tombstone."""
    if message.failure:
        raise BadMessage("failed", message.failure)
    return None if message.value is None else _decode(message.value)


def _utf8(raw: bytes, what: str) -> str:
    try:
        return raw.decode().removeprefix("\ufeff")  # the codec that does both is several times slower
    except UnicodeDecodeError as error:
        raise BadMessage("not_utf8", f"the {what} is not UTF-8, at byte {error.start}") from None


def _decode(value: bytes) -> dict[str, Any]:
    if len(value) > LARGEST_MESSAGE:
        raise BadMessage("too_large", f"the message is larger than {LARGEST_MESSAGE:,} bytes")
    try:
        fields = orjson.loads(_utf8(value, "message"))
    except orjson.JSONDecodeError as error:
        raise BadMessage("not_json", f"the message is not JSON: {error.msg}, at character {error.pos}") from None
    if not isinstance(fields, dict):
        raise wrong_type("the message", fields, "an object")
    if value.count(b"{") + value.count(b"[") > DEEPEST_NESTING and _nests_too_deep(fields):
        raise BadMessage("too_large", f"the message nests deeper than {DEEPEST_NESTING} levels")
    return fields


def _nests_too_deep(fields: dict[str, Any]) -> bool:
    level: list[Any] = [fields]
    for _ in range(DEEPEST_NESTING):
        inside = (each for outer in level for each in (outer.values() if isinstance(outer, dict) else outer))
        level = [each for each in inside if isinstance(each, dict | list)]
    return bool(level)


def _tombstone(message: Message) -> dict[str, Any]:
    key = _utf8(message.key or b"", "key")
    if columns := _key_columns(key):
        shop, offer_id = message.shop or columns.get("shop"), columns.get("offer_id")
    else:
        shop, offer_id = (message.shop, key) if message.shop else split_key(key)
    if not shop or offer_id in (None, ""):
        raise BadMessage("missing_field", "a tombstone's key does not name an offer")
    return {"shop": shop, "offer_id": offer_id, "deleted": True}


def _key_columns(key: str) -> dict[str, Any] | None:
    """Debezium keys a row by a JSON object of its primary key's columns, which may be wrapped with its schema."""
    with suppress(orjson.JSONDecodeError):
        if isinstance(columns := orjson.loads(key), dict):
            return inner if isinstance(inner := columns.get("payload"), dict) else columns
    return None


def _update(fields: dict[str, Any], fixed_shop: str | None, now: float) -> Update:
    warnings: list[str] = []
    if fixed_shop and fields.get("shop") not in (None, "", fixed_shop):
        warnings.append(f"shop was replaced: this input belongs to {fixed_shop}")
    shop, offer_id = identify(fixed_shop or fields.get("shop"), fields.get("offer_id"))
    offer = None
    if not is_deleted(fields, warnings):
        title = required_text("title", fields.get("title"))
        if len(title) > LONGEST_TITLE:
            raise BadMessage("too_large", f"title is longer than {LONGEST_TITLE:,} characters")
        offer = Offer(shop, offer_id, unicodedata.normalize("NFC", title.strip()), **optional_fields(fields, warnings))
    return Update(offer_key(shop, offer_id), offer, updated_at(fields, now, warnings), warnings)


def identify(shop: object, offer_id: object) -> tuple[str, str]:
    if type(offer_id) is int or (type(offer_id) is float and offer_id.is_integer() and abs(offer_id) < 2**53):
        offer_id = str(int(offer_id))
    return identifier("shop", shop, LONGEST_SHOP), identifier("offer_id", offer_id, LONGEST_OFFER_ID)


def required_text(name: str, value: object) -> str:
    if value is not None and not isinstance(value, str):
        raise wrong_type(name, value, "text")
    if not value or value.isspace():
        raise BadMessage("missing_field", f"{name} is missing or empty")
    return value


def identifier(name: str, value: object, longest: int) -> str:
    if type(value) is str and len(value) <= longest and value.isascii() and value.isprintable() and value.strip():
        return value  # nearly all, and far quicker to tell
    text = required_text(name, value)
    if found := _CONTROL.search(text):
        character = "a NUL" if found[0] == "\0" else f"the control character {found[0]!r}"
        raise BadMessage("bad_value", f"{name} holds {character}")
    if len(text.encode()) > longest:
        raise BadMessage("too_large", f"{name} is longer than {longest:,} bytes")
    return text


def wrong_type(name: str, value: object, wanted: str) -> BadMessage:
    return BadMessage("wrong_type", f"{name} is {_JSON_TYPES.get(type(value), 'a number')}, not {wanted}")

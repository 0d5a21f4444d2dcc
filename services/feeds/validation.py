"""Step 1: a message becomes an update, or a dead letter with its cause."""

import re
import unicodedata
from contextlib import suppress
from typing import Any

import orjson

from offermatch.schemas.events import DeadLetter, DeadLetterCause
from offermatch.services.domain.changes import Refusal
from offermatch.services.domain.offers import FieldMapping, Message, Offer, Update, offer_key, split_key
from offermatch.services.feeds.bad_messages import BadMessage, wrong_type
from offermatch.services.feeds.envelopes import DELETED, row_in, without_schema
from offermatch.services.feeds.field_mapping import offer_fields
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
_BY_OWN_NAMES = FieldMapping()


def validate(message: Message, now: float) -> Update | Refusal:
    if message.revisit and not message.failure:
        return message.revisit
    try:
        warnings: list[str] = []
        return _update(_offer_fields(message, warnings), message.shop, now, warnings)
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
    if message.unframed and message.unframed.fault:
        raise BadMessage(*message.unframed.fault)
    if message.value is None:
        return None
    try:
        return _decode(message.unframed.content if message.unframed else message.value)
    except BadMessage as bad:
        if message.origin.topic and message.value.startswith(b"\0") and not message.unframed:
            bad.detail += ". If it is framed for a Schema Registry, set schema_registry"
        raise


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


def _offer_fields(message: Message, warnings: list[str]) -> dict[str, Any]:
    if (fields := read_fields(message)) is None:
        return _tombstone(message)
    row = row_in(fields)
    if row is fields and not (message.mapping or message.unframed or DELETED in row):
        return fields
    return offer_fields(row, message.mapping or _BY_OWN_NAMES, warnings)


def _tombstone(message: Message) -> dict[str, Any]:
    if isinstance(key := _key(message), dict):
        columns = offer_fields(key, message.mapping or _BY_OWN_NAMES, [])
        shop, offer_id = message.shop or columns.get("shop"), columns.get("offer_id")
    else:
        shop, offer_id = (message.shop, key) if message.shop else split_key(str(key))
    if not shop or offer_id in (None, ""):
        raise BadMessage("missing_field", "a tombstone's key does not name an offer")
    return {"shop": shop, "offer_id": offer_id, "deleted": True}


def _key(message: Message) -> Any:
    """Debezium keys a row by an object of its primary key's columns. Any other plain key is taken as it is spelled."""
    text = _utf8(message.unframed.content if message.unframed else message.key or b"", "key")
    with suppress(orjson.JSONDecodeError):
        if isinstance(key := orjson.loads(text), dict):
            return text if _nests_too_deep(key) else without_schema(key)
        if message.unframed:
            return key
    return text


def _update(fields: dict[str, Any], fixed_shop: str | None, now: float, warnings: list[str]) -> Update:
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

"""What the input asks for, worked out from docs/messages.md alone."""

import json
import time
import unicodedata
from collections import defaultdict
from datetime import UTC, datetime

from chaos.evidence import named, split

LONGEST = {"shop": 256, "offer_id": 1_024, "title": 5_000, "reviewer": 256}


def _object(value):
    try:
        fields = json.loads(value.decode("utf-8-sig"))
    except (AttributeError, ValueError, RecursionError):
        return {}
    return fields if isinstance(fields, dict) else {}


def _has(fields, *names):
    texts = {name: str(fields[name]) if name == "offer_id" and name in fields else fields.get(name) for name in names}
    return all(isinstance(text, str) and text.strip() and len(text) <= LONGEST[name] for name, text in texts.items())


def as_offer(record):
    """Its fields; None if it is no offer. Only plain faults are known: a subtler dead letter is reported."""
    _, _, shop = record.topic.partition(".")
    if record.value is None:
        key = (record.key or b"").decode(errors="replace")
        fields = dict(zip(("shop", "offer_id"), (shop, key) if shop else split(key), strict=True), deleted=True)
    else:
        fields = _object(record.value) | ({"shop": shop} if shop else {})
    return fields if _has(fields, "shop", "offer_id") and (fields.get("deleted") or _has(fields, "title")) else None


def as_verdict(record):
    """Its two offers and its answer; None if it is no verdict."""
    fields = _object(record.value)
    sides = [fields.get("left"), fields.get("right")]
    if not all(isinstance(side, dict) and _has(side, "shop", "offer_id") for side in sides):
        return None
    pair, same = frozenset(map(named, sides)), fields.get("same", "missing")
    return (pair, same) if len(pair) == 2 and isinstance(same, bool | None) and _has(fields, "reviewer") else None


def versions(inputs):
    """Of each offer: every version that is not stale, in order."""
    kept, latest = defaultdict(list), {}
    for record in inputs:
        if record.topic != "verdicts" and (fields := as_offer(record)):
            key, moment = named(fields), _moment(fields.get("updated_at"))
            if moment is not None:
                if moment < latest.get(key, moment):
                    continue
                latest[key] = moment
            kept[key].append(fields)
    return kept


def _moment(given):
    if isinstance(given, str):
        moment = datetime.fromisoformat(given)
        given = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return given if given is not None and given <= time.time() + 24 * 3600 else None


def shown(fields, with_price=True):
    """What a message and its decision have in common. None for a deletion."""
    if fields.get("deleted") or fields.get("outcome") == "removed":
        return None
    texts = [unicodedata.normalize("NFC", fields.get(name) or "").strip() for name in ("title", "url", "availability")]
    return (*texts, (fields.get("price") or None) if with_price else None)

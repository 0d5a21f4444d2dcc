"""What an offer's row keeps of its decisions. It rides on the row's own upsert, so it costs no read and no index."""

from collections.abc import Iterable

import msgspec
from msgspec import UNSET

from offermatch.schemas.events import Decision, Outcome, Reason, to_json
from offermatch.services.domain.offers import offer_key
from offermatch.services.domain.packing import pack

LONGEST_HISTORY = 800  # characters, or about 10 decisions

COLUMNS = ("history", "reasons", "probability")
NO_TRACE = (None, None, None)
# In both databases' words. A removed offer loses them all.
ASSIGNMENTS = {
    "history": "CASE WHEN excluded.offer IS NOT NULL THEN "
    f"substr(coalesce(excluded.history, '') || coalesce(offers.history, ''), 1, {LONGEST_HISTORY}) END",
    "reasons": "CASE WHEN excluded.offer IS NOT NULL THEN coalesce(excluded.reasons, offers.reasons) END",
    "probability": "CASE WHEN excluded.offer IS NULL THEN NULL "
    "WHEN excluded.reasons IS NULL THEN offers.probability ELSE excluded.probability END",
}


class Happening(msgspec.Struct):
    at: str  # ISO 8601 in UTC, to the second
    outcome: Outcome
    price: float | None
    currency: str | None
    previous_product_id: str | None


class Grounds(msgspec.Struct):
    """Of the latest decision that gave any."""

    at: str
    probability: float | None
    reasons: list[Reason]


_happening = msgspec.json.Decoder(tuple[str, Outcome, float | None, str | None, str | None]).decode
_grounds = msgspec.msgpack.Decoder(tuple[str, float | None, list[tuple[str, str]]]).decode
_probability = msgspec.msgpack.Decoder(tuple[msgspec.Raw, float | None, msgspec.Raw]).decode


def traces(decisions: Iterable[Decision]) -> dict[str, tuple[str, bytes | None, float | None]]:
    """The values of `COLUMNS`, by offer key."""
    found: dict[str, tuple[str, bytes | None, float | None]] = {}
    for each in decisions:
        key, at = offer_key(each.shop, each.offer_id), each.decided_at[:19]
        earlier, grounds, probability = found.get(key, ("", None, None))
        if each.reasons:
            probability = None if each.probability is UNSET else each.probability
            grounds = pack((at, probability, [(reason.code, reason.text) for reason in each.reasons]))
        line = to_json((at, each.outcome, each.price, each.currency, each.previous_product_id)).decode()
        found[key] = (f"{line}\n{earlier[:LONGEST_HISTORY]}", grounds, probability)
    return found


def read_history(lines: str | None) -> list[Happening]:
    """Latest first. What follows the last line break was cut short."""
    return [Happening(*_happening(line)) for line in (lines or "").split("\n")[:-1]]


def read_grounds(packed: bytes | None) -> Grounds | None:
    if not packed:
        return None
    at, probability, reasons = _grounds(packed)
    return Grounds(at, probability, [Reason(*each) for each in reasons])


def read_probability(packed: bytes | None) -> float | None:
    return _probability(packed)[1] if packed else None

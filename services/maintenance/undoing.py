"""`offermatch shop undo`: a shop's offers go back to how they stood at a time."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import partial

from offermatch.schemas.events import Origin
from offermatch.services.bisecting import Bisector
from offermatch.services.catalog.bulk import WholeCatalog
from offermatch.services.catalog.past_offers import MOST_DAYS, as_they_stood, changed_keys
from offermatch.services.domain.batches import batched
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import Message, Offer, Update
from offermatch.services.domain.read_limit import in_parts
from offermatch.services.maintenance.opening import shorten_tail
from offermatch.services.matcher import Matcher

AT_ONCE = 256
_LONGEST_SHOWN = 60


def undoings(catalog: WholeCatalog, shop: str, since: float, until: float | None = None) -> Iterator[list[Update]]:
    """In batches, each read only when it is asked for. An offer that has changed from `until` on is left alone."""
    if since < (known_from := catalog.state().history_from):
        raise OffermatchError(
            f"Changes can be undone only from {_iso(math.ceil(known_from))} on",
            "Give a later --since, or run `shop remove` and send a good feed. "
            f"The catalog keeps {MOST_DAYS} days of changes, or price_history_days if that is fewer.",
        )
    keys = changed_keys(catalog, shop, since) - (set() if until is None else changed_keys(catalog, shop, until))
    parts = (in_parts(partial(_updates, catalog, since), some) for some in batched(sorted(keys), AT_ONCE))
    return (updates for each in parts for updates in each if updates)


def _updates(catalog: WholeCatalog, since: float, keys: Sequence[str]) -> list[Update]:
    now = dict.fromkeys(keys) | {key: each.offer for key, each in catalog.last_seen(keys).items()}
    note = f"an operator undid its shop's changes since {_iso(since)}"
    stood = as_they_stood(catalog, now, since)
    return [Update(key, stood[key], None, [note], undoes=now[key]) for key in keys if stood[key] != now[key]]


def undo(
    matcher: Matcher, batches: Iterable[list[Update]], progress: Callable[[str], None] = lambda _: None
) -> Counter[str]:
    """Returns how many offers came to each end."""
    bisector, ends = Bisector(matcher), Counter[str]()
    for updates in batches:
        shorten_tail(matcher)
        messages = [Message(None, Origin(), key=each.key.encode(), revisit=each) for each in updates]
        ends += bisector.settle(bisector.prepare(messages))
        progress(f"{ends.total():,} offers undone")
    return ends


def described(update: Update) -> tuple[str, str]:
    """What kind of step it is, and its details."""
    now, then = update.undoes or None, update.offer
    if not (now and then):
        return "restore" if then else "remove", "".join(each.title for each in (now, then) if each)
    fields = ((name, getattr(now, name), getattr(then, name)) for name in Offer.__struct_fields__)
    return "change", "; ".join(f"{name} {_shown(a)} -> {_shown(b)}" for name, a, b in fields if a != b)


def _shown(value: object) -> str:
    return repr(value)[:_LONGEST_SHOWN] if value else "none"


def _iso(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")

"""`offermatch shop`: stop, undo or replay one shop's offers."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

from msgspec.structs import asdict

from offermatch.schemas.events import Reason
from offermatch.services.bisecting import Bisector
from offermatch.services.catalog.bulk import WholeCatalog
from offermatch.services.catalog.selecting import Selection, letters_of, selected, shop_states
from offermatch.services.domain.batches import batched, message_bytes
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import LastSeen
from offermatch.services.domain.read_limit import in_parts
from offermatch.services.feeds.bad_messages import BadMessage
from offermatch.services.feeds.validation import LONGEST_SHOP, identifier
from offermatch.services.ingest.holding import Replayed
from offermatch.services.maintenance.editing import Edit, edited
from offermatch.services.maintenance.opening import shorten_tail
from offermatch.services.matcher import Matcher

AT_ONCE = 256
SHOP_REMOVED = Reason("shop_removed", "an operator removed its shop's offers")


def checked_shop(shop: str) -> str:
    try:
        return identifier("the shop", shop, LONGEST_SHOP)
    except (BadMessage, UnicodeError) as bad:
        detail = bad.detail if isinstance(bad, BadMessage) else "it is not UTF-8"
        raise OffermatchError(f"No message can name this shop: {detail}", "Spell it as its offers do.") from None


def has_offers(catalog: WholeCatalog, shop: str) -> bool:
    return next(selected(catalog, Selection((shop,))), None) is not None


def is_blocked(catalog: WholeCatalog, shop: str) -> bool:
    return shop in catalog.holds(()).blocked


def count_letters(catalog: WholeCatalog, shop: str) -> int:
    return sum(each.letters for each in shop_states(catalog) if each.shop == shop)


def set_blocked(catalog: WholeCatalog, shop: str, blocked: bool) -> bool:
    """Once it returns, it holds for batches in flight too. Returns whether that is a change."""

    def work(edit: Edit) -> bool:
        if is_change := is_blocked(catalog, shop) != blocked:
            edit.changes.blocks[shop] = blocked
            edit.commit()
        return is_change

    return edited(catalog, work)


def remove_offers(catalog: WholeCatalog, shop: str, progress: Callable[[str], None] = lambda _: None) -> int:
    """As if the shop had deleted each. It needs no model."""

    def work(keys: Sequence[str], edit: Edit) -> int:
        edit.unit.recall_offers(keys)
        live = [edit.unit.offers[key] for key in keys if key in edit.unit.offers]
        for stored in live:
            edit.unit.take_out(stored)
            # With no time, or its last good feed would be stale.
            edit.changes.seen[stored.key] = LastSeen(None, None, stored.offer)
            decision = edit.announce(stored, "removed")
            decision.product_id, decision.previous_product_id = None, stored.product_id
            decision.reasons = [SHOP_REMOVED]
        edit.commit(keys)
        return len(live)

    count = 0
    for keys in batched((key for key, _ in selected(catalog, Selection((shop,)))), AT_ONCE):
        count += sum(in_parts(lambda some: edited(catalog, partial(work, some)), keys))
        progress(f"{count:,} offers removed")
    return count


def replay_letters(
    catalog: WholeCatalog,
    matcher: Matcher,
    shop: str,
    since: float | None = None,
    until: float | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> Counter[str]:
    """Each letter is released by the commit that applies it. Returns how many came to each end."""
    if is_blocked(catalog, shop):
        raise OffermatchError(f"The shop {shop} is still blocked", "Run `offermatch shop unblock` first.")
    bisector, ends = Bisector(matcher), Counter[str]()
    letters = (held for _, held in letters_of(catalog, shop, since, until))
    messages = (Replayed(**asdict(held.message), held_at=held.held_at) for held in letters if held.message)
    for batch in batched(messages, AT_ONCE, message_bytes):
        shorten_tail(matcher)
        ends += bisector.settle(bisector.prepare(batch))
        progress(f"{ends.total():,} letters replayed")
    return ends


def discard_letters(catalog: WholeCatalog, shop: str, since: float | None = None, until: float | None = None) -> int:
    def work(keys: Sequence[str], edit: Edit) -> None:
        edit.changes.held = dict.fromkeys(keys)
        edit.commit(keys)

    count = 0
    for keys in batched((key for key, _ in letters_of(catalog, shop, since, until)), AT_ONCE):
        edited(catalog, partial(work, keys))
        count += len(keys)
    return count

"""Step 2: which messages need any work."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec import UNSET

from offermatch.services.domain.changes import Held, Holds, ReceivedVerdict, Refusal
from offermatch.services.domain.offers import LastSeen, Message, Offer, Update
from offermatch.services.domain.positions import Position, was_read
from offermatch.services.ingest.holding import Holder, is_older

Checked = Update | ReceivedVerdict | Refusal

_NEVER = LastSeen(None, None)


@dataclass
class Work:
    """What a batch asks of the catalog as it stood at `revision`. Numbers are places in the batch."""

    revision: int
    updates: dict[int, Update] = field(default_factory=dict)  # those that change an offer
    to_match: dict[int, Offer] = field(default_factory=dict)  # those of them that change what is sold
    rulings: dict[int, ReceivedVerdict] = field(default_factory=dict)
    keys: set[str] = field(default_factory=set)  # of every offer that was looked up
    refusals: list[Refusal] = field(default_factory=list)
    seen: dict[str, LastSeen] = field(default_factory=dict)
    positions: dict[str, Position] = field(default_factory=dict)
    held: dict[str, Held | None] = field(default_factory=dict)
    skipped: Counter[str] = field(default_factory=Counter)  # repeats and stale versions


def detect_changes(
    batch: Sequence[tuple[Message, Checked]],
    revision: int,
    positions: dict[str, Position],
    last_seen: dict[str, LastSeen],
    holds: Holds | None = None,
) -> Work:
    """Each update is judged against the ones before it, so A, B, A holds no repeat."""
    work = Work(revision)
    holder = Holder(holds or Holds((), {}), work.held)
    read_up_to = {source: (position.offset, position.epoch) for source, position in positions.items()}
    last_read: dict[str, Message] = {}
    for at, (message, checked) in enumerate(batch):
        if message.source:
            if was_read(message, *read_up_to.get(message.source, (0, None))):
                work.skipped["repeat"] += 1
                continue
            read_up_to[message.source], last_read[message.source] = (message.offset + 1, message.epoch), message
        if isinstance(checked, Refusal):
            work.refusals.append(checked)
            if message.failure:
                holder.hold_failed(message)
        elif isinstance(checked, ReceivedVerdict):
            work.rulings[at] = checked
        else:
            work.keys.add(checked.key)
            last = work.seen.get(checked.key) or last_seen.get(checked.key, _NEVER)
            from_within = checked.again or checked.undoes is not UNSET
            unhindered = from_within or not (holds or work.held or type(message) is not Message)
            if unhindered or _gets_past(holder, work, message, checked, last):
                _sort_update(work, at, checked, last)
    work.positions = {source: Position.after(message) for source, message in last_read.items()}
    return work


def _gets_past(holder: Holder, work: Work, message: Message, update: Update, last: LastSeen) -> bool:
    if holder.is_outdated(message, update):
        work.skipped["stale"] += 1
    elif refusal := holder.refusal(message, update):
        work.refusals.append(refusal)
    else:
        holder.release(message, update, stale=is_older(update.updated_at, last.updated_at))
        return True
    return False


def _sort_update(work: Work, at: int, update: Update, last: LastSeen) -> None:
    if update.again:
        if update.offer and update.offer == last.offer:
            work.updates[at], work.to_match[at] = update, update.offer
        return
    time = last.updated_at if update.updated_at is None else update.updated_at
    is_stale = time is not None and last.updated_at is not None and time < last.updated_at
    if update.undoes is not UNSET:
        is_stale, time = update.undoes != last.offer, None  # with no time, or the shop's good feed would be stale
    if is_stale:
        work.skipped["stale"] += 1
        return
    if update.offer == last.offer:
        work.skipped["repeat"] += 1
        if time == last.updated_at:
            return
    else:
        work.updates[at] = update
        if update.offer and (last.offer is None or update.offer.item() != last.offer.item()):
            work.to_match[at] = update.offer
    work.seen[update.key] = LastSeen(update.offer, time, last.before if update.key in work.seen else last.offer)

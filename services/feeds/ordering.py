"""Where verdicts stand among a run's offers. A verdict needs both its offers live, as the person saw them."""

import time
from collections.abc import Collection, Iterable, Iterator
from itertools import count

from offermatch.services.domain.changes import ReceivedVerdict
from offermatch.services.domain.offers import Message, Update
from offermatch.services.feeds.validation import validate
from offermatch.services.feeds.verdicts import read_verdict

VERDICT_OFFSETS = 1 << 48  # they follow every offer
_DELETION_OFFSETS = 2 * VERDICT_OFFSETS


def keys_of(verdict: Message) -> set[str]:
    received = read_verdict(verdict)
    return {received.left, received.right} if isinstance(received, ReceivedVerdict) else set()


def before_deletions(
    offers: Iterable[Message], verdicts: Iterable[Message], judged: Collection[str]
) -> Iterator[Message]:
    """The offers, the verdicts, and last the deletions of the `judged` offers.

    Each offer's own messages keep their order. Offsets depend on the files alone, so a stopped run carries on.
    """
    held: dict[str, list[Message]] = {}
    yield from _numbered(_holding_deletions(offers, judged, held), 0) if judged else offers
    yield from verdicts
    yield from _numbered((each for deletions in held.values() for each in deletions), _DELETION_OFFSETS)


def _holding_deletions(
    offers: Iterable[Message], judged: Collection[str], held: dict[str, list[Message]]
) -> Iterator[Message]:
    now = time.time()
    for message in offers:
        if isinstance(update := validate(message, now), Update) and update.key in judged:
            if not update.offer:
                held.setdefault(update.key, []).append(message)
                continue
            yield from held.pop(update.key, ())
        yield message


def _numbered(messages: Iterable[Message], start: int) -> Iterator[Message]:
    for message, offset in zip(messages, count(start)):
        message.offset = offset
        yield message

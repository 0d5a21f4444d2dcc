"""Batches of a file, kept moving on two cores: later ones are understood and searched while one settles.

Only work that leaves Python for long stretches goes to the other threads. SQLite's driver gives up the
interpreter at every row, and would wait its turn after each.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass

from offermatch.services.bisecting import Batch, Bisector, Part
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import Message
from offermatch.services.domain.ports import Source
from offermatch.services.matcher import Prepared
from offermatch.services.runtime.second_core import WORTH_SENDING

FIRST_BATCH, LARGEST_BATCH = 256, 4_096
MOST_BYTES = 8 * 1024 * 1024
GROWTH = 6  # a batch is about this part of what came before it
IN_FLIGHT = 3


def growing_batches(source: Source, size: int | None) -> Iterator[list[Message]]:
    """A small first batch gets all stages working soon, and a large one writes each page once for many offers.

    Sizes depend on the place in the input alone, so that a run which carries on cuts it in the same places.
    """
    count, batch, held = 0, list[Message](), 0
    try:
        while messages := source.read(size or FIRST_BATCH, 0):
            batch, held = batch + messages, held + sum(len(each.value or b"") for each in messages)
            if size or held >= MOST_BYTES or len(batch) >= min(count // GROWTH, LARGEST_BATCH):
                yield batch
                count, batch, held = count + len(batch), [], 0
    except OffermatchError:
        yield from filter(None, [batch])  # what came before an error is still matched
        raise
    yield from filter(None, [batch])


@dataclass
class _Moving:
    messages: Sequence[Message]
    prepared: Prepared | None  # None after a failure, which settling meets again when it is this batch's turn
    work: Future[None] | None = None


def settled_batches(
    bisector: Bisector, batches: Iterator[list[Message]], follow: Callable[[], None]
) -> Iterator[Batch]:
    """`follow` runs before the first and after each, never during a search: every run finds the same candidates."""
    matcher, moving, unreadable = bisector.matcher, deque[_Moving](), None

    def search(prepared: Prepared, understood: Future[None]) -> None:
        understood.result()
        matcher.search_ahead(prepared)

    follow()
    with ThreadPoolExecutor(1, "understand") as understanding, ThreadPoolExecutor(1, "search") as searching:
        while True:
            # Repeats and prices gain nothing from going ahead, and would be sorted out twice.
            while not moving or (len(moving) < IN_FLIGHT and moving[-1].work):
                try:
                    messages = next(batches, None)
                except OffermatchError as error:
                    messages, unreadable = None, error
                if not messages:
                    break
                moving.append(newest := _Moving(messages, None))
                with suppress(Exception):
                    newest.prepared = matcher.sort_out(messages)
                if newest.prepared and len(newest.prepared.work.to_match) >= WORTH_SENDING:
                    newest.work = understanding.submit(matcher.understand, newest.prepared)
            if not moving:
                break
            first, second = moving.popleft(), moving[0] if moving else None
            if second and second.prepared and second.work:
                second.work = searching.submit(search, second.prepared, second.work)
            wait(filter(None, [first.work]))
            bisector.settle(batch := Batch(first.messages, [Part(first.messages, first.prepared)]))
            wait(filter(None, [second and second.work]))
            follow()
            yield batch
    if unreadable:
        raise unreadable

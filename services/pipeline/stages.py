"""Batches of a file, kept moving on two cores: later ones are understood and ranked while one settles.

Only work that leaves Python for long stretches goes to the other thread. SQLite's driver gives up the
interpreter at every row, and would wait its turn after each.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass

from offermatch.services.bisecting import Batch, Bisector, Part
from offermatch.services.candidates.finder import search
from offermatch.services.deciding.ranking import Ranking
from offermatch.services.domain.batches import BATCH_BYTES, message_bytes
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import Message
from offermatch.services.domain.ports import Source
from offermatch.services.domain.read_limit import limited_reading
from offermatch.services.matcher import Prepared
from offermatch.services.pipeline.ranking_ahead import RankedAhead, rank_request_for
from offermatch.services.pipeline.worker_process import WORTH_SENDING, WorkerProcess

FIRST_BATCH, USUAL_BATCH, LARGEST_BATCH = 256, 768, 4_096
BATCHES_AHEAD = 2
GROWTH = 10  # past the usual size, a batch is this part of what came before it


def growing_batches(source: Source, size: int | None) -> Iterator[list[Message]]:
    """A small first batch gets all stages working soon, and a large one writes each page once for many offers.

    Sizes depend on the place in the input alone, so that a run which carries on cuts it in the same places.
    """
    count, batch, held = 0, list[Message](), 0
    try:
        while messages := source.read(size or FIRST_BATCH, 0):
            batch, held = batch + messages, held + sum(map(message_bytes, messages))
            if (
                size
                or held >= BATCH_BYTES
                or len(batch) >= min(max(count // GROWTH, USUAL_BATCH), count, LARGEST_BATCH)
            ):
                yield batch
                count, batch, held = count + len(batch), [], 0
    except OffermatchError:
        yield from filter(None, [batch])  # what came before an error is still matched
        raise
    yield from filter(None, [batch])


@dataclass
class _Moving:
    messages: Sequence[Message]
    prepared: Prepared | None = None  # None after a failure, which settling meets again in this batch's turn
    understood: Future[None] | None = None


class Pipeline:
    def __init__(self, bisector: Bisector, second: WorkerProcess, batches: Iterator[list[Message]]) -> None:
        self._bisector, self._matcher, self._second, self._batches = bisector, bisector.matcher, second, batches
        self._ahead = ThreadPoolExecutor(1, "ahead")
        self._moving = deque[_Moving]()
        self._unreadable: OffermatchError | None = None

    def settled(self, follow: Callable[[], None]) -> Iterator[Batch]:
        """`follow` runs before the first and after each, never during a search, so that every run finds the same."""
        follow()
        with self._ahead:
            self._load()
            while self._moving:
                yield self._settle(self._moving.popleft(), follow)
                self._load()
        if self._unreadable:
            raise self._unreadable

    def _load(self) -> None:
        """Repeats and prices gain nothing from going ahead, and would be sorted out twice."""
        moving = self._moving
        while not moving or (len(moving) < BATCHES_AHEAD and moving[-1].understood):
            try:
                moving.append(newest := _Moving(next(self._batches)))
            except StopIteration:
                return
            except OffermatchError as error:
                self._unreadable = error
                return
            with suppress(Exception), limited_reading(len(newest.messages)):
                newest.prepared = self._matcher.detect_changes(newest.messages)
            if newest.prepared and len(newest.prepared.work.to_match) >= WORTH_SENDING:
                newest.understood = self._ahead.submit(self._understand, newest.prepared)

    def _understand(self, prepared: Prepared) -> None:
        with limited_reading(len(prepared.batch)):
            self._matcher.understand(prepared)

    def _settle(self, first: _Moving, follow: Callable[[], None]) -> Batch:
        batch = Batch(first.messages, [Part(first.messages, first.prepared)])
        wait(filter(None, [first.understood]))
        following = self._moving[0] if self._moving else None
        if not (first.prepared and following and following.prepared and following.understood):
            self._bisector.settle(batch)
            follow()
            return batch
        if self._second.setup.catalog and not first.prepared.ranking:  # the next batch is scored with this one's counts
            with suppress(Exception), limited_reading(len(first.messages)):
                self._matcher.rank_early(first.prepared)
        has_read = threading.Event()
        looking = self._ahead.submit(self._look_ahead, following.prepared, first.prepared.ranking, has_read.set)
        looking.add_done_callback(lambda _: has_read.set())
        first.prepared.before_commit = has_read.wait
        self._load()
        self._bisector.settle(batch)
        has_read.wait()
        follow()
        if not looking.exception() and (ahead := looking.result()) and (changes := first.prepared.committed):
            with self._matcher.step("find"):
                following.prepared.ranking = ahead.ranking(
                    self._matcher.catalog, changes, self._matcher.statistics.current()
                )
        return batch

    def _look_ahead(
        self, prepared: Prepared, earlier: Ranking | None, has_read: Callable[[], None]
    ) -> RankedAhead | None:
        matcher, profiles = self._matcher, list(prepared.profiles.values())
        if not (self._second.setup.catalog and profiles and earlier):
            matcher.search_ahead(prepared)
            return None
        with matcher.step("find"):
            searched = search(profiles, matcher.catalog, matcher.index, earlier.profiles)
        with matcher.step("score", len(profiles)):
            report = self._second.rank_ahead(rank_request_for(searched, earlier.increments), has_read)
        return RankedAhead(searched, report) if report else None

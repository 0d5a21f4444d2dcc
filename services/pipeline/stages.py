"""Batches in a pipeline: while one is decided, the next is scored, a third is searched for, and a fourth is extracted.

Each stage reads the catalog and the index as they stand after a known batch, so results do not depend on timing.
Only work that leaves Python for long stretches goes to the other thread. SQLite's driver gives up the interpreter at
every row, and would wait its turn after each.
"""

import logging
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass

from offermatch.services.bisecting import Batch, Part
from offermatch.services.candidates.finder import Searched, search
from offermatch.services.deciding.ranking import Ranking
from offermatch.services.domain.offers import Message, Profile
from offermatch.services.domain.read_limit import limited_reading
from offermatch.services.matcher import Matcher, Prepared
from offermatch.services.pipeline.pool import WORTH_SENDING, WorkerPool
from offermatch.services.pipeline.scoring_ahead import ScoredAhead

BATCHES_AHEAD = 3

log = logging.getLogger("offermatch.stages")


@dataclass
class _Moving:
    messages: Sequence[Message]
    prepared: Prepared | None = None
    understood: Future[None] | None = None  # None if it has too few new offers to gain from going ahead
    searched: Searched | None = None

    def profiles(self) -> list[Profile]:
        wait(filter(None, [self.understood]))
        return list(self.prepared.profiles.values()) if self.prepared else []


@contextmanager
def _ahead_of_turn(moving: _Moving) -> Iterator[None]:
    """What fails here is done again in the batch's turn, where the error is dealt with."""
    try:
        with limited_reading(len(moving.messages)):
            yield
    except Exception:
        log.debug("a batch could not go ahead", exc_info=True)


class Pipeline:
    def __init__(self, matcher: Matcher, pool: WorkerPool, batches: Iterator[list[Message]]) -> None:
        self._matcher, self._pool, self._batches = matcher, pool, batches
        self._thread = ThreadPoolExecutor(1, "ahead")
        self._moving = deque[_Moving]()
        self._unreadable: Exception | None = None

    def settled(self, settle: Callable[[Batch], object], follow: Callable[[], object]) -> Iterator[Batch]:
        try:
            self._load()
            while self._moving:
                yield self._advance(self._moving.popleft(), settle, follow)
                self._load()
        finally:
            self._thread.shutdown(cancel_futures=True)
        if self._unreadable:
            raise self._unreadable

    def _advance(self, first: _Moving, settle: Callable[[Batch], object], follow: Callable[[], object]) -> Batch:
        second, third, *_ = [each if each.understood else None for each in self._moving] + [None, None]
        scored = searching = None
        first.profiles()
        if second and self._matcher.encode.pictures:  # look-alikes are found only among what is committed
            searching = self._thread.submit(self._search, second, list)
        elif second:
            scored = self._score_ahead(first, second)
            searching = self._thread.submit(self._search, third, second.profiles) if third else None
        if second:
            self._load()
        settle(batch := Batch(first.messages, [Part(first.messages, first.prepared)]))
        wait(filter(None, [searching]))  # the index must not change under it
        follow()
        if scored and second and second.prepared and first.prepared and first.prepared.committed:
            with _ahead_of_turn(second):
                second.prepared.ranking = scored.ranking(self._matcher, first.prepared.committed)
        return batch

    def _load(self) -> None:
        """Repeats and prices gain nothing from going ahead, and their changes would be detected twice."""
        moving = self._moving
        while not self._unreadable and (not moving or (len(moving) < BATCHES_AHEAD and moving[-1].understood)):
            try:
                moving.append(newest := _Moving(next(self._batches)))
            except StopIteration:
                return
            except Exception as error:  # what came before it is still matched
                self._unreadable = error
                return
            with _ahead_of_turn(newest):
                newest.prepared = self._matcher.detect_changes(newest.messages)
            if newest.prepared and len(newest.prepared.work.to_match) >= WORTH_SENDING:
                newest.understood = self._thread.submit(self._understand, newest, newest.prepared)

    def _understand(self, moving: _Moving, prepared: Prepared) -> None:
        with _ahead_of_turn(moving):
            self._matcher.understand(prepared)

    def _search(self, moving: _Moving, before: Callable[[], Sequence[Profile]]) -> None:
        matcher, earlier = self._matcher, before()
        if (profiles := moving.profiles()) and moving.prepared:
            with _ahead_of_turn(moving), matcher.step("find"):
                moving.searched = moving.prepared.searched = search(profiles, matcher.catalog, matcher.index, earlier)

    def _score_ahead(self, first: _Moving, second: _Moving) -> ScoredAhead | None:
        with _ahead_of_turn(second):
            if earlier := self._ranking(first):
                if not second.searched or second.searched.earlier != earlier.profiles:
                    self._search(second, lambda: earlier.profiles)
                if second.searched and second.searched.earlier == earlier.profiles:
                    return ScoredAhead.start(self._matcher, self._pool, second.searched, earlier)
        return None

    def _ranking(self, moving: _Moving) -> Ranking | None:
        with _ahead_of_turn(moving):
            return self._matcher.ranking_in_turn(moving.prepared) if moving.prepared else None
        return None

"""Messages in, committed batches out: for files, the Python API and `serve`."""

import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from offermatch.schemas.events import DeadLetter, Decision
from offermatch.services.bisecting import Batch, Bisector
from offermatch.services.domain.batches import message_bytes, one_batch
from offermatch.services.domain.offers import Message
from offermatch.services.feeds.files import explain
from offermatch.services.matcher import Matcher, Prepared
from offermatch.services.pipeline.pool import WorkerPool
from offermatch.services.pipeline.stages import Pipeline
from offermatch.services.runtime.settings import Settings

FIRST_BATCH, USUAL_BATCH, LARGEST_BATCH = 256, 768, 4_096
GROWTH = 10  # past the usual size, a batch is this part of what came before it


@dataclass
class Results:
    """Of one call, in order. A repeat or a stale version gives neither."""

    decisions: list[Decision] = field(default_factory=list)
    dead_letters: list[DeadLetter] = field(default_factory=list)


class Driver:
    """With no pool, any thread may call it. Callers take turns by the batch, so a long feed holds no verdict up."""

    def __init__(self, matcher: Matcher, settings: Settings, pool: WorkerPool | None = None) -> None:
        self._bisector, self._pool = Bisector(matcher, lambda prepared: explain(prepared.batch)), pool
        self._batch_size = None if pool and "batch_size" not in settings.model_fields_set else settings.batch_size
        self._turn = threading.Lock()

    def apply(self, messages: Iterable[Message], follow: Callable[[], object]) -> Results:
        results = Results()
        for batch in self.settled(messages, follow):
            for part in batch.settled:
                results.decisions += part.decisions
                results.dead_letters += (letter for _, letter in part.refusals)
        return results

    def settled(self, messages: Iterable[Message], follow: Callable[[], object]) -> Iterator[Batch]:
        """`follow` runs after each batch's commit."""
        batches = growing_batches(messages, self._batch_size)
        if self._pool:
            yield from Pipeline(self._bisector.matcher, self._pool, batches).settled(self._settle, follow)
            return
        for batch in map(self._bisector.prepare, batches):
            self._settle(batch)
            follow()
            yield batch

    def settle_whole(self, prepared: Prepared) -> None:
        """One commit or none: a batch that fails is not halved."""
        with self._turn:
            self._bisector.matcher.settle(prepared)

    def _settle(self, batch: Batch) -> None:
        with self._turn:
            self._bisector.settle(batch)


def growing_batches(messages: Iterable[Message], size: int | None) -> Iterator[list[Message]]:
    """A small first batch gets all stages working soon, and a large one writes each page once for many offers.

    Sizes depend on the place in the input alone, so that a run which carries on cuts it in the same places.
    """
    count, rest = 0, iter(messages)
    while True:
        wanted, batch = min(max(count // GROWTH, USUAL_BATCH), max(count, 1), LARGEST_BATCH), list[Message]()
        try:
            batch.extend(one_batch(rest, size or -(-wanted // FIRST_BATCH) * FIRST_BATCH, message_bytes))
        except Exception:
            yield from filter(None, [batch])  # what came before an error is still matched
            raise
        if not batch:
            return
        count += len(batch)
        yield batch

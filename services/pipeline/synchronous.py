"""Messages that a caller hands over and waits for, as the Python API and `serve` do."""

import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from offermatch.schemas.events import DeadLetter, Decision
from offermatch.services.bisecting import Bisector, Settled
from offermatch.services.domain.batches import batched, message_bytes
from offermatch.services.domain.offers import Message
from offermatch.services.feeds.files import explain
from offermatch.services.matcher import Matcher


@dataclass
class Results:
    """Of one call, in order. A repeat or a stale version gives neither."""

    decisions: list[Decision] = field(default_factory=list)
    dead_letters: list[DeadLetter] = field(default_factory=list)


class SynchronousDriver:
    """Any thread may call it. Callers take turns by the batch, so a long feed holds no verdict up."""

    def __init__(self, matcher: Matcher, batch_size: int) -> None:
        self._bisector, self._batch_size = Bisector(matcher, lambda prepared: explain(prepared.batch)), batch_size
        self._turn = threading.Lock()

    def apply(self, messages: Iterable[Message], follow: Callable[[], object]) -> Results:
        results = Results()
        for part in self.settled(messages, follow):
            results.decisions += part.decisions
            results.dead_letters += (letter for _, letter in part.refusals)
        return results

    def settled(self, messages: Iterable[Message], follow: Callable[[], object]) -> Iterator[Settled]:
        """`follow` runs after each batch's commit."""
        for some in batched(messages, self._batch_size, message_bytes):
            batch = self._bisector.prepare(some)
            with self._turn:
                self._bisector.settle(batch)
            follow()
            yield from batch.settled

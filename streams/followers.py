"""The relay and the indexer, each run by one worker of a team at a time."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass

from offermatch.services.catalog.databases import Database
from offermatch.services.catalog.duties import Duty
from offermatch.services.indexer import Indexer
from offermatch.services.matcher import Matcher
from offermatch.services.relay import Relay
from offermatch.streams.app import Round
from offermatch.streams.sink import KafkaSink
from offermatch.streams.topics import Cluster, log


@dataclass
class Follower:
    name: str
    advance: Round
    duty: Duty | None  # None for a worker that is alone
    admitted: Callable[[], bool]
    duties: dict[str, bool]  # which ones this worker has
    step_down: Callable[[], None] = lambda: None

    def __call__(self) -> bool:
        try:
            self._note(self.admitted() and (self.duty is None or self.duty.claim()))
            return self.duties[self.name] and self.advance()
        except Exception:
            if self.duty:  # another worker may reach what this one cannot
                self.duty.close()
                self._note(False)
            raise

    def _note(self, on_duty: bool) -> None:
        if on_duty != self.duties.get(self.name, False):
            log.info("%s the %s duty", "takes" if on_duty else "leaves", self.name, extra={"duty": self.name})
        if not on_duty:
            self.step_down()
        self.duties[self.name] = on_duty


@contextmanager
def open_followers(
    matcher: Matcher, cluster: Cluster, shared: Database | None, admitted: Callable[[], bool], duties: dict[str, bool]
) -> Iterator[dict[str, Round]]:
    with ExitStack() as stack:
        relaying = stack.enter_context(closing(Duty(shared, "relay"))) if shared else None
        indexing = stack.enter_context(closing(Duty(shared, "index"))) if shared else None
        sink = stack.enter_context(closing(KafkaSink(cluster)))
        relay = Relay(matcher.catalog, sink, matcher.step, sink.fence)
        indexer = Indexer(matcher.catalog, matcher.index, matcher.step)
        yield {
            "relay": Follower("relay", relay.advance, relaying, admitted, duties, sink.close),
            "index": Follower("index", indexer.advance, indexing, admitted, duties),
        }

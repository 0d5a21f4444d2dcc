"""The relay and the indexer, each run by one worker of a team at a time."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial

from offermatch.services.catalog.databases import Database
from offermatch.services.catalog.leader_roles import LeaderRole
from offermatch.services.indexer import Indexer
from offermatch.services.matcher import Matcher
from offermatch.services.relay import Relay
from offermatch.streams.app import Round
from offermatch.streams.output import highest_sent
from offermatch.streams.sink import KafkaSink
from offermatch.streams.topics import Cluster, log


@dataclass
class Follower:
    name: str
    advance: Round
    role: LeaderRole | None  # None for a worker that is alone
    admitted: Callable[[], bool]
    roles: dict[str, bool]  # which ones this worker has
    step_down: Callable[[], None] = lambda: None

    def __call__(self) -> bool:
        try:
            self._note(self.admitted() and (self.role is None or self.role.claim()))
            return self.roles[self.name] and self.advance()
        except Exception:
            if self.role:  # another worker may reach what this one cannot
                self.role.close()
                self._note(False)
            raise

    def _note(self, leading: bool) -> None:
        if leading != self.roles.get(self.name, False):
            log.info("%s the leader role %s", "takes" if leading else "leaves", self.name, extra={"duty": self.name})
        if not leading:
            self.step_down()
        self.roles[self.name] = leading


@contextmanager
def open_followers(
    matcher: Matcher, cluster: Cluster, shared: Database | None, admitted: Callable[[], bool], roles: dict[str, bool]
) -> Iterator[dict[str, Round]]:
    with ExitStack() as stack:
        relaying = stack.enter_context(closing(LeaderRole(shared, "relay"))) if shared else None
        indexing = stack.enter_context(closing(LeaderRole(shared, "index"))) if shared else None
        sink = stack.enter_context(closing(KafkaSink(cluster)))
        relay = Relay(matcher.catalog, sink, matcher.step, sink.fence, partial(highest_sent, cluster))
        indexer = Indexer(matcher.catalog, matcher.index, matcher.step)
        yield {
            "relay": Follower("relay", relay.advance, relaying, admitted, roles, sink.close),
            "index": Follower("index", indexer.advance, indexing, admitted, roles),
        }

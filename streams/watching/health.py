"""Whether the worker lives, and whether it can do its work."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from offermatch.services.domain.errors import OffermatchError, Unavailable
from offermatch.streams.metrics import Metrics
from offermatch.streams.topics import log

PROBE_SECONDS = 5  # a server that takes longer is down
PULSE_SECONDS = 60
CALL_SECONDS = 900  # far past every client's own timeout
_UNASKED = "it has not been asked yet"


@dataclass
class Probe:
    """Asks one server, whether or not there is work for it."""

    server: str
    ask: Callable[[], object]
    clock: Callable[[], float] = time.monotonic
    _failure: str | None = _UNASKED
    _asked_at: float | None = None  # while a question is out

    def __call__(self) -> None:
        self._asked_at, failure = self.clock(), None
        try:
            self.ask()
        except OffermatchError as error:
            failure = str(error)
        if failure and self._failure in (None, _UNASKED):
            log.warning("%s is down: %s", self.server, failure, extra={"dependency": self.server})
        elif not failure and self._failure not in (None, _UNASKED):
            log.info("%s answers again", self.server, extra={"dependency": self.server})
        self._failure, self._asked_at = failure, None

    def trouble(self) -> str | None:
        asked_at = self._asked_at
        return "it does not answer" if asked_at and self.clock() - asked_at > PROBE_SECONDS else self._failure


class Health:
    def __init__(self, metrics: Metrics, clock: Callable[[], float] = time.monotonic) -> None:
        self.probes: list[Probe] = []
        self.excuse: str | None = None  # why the worker itself takes no work
        self.not_reading: Callable[[], str | None] = lambda: None  # why, though no call fails
        self._metrics, self._clock = metrics, clock
        self._pulse = clock()
        self._calls: dict[str, float] = {}  # by agent: when its blocking call began
        self._waits: dict[str, Unavailable | None] = {}
        metrics.ready.read = lambda: {(): not self.unready()}
        metrics.up.read = lambda: {(probe.server,): not probe.trouble() for probe in self.probes}
        metrics.waiting.read = self._waiting

    def _waiting(self) -> dict[tuple[str, ...], float]:
        waiting = {agent: bool(error) for agent, error in self._waits.copy().items()}
        return {(agent,): waits for agent, waits in (waiting | ({"read": True} if self.not_reading() else {})).items()}

    def beat(self) -> None:
        self._pulse = self._clock()

    @contextmanager
    def calling(self, agent: str) -> Iterator[None]:
        """An agent waits from a call that finds a server down until one that succeeds."""
        self._calls[agent] = self._clock()
        try:
            yield
            self._waits[agent] = None
        except Unavailable as error:
            self._waits[agent] = error
            self._metrics.errors.add(Counter([error.server]))
            raise
        finally:
            del self._calls[agent]

    def unready(self) -> dict[str, str]:
        """Why, by server."""
        waits = {error.server: str(error) for error in self._waits.copy().values() if error}
        down = {probe.server: trouble for probe in self.probes if (trouble := probe.trouble())}
        unread = {"kafka": trouble} if (trouble := self.not_reading()) else {}
        return unread | waits | down | ({"worker": self.excuse} if self.excuse else {})

    def stuck(self) -> dict[str, str]:
        """What only a restart mends. An outage is none of it."""
        now = self._clock()
        calls = {
            agent: "a call has not returned; restart the worker"
            for agent, at in self._calls.copy().items()
            if now - at > CALL_SECONDS
        }
        return calls | (
            {"worker": "its event loop stands still; restart the worker"} if now - self._pulse > PULSE_SECONDS else {}
        )

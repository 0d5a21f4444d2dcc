"""The Faust app: batches pass from agent to agent through bounded channels.

Kafka is read and written outside Faust. Its topics cost ten times as much for each message, and its streams
acknowledge a batch whose handling failed.
"""

import asyncio
import itertools
import random
import time
from collections.abc import AsyncIterable, Awaitable, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, Protocol, TypeVar, cast

import faust
from faust.app.base import BootStrategy

from offermatch.services.bisecting import Batch, Bisector
from offermatch.services.domain.errors import Unavailable
from offermatch.services.domain.offers import Message
from offermatch.services.domain.ports import Source
from offermatch.services.matcher import Matcher
from offermatch.services.runtime.settings import Settings
from offermatch.streams.topics import log
from offermatch.streams.watching.watch import Watch

Result = TypeVar("Result")
Round = Callable[[], bool]  # of the relay or the indexer; returns whether more is waiting

QUEUED_BATCHES = 2
LONGEST_PAUSE = 10.0
LOOK_EVERY = 0.25  # seconds, for what other workers have committed, and for a leader role that has come free
END = "end"  # follows the last batch through every agent


def pause(attempt: int) -> float:
    """Doubles up to a limit, and is spread so that workers do not all come back at once."""
    return min(LONGEST_PAUSE, 0.25 * 2.0 ** min(attempt, 10)) * random.uniform(0.5, 1)


class _Queue(Protocol):
    """A channel takes any object, though Faust's types say only events. `put` waits while it is full."""

    async def put(self, value: object) -> None: ...


class _WithoutKafka(BootStrategy):
    enable_kafka = False
    enable_web = False

    def tables(self) -> list[Any]:
        return []


class _App(faust.App):
    BootStrategy = _WithoutKafka

    async def on_first_start(self) -> None:
        """Faust would make a folder for tables, and there are none."""

    async def on_start(self) -> None:
        self.finalize()

    async def on_started(self) -> None:
        self.flow_control.resume()


class Pipeline:
    """Build it inside the event loop that runs it."""

    def __init__(
        self, settings: Settings, matcher: Matcher, source: Source, followers: Mapping[str, Round], watch: Watch
    ) -> None:
        self._settings, self._matcher, self._source, self._watch = settings, Bisector(matcher), source, watch
        self.stopping = asyncio.Event()
        self._threads = ThreadPoolExecutor(5, "agent")
        self._app = _App("offermatch", web_enabled=False, loop=asyncio.get_running_loop())
        self._ends: list[asyncio.Future[None]] = []
        self._received = self._agent("prepare", QUEUED_BATCHES, self._prepare)
        self._prepared = self._agent("settle", QUEUED_BATCHES, self._settle)
        self._followers = [self._agent(name, 1, partial(self._follow, name, each)) for name, each in followers.items()]
        self._in_flight = asyncio.Queue[None]()  # a mark for each batch that is read and not settled
        self._woken: set[int] = set()

    async def run(self) -> None:
        """Until the source ends or `stopping` is set, and then until all that was read is out."""
        await self._app.start()
        extraction, looking = asyncio.create_task(self._read()), asyncio.create_task(self._look())
        try:
            await asyncio.gather(extraction, *self._ends)
        finally:
            self.stopping.set()
            for unfinished in (extraction, looking, *self._ends):
                unfinished.cancel()
            await self._app.stop()
            self._threads.shutdown()

    def _agent(self, name: str, queued: int, work: Callable[[Any], Awaitable[None]]) -> _Queue:
        channel = self._app.channel(maxsize=queued)
        ended = asyncio.get_running_loop().create_future()
        self._ends.append(ended)

        async def agent(stream: AsyncIterable[Any]) -> None:
            async for item in stream:
                if ended.done():
                    continue
                # Faust would restart a failed agent at the next batch, and so skip this one. Stop the worker instead.
                try:
                    await work(item)
                except Exception as error:
                    if not ended.done():
                        ended.set_exception(error)
                if item is END and not ended.done():
                    ended.set_result(None)

        self._app.agent(channel, name=name)(agent)
        return cast(_Queue, channel)

    async def _look(self) -> None:
        while True:
            self._watch.health.beat()
            await self._wake()
            await asyncio.sleep(LOOK_EVERY)

    async def _read(self) -> None:
        """Only a backlog is read ahead. Otherwise many small batches would queue, each with its fixed costs."""
        size, last_read = self._settings.batch_size, time.monotonic()
        while not self.stopping.is_set():
            wait = max(0.0, last_read + self._settings.batch_wait - time.monotonic())
            if (batch := await self._patiently("read", partial(self._source.read, size, wait))) is None:
                break
            last_read = time.monotonic()
            if batch:
                self._watch.metrics.batch_size.observe([len(batch)])
                self._in_flight.put_nowait(None)
                await self._received.put(batch)
                if len(batch) < size:
                    await self._in_flight.join()
        await self._received.put(END)

    async def _prepare(self, batch: list[Message] | str) -> None:
        if isinstance(batch, str):
            await self._prepared.put(END)
        else:
            await self._prepared.put(await self._patiently("prepare", partial(self._matcher.prepare, batch)))

    async def _settle(self, batch: Batch | str) -> None:
        if isinstance(batch, str):
            for follower in self._followers:
                await follower.put(END)
            return
        await self._patiently("settle", partial(self._matcher.settle, batch))
        self._in_flight.get_nowait()
        self._in_flight.task_done()
        await self._wake()
        self._source.acknowledge(batch.messages)
        self._watch.tally(batch)

    async def _wake(self) -> None:
        """One waiting call is enough: a follower does all that there is."""
        for at, follower in enumerate(self._followers):
            if at not in self._woken:
                self._woken.add(at)
                await follower.put(at)

    async def _follow(self, name: str, advance: Round, call: int | str) -> None:
        self._woken.discard(call)
        while await self._patiently(name, advance):
            pass

    async def _patiently(self, agent: str, call: Callable[[], Result]) -> Result:
        """Runs a blocking call off the loop, and again for as long as a dependency is down."""
        for attempt in itertools.count():
            try:
                with self._watch.health.calling(agent):
                    result = await asyncio.get_running_loop().run_in_executor(self._threads, call)
                break
            except Unavailable as error:
                if self.stopping.is_set() and attempt:
                    raise
                log.warning("%s waits: %s", agent, error, extra={"agent": agent, "dependency": error.server})
            await asyncio.sleep(pause(attempt))
        if attempt:
            log.info("%s goes on", agent, extra={"agent": agent})
        return result

"""Fetches, decodes and embeds pictures in the background, each distinct one once."""

import asyncio
import atexit
import hashlib
import os
import secrets
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from offermatch.services.domain.offers import Vectors, pack_vectors
from offermatch.services.pictures.cache import Sight, SightCache
from offermatch.services.pictures.decoding import BadPicture, decode
from offermatch.services.pictures.fetching import Fetcher, NotNow, Source, source_of

Embed = Callable[[NDArray[np.int32]], Vectors]
Wish = tuple[tuple[str, ...], Path | None]  # an offer's links, and the folder of its feed file

LINK_SECONDS = 7 * 24 * 3600  # until a link is fetched again
PROBLEM_SECONDS = 60
DECODERS = min(os.cpu_count() or 1, 4)  # each may hold the largest picture


class Gallery:
    """`network` names what `embed` computes. `lanes` is how many calls of it, of `batch` pictures, run at once."""

    def __init__(
        self, fetcher: Fetcher, cache: SightCache, embed: Embed | None, network: str, lanes: int = 1, batch: int = 1
    ) -> None:
        self._batch, self._closed = batch, False
        self._fetcher, self.cache, self._embed, self._network = fetcher, cache, embed, network
        self._run = secrets.token_hex(8)  # problems are remembered by this process alone
        self._tasks: dict[object, asyncio.Task[Sight]] = {}
        self._queue: list[tuple[NDArray[np.int32], asyncio.Future[bytes]]] = []
        self._lanes = asyncio.Semaphore(lanes)
        self._decoders, self._embedders = ThreadPoolExecutor(DECODERS, "decode"), ThreadPoolExecutor(lanes, "embed")
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, name="pictures", daemon=True).start()
        atexit.register(self.close)

    @property
    def backlog(self) -> int:
        return len(self._tasks)

    def known(self, wish: Wish) -> Sight | None:
        """What `request` would give, if that takes no fetching."""
        sights = []
        for link in wish[0]:
            try:
                sight = self._remembered(source_of(link, wish[1]))
            except BadPicture as error:
                sight = Sight(problem=str(error))
            if not (sight and sight.problem):
                return sight
            sights.append(sight)
        return _most_hopeful(sights)

    def request(self, wish: Wish) -> Future[Sight]:
        """The first link that holds a picture. The future raises `Unavailable` if the network's server is down."""
        return asyncio.run_coroutine_threadsafe(self._first_usable(*wish), self._loop)

    def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        atexit.unregister(self.close)
        asyncio.run_coroutine_threadsafe(self._cancel(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)

    async def _cancel(self) -> None:
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
        await self._fetcher.close()

    async def _first_usable(self, links: tuple[str, ...], folder: Path | None) -> Sight:
        sights = []
        for link in links:
            try:
                source = source_of(link, folder)
                sight = self._remembered(source) or await self._once(source, self._get, source)
            except BadPicture as error:
                sight = Sight(problem=str(error))
            if not sight.problem:
                return sight
            sights.append(sight)
        return _most_hopeful(sights)

    def _once(
        self, key: object, work: Callable[..., Coroutine[Any, Any, Sight]], *given: object
    ) -> asyncio.Task[Sight]:
        if key not in self._tasks:
            self._tasks[key] = asyncio.create_task(work(*given))
            self._tasks[key].add_done_callback(lambda _: self._tasks.pop(key))
        return self._tasks[key]

    def _key(self, source: Source) -> object:
        if not isinstance(source, Path):
            return self._network, source, self._fetcher.guard
        try:
            return self._network, source, (stat := source.stat()).st_size, stat.st_mtime_ns
        except OSError:
            raise BadPicture("its file is gone") from None

    def _remembered(self, source: Source) -> Sight | None:
        key = self._key(source)
        return self.cache.get(key) or self.cache.get((self._run, key))

    async def _get(self, source: Source) -> Sight:
        key = self._key(source)
        try:
            async with self._fetcher.holding(source) as content:
                digest = self._network, hashlib.sha256(content).digest()
                sight = self.cache.get(digest) or await self._once(digest, self._see, digest, content)
            self.cache.put(key, sight, LINK_SECONDS)
        except (BadPicture, NotNow) as error:
            sight = Sight(problem=str(error), passing=isinstance(error, NotNow))
            self.cache.put((self._run, key), sight, PROBLEM_SECONDS)
        return sight

    async def _see(self, digest: object, content: bytes) -> Sight:
        phash, pixels = await self._loop.run_in_executor(self._decoders, decode, content)
        sight = Sight(phash, await self._features(self._embed, pixels) if self._embed else b"")
        self.cache.put(digest, sight)
        return sight

    async def _features(self, embed: Embed, pixels: NDArray[np.int32]) -> bytes:
        """Whoever gets a lane takes along those that wait, so batches grow with the load."""
        own: asyncio.Future[bytes] = self._loop.create_future()
        self._queue.append((pixels, own))
        async with self._lanes:
            batch, self._queue = self._queue[: self._batch], self._queue[self._batch :]
            if batch:
                table = np.stack([row for row, _ in batch])
                try:
                    vectors = await self._loop.run_in_executor(self._embedders, embed, table)
                    for (_, waiting), packed in zip(batch, pack_vectors(vectors), strict=True):
                        waiting.set_result(packed)
                except Exception as error:
                    for _, waiting in batch:
                        if not waiting.done():
                            waiting.set_exception(error)
        return await own


def _most_hopeful(failures: list[Sight]) -> Sight:
    return max(failures, key=lambda each: each.passing)

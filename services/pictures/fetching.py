"""A link's bytes, from the web or from below a feed's folder."""

import asyncio
import ssl
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote, urlsplit

import aiohttp
from aiohttp.abc import AbstractResolver

from offermatch.services.pictures.addresses import NOT_PUBLIC, Guard
from offermatch.services.pictures.decoding import BadPicture

LARGEST_FILE = 16 * 1024 * 1024
MOST_REDIRECTS = 5
AT_ONCE = 48  # pictures between their request and their vector, which bounds memory
FAILURES_IN_A_ROW = 8
REST_SECONDS = 60  # for a host that failed so often
_TOO_LARGE = f"it is larger than {LARGEST_FILE:,} bytes"
_PASSING_STATUSES = (408, 425, 429)

Source = str | Path  # a web address, or a file that a feed may name


class NotNow(Exception):
    """A picture that may come if it is asked for again later."""


def is_web(link: str) -> bool:
    return link.lower().startswith(("http://", "https://", "//"))


def source_of(link: str, folder: Path | None) -> Source:
    """`folder` is that of the feed file which holds the link, if a file does."""
    if is_web(link):
        return f"https:{link}" if link.startswith("//") else link
    if folder is None:
        raise BadPicture("its link is not http or https, and only a feed file can name a file")
    if "://" in link:
        raise BadPicture("its link is neither http, https nor a path")
    for name in (link, unquote(link)):
        with suppress(OSError, ValueError, RuntimeError):  # a name too long, a NUL, a loop of links
            path = (folder / name.replace("\\", "/")).resolve()
            if not path.is_relative_to(folder.resolve()):
                raise BadPicture("its path leads out of the feed's folder")
            if path.is_file():
                return path
    raise BadPicture("there is no such file below the feed's folder")


@dataclass
class _Host:
    turns: asyncio.Semaphore
    users: int = 0
    failures: int = 0
    failed_at: float = 0.0


@dataclass
class Fetcher:
    """For use on one event loop."""

    guard: Guard = field(default_factory=Guard)
    seconds: float = 10.0
    per_host: int = 4
    resolver: AbstractResolver | None = None

    def __post_init__(self) -> None:
        self._session: aiohttp.ClientSession | None = None
        self._hosts: dict[str, _Host] = {}
        self._room = asyncio.Semaphore(AT_ONCE)

    @asynccontextmanager
    async def holding(self, source: Source) -> AsyncIterator[bytes]:
        """The bytes count towards `AT_ONCE` until the block ends."""
        if isinstance(source, Path):
            async with self._room:
                yield await asyncio.to_thread(_read, source)
            return
        # The host's turn comes first, so that a slow host's queue takes no room from the others.
        async with self._turn(source):
            await self._room.acquire()
            try:
                content = await self._download(source)
            except BaseException:
                self._room.release()
                raise
        try:
            yield content
        finally:
            self._room.release()

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    @asynccontextmanager
    async def _turn(self, link: str) -> AsyncIterator[None]:
        try:
            name = urlsplit(link).hostname or ""
        except ValueError:
            raise BadPicture("its link cannot be followed") from None
        host = self._hosts.setdefault(name, _Host(asyncio.Semaphore(self.per_host)))
        host.users += 1
        try:
            async with host.turns:
                if host.failures >= FAILURES_IN_A_ROW and time.monotonic() < host.failed_at + REST_SECONDS:
                    raise NotNow("its host keeps failing")
                try:
                    yield
                except NotNow:
                    host.failures, host.failed_at = host.failures + 1, time.monotonic()
                    raise
                host.failures = 0
        finally:
            host.users -= 1
            if not host.users and host.failures < FAILURES_IN_A_ROW:
                del self._hosts[name]

    async def _download(self, link: str) -> bytes:
        self._session = self._session or self._connect()
        try:
            async with (
                asyncio.timeout(self.seconds),
                self._session.get(link, max_redirects=MOST_REDIRECTS + 1) as reply,
            ):
                return await _body(reply)
        except TimeoutError:
            raise NotNow(f"it took more than {self.seconds:g} seconds") from None
        except aiohttp.TooManyRedirects:
            raise BadPicture(f"it redirects more than {MOST_REDIRECTS} times") from None
        except aiohttp.ClientConnectorCertificateError:
            raise NotNow("its host's certificate is not trusted") from None
        except (ValueError, aiohttp.NonHttpUrlClientError):
            raise BadPicture("its link cannot be followed") from None
        except aiohttp.ClientPayloadError:
            raise NotNow("its download was cut off") from None
        except (aiohttp.ClientError, OSError) as error:
            if NOT_PUBLIC in str(getattr(error, "os_error", error)):
                raise BadPicture(NOT_PUBLIC) from None
            raise NotNow(f"its host cannot be reached ({type(error).__name__})") from None

    def _connect(self) -> aiohttp.ClientSession:
        """With no proxy from the environment, which would hide the address. What a host packs is unpacked in pieces."""
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                ssl=ssl.create_default_context(),
                limit_per_host=self.per_host,
                resolver=self.resolver,
                socket_factory=self.guard.socket,
            ),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"User-Agent": "offermatch", "Accept": "image/*", "Accept-Encoding": "identity"},
        )


async def _body(reply: aiohttp.ClientResponse) -> bytes:
    if reply.status != 200:
        passing = reply.status >= 500 or reply.status in _PASSING_STATUSES
        raise (NotNow if passing else BadPicture)(f"its host answered {reply.status}")
    if (reply.content_length or 0) > LARGEST_FILE:
        raise BadPicture(_TOO_LARGE)
    content = bytearray()
    async for chunk in reply.content.iter_any():
        content += chunk
        if len(content) > LARGEST_FILE:
            raise BadPicture(_TOO_LARGE)
    return bytes(content)


def _read(path: Path) -> bytes:
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise BadPicture(_TOO_LARGE)
        return path.read_bytes()
    except OSError as error:
        raise BadPicture(f"its file cannot be read ({error.strerror})") from None

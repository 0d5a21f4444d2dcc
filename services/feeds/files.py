"""Feed files of JSON lines, plain or gzipped, as a stream of messages."""

import codecs
import gzip
import hashlib
import io
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path
from typing import IO, Self

from offermatch.schemas.events import DeadLetter, Origin
from offermatch.services.domain.changes import Refusal
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import Message, Offer, Update
from offermatch.services.feeds.validation import LARGEST_MESSAGE, validate

_GZIP_MAGIC = b"\x1f\x8b"


@dataclass(frozen=True)
class Feed:
    path: Path
    shop: str | None = None

    @classmethod
    def parse(cls, argument: str) -> Self:
        """`PATH` or `SHOP=PATH`. A file whose own name holds `=` is taken as a path."""
        shop, equals, path = argument.partition("=")
        return cls.at(Path(path), shop) if shop and equals and not Path(argument).exists() else cls.at(Path(argument))

    @classmethod
    def at(cls, path: Path, shop: str | None = None) -> Self:
        if not path.exists() or path.is_dir():
            raise OffermatchError(f"There is no file at {path}", "Check the path.")
        return cls(path, shop)

    def lines(self) -> Iterator[tuple[int, bytes]]:
        """Numbered lines, less blank ones. One past the size limit is cut there, and bad bytes pass as they are."""
        try:
            with self.path.open("rb") as file, _as_text(file) as text:
                for number, line in enumerate(iter(lambda: text.readline(LARGEST_MESSAGE + 1), ""), start=1):
                    rest = line
                    while rest and not rest.endswith("\n"):
                        rest = text.readline(LARGEST_MESSAGE)
                    if not line.isspace():
                        yield number, line.removesuffix("\n").encode(errors="surrogateescape")
        except (OSError, EOFError, zlib.error, UnicodeError) as error:
            raise OffermatchError(f"{self.path} cannot be read: {error}", "Get a whole copy and run again.") from None


def _as_text(file: io.BufferedReader) -> IO[str]:
    content = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP_MAGIC) else file
    start = content.peek(4)[:4]
    # A byte-order mark with no NUL after it is only a damaged first line.
    wide = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) and b"\0" in start
    return io.TextIOWrapper(content, "utf-16" if wide else "utf-8-sig", errors="surrogateescape")


def messages(feeds: Sequence[Feed], source: str | None = None) -> Iterator[Message]:
    offsets = count()
    for feed in feeds:
        file = str(feed.path).encode(errors="replace").decode()
        for number, line in feed.lines():
            yield Message(line, Origin(file=file, line=number), source, next(offsets), shop=feed.shop)


class FileSource:
    """Several feeds as one input. Its name is a hash of their content, so a second run knows the same input."""

    def __init__(self, feeds: Sequence[Feed]) -> None:
        # A pipe can be read only once, so it gets no name and no position.
        self.name = _content_name(feeds) if all(feed.path.is_file() for feed in feeds) else None
        self._messages = messages(feeds, self.name)

    def read(self, size: int, wait: float = 0) -> list[Message] | None:
        return list(islice(self._messages, size)) or None

    def acknowledge(self, messages: Sequence[Message]) -> None:
        """Files have no lag to show."""

    def close(self) -> None:
        self._messages = iter(())


def updates(feeds: Sequence[Feed], refused: Callable[[DeadLetter], None]) -> Iterator[Update]:
    """The valid messages, for work that has no catalog to keep dead letters in."""
    now = time.time()
    for message in messages(feeds):
        checked = validate(message, now)
        if isinstance(checked, Refusal):
            refused(checked.letter)
        else:
            yield checked


def read_offers(feeds: Sequence[Feed], refused: Callable[[DeadLetter], None]) -> dict[str, Offer]:
    """The last version of each offer, by key, in the order of first arrival."""
    offers: dict[str, Offer] = {}
    for update in updates(feeds, refused):
        if update.offer:
            offers[update.key] = update.offer
        else:
            offers.pop(update.key, None)
    return offers


def _content_name(feeds: Sequence[Feed]) -> str:
    digests = []
    for feed in feeds:
        with feed.path.open("rb") as file:
            digests.append((feed.shop, hashlib.file_digest(file, "sha256").hexdigest()))
    return "files:" + hashlib.sha256(repr(digests).encode()).hexdigest()

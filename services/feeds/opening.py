"""A file or a pipe, packed or not, as text whose start can be looked at first."""

import bz2
import codecs
import gzip
import io
import math
import re
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from offermatch.services.domain.errors import OffermatchError
from offermatch.services.feeds.rows import ENCODING_REMEDY

# Real feeds pack 5 to 30 times; a file made to fill a disk, about 1,000 times.
MOST_GROWTH, FREE_GROWTH = 250, 4 * 1024 * 1024
LARGEST_WORKBOOK = 1024**3
# A workbook's shared strings and styles are held whole, at several times their size. Real ones pack 3 to 20 times.
LARGEST_HELD, MOST_HELD_GROWTH = 128 * 1024 * 1024, 50
XLS, _ZIP, _PARQUET = b"\xd0\xcf\x11\xe0", b"PK\x03\x04", b"PAR1\x15"
_HEAD = 256 * 1024
_DECLARED = re.compile(
    rb"""\s*<(?:\?xml[^>]*\sencoding|(?:.{0,2000}?<)?meta[^>]*charset)\s*=\s*["']?([\w-]+)""", re.I | re.S
)
_NOT_HELD = re.compile(r"xl/(?:worksheets|media|pivotCache|drawings)/|xl/calcChain|Pictures/|content\.xml")
UNDECODED = re.compile("[\udc80-\udcff]")


@dataclass
class Content:
    path: Path
    head: str  # the start of `text`
    text: IO[str]  # bytes that the encoding lacks come as surrogate escapes
    workbook: IO[bytes] | None = None  # an XLSX, XLS or ODS file, which has no text
    parquet: IO[bytes] | None = None
    frame: tuple[list[str], Iterator[Any]] | None = None  # the column names and records of a table in memory

    def lines(self, longest: int) -> Iterator[tuple[int, str]]:
        """Numbered, with their endings. One that is too long is cut just past the limit."""
        for number, line in enumerate(iter(lambda: self.text.readline(longest + 1), ""), start=1):
            rest = line
            while rest and not rest.endswith("\n"):
                rest = self.text.readline(longest)
            yield number, line

    def require_its_encoding(self) -> None:
        """A damaged line costs only itself. Where most accented lines are damaged, the encoding is another."""
        accented = [(number, line) for number, line in enumerate(self.head.split("\n"), 1) if not line.isascii()]
        damaged = [number for number, line in accented if UNDECODED.search(line)]
        if len(damaged) > max(1, len(accented) / 2):
            raise OffermatchError(f"{self.path} is in another encoding, as line {damaged[0]} shows", ENCODING_REMEDY)


class _Metered(io.RawIOBase):
    """Reads the start ahead, since a pipe cannot go back, and refuses to give more than its limit."""

    def __init__(self, source: Any, limit: Callable[[], float] = lambda: math.inf) -> None:
        self._source, self._limit, self.count, self.head = source, limit, 0, b""
        # JSON lines may trickle in, and one line is enough to know them by.
        while len(self.head) < _HEAD and not (self.head.startswith(b"{") and b"}\n" in self.head):
            if not (more := source.read1(_HEAD)):
                break
            self.head += more

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        chunk = self.head[self.count : self.count + len(buffer)] or self._source.read1(len(buffer))
        buffer[: len(chunk)] = chunk
        self.count += len(chunk)
        if self.count > self._limit():
            raise _TooLarge
        return len(chunk)


class _TooLarge(Exception):
    pass


@contextmanager
def opened(path: Path, encoding: str | None = None) -> Iterator[Content]:
    """Whatever goes wrong in reading it, also inside the block, is raised as OffermatchError."""
    if not path.exists() or path.is_dir():
        raise OffermatchError(f"There is no file at {path}", "Check the path.")
    try:
        with ExitStack() as stack:
            raw = packed = _Metered(stack.enter_context(path.open("rb")))
            if unpack := {b"\x1f\x8b\x08": gzip.open, b"BZh": bz2.open}.get(packed.head[:3]):
                raw = _Metered(unpack(packed), lambda: FREE_GROWTH + MOST_GROWTH * packed.count)  # type: ignore[operator]
            for inside_a_zip in (False, True):
                if not raw.head.startswith((_ZIP, XLS, _PARQUET)):
                    break
                copy = stack.enter_context(TemporaryFile())  # these are not read from start to end
                shutil.copyfileobj(raw, copy)
                archive = stack.enter_context(zipfile.ZipFile(copy)) if raw.head.startswith(_ZIP) else None
                if not (member := archive and _only_member(path, archive, packed.count)):
                    is_parquet = raw.head.startswith(_PARQUET)
                    yield Content(path, "", io.StringIO(), *((None, copy) if is_parquet else (copy, None)))
                    return
                if inside_a_zip:
                    raise OffermatchError(f"{path} is a zip of a zip", "Unpack it, and give the file that is inside.")
                raw = _Metered(member)
            encoding = _encoding(raw.head, encoding)
            text = io.TextIOWrapper(io.BufferedReader(raw, _HEAD), encoding, errors="surrogateescape")
            head = codecs.getincrementaldecoder(encoding)("surrogateescape").decode(raw.head)
            yield Content(path, head.replace("\r\n", "\n").replace("\r", "\n"), text)
    except _TooLarge:
        cause = f"{path} unpacks to more than {MOST_GROWTH} times its size"
        raise OffermatchError(cause, "If you trust it, unpack it yourself.") from None
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile, NotImplementedError, UnicodeError) as error:
        raise OffermatchError(
            f"{path} cannot be read: {error}", "Get a complete copy of the file, and run the command again."
        ) from None


def _only_member(path: Path, archive: zipfile.ZipFile, size: int) -> IO[bytes] | None:
    """None for a workbook. `zipfile` gives no more than the sizes that an archive declares."""
    members = [each for each in archive.infolist() if not each.is_dir() and not each.filename.startswith("__MACOSX/")]
    unpacked = sum(each.file_size for each in members)
    if unpacked > FREE_GROWTH + MOST_GROWTH * size:
        raise _TooLarge
    if {"[Content_Types].xml", "META-INF/manifest.xml"} & set(archive.namelist()):
        held = sum(each.file_size for each in members if not _NOT_HELD.match(each.filename))
        if held > (most := min(LARGEST_HELD, FREE_GROWTH + MOST_HELD_GROWTH * size)):
            cause = f"{path} has {held:,} bytes of shared strings and styles, and one of its size may have {most:,}"
            raise OffermatchError(cause, "Save it as CSV.")
        if unpacked > LARGEST_WORKBOOK:
            raise OffermatchError(f"{path} unpacks to more than {LARGEST_WORKBOOK:,} bytes", "Save it as CSV.")
        return None
    if len(members) != 1 or members[0].flag_bits & 1:
        cause = f"{path} is neither a workbook nor a zip of one file with no password"
        raise OffermatchError(cause, "Unpack it, or save it as XLSX or CSV.")
    return archive.open(members[0])


def _encoding(head: bytes, given: str | None) -> str:
    """What the file's own mark says, else the user, else its markup. It is never guessed."""
    # A byte-order mark with no NUL after it is only a damaged first line.
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) and b"\0" in head[:8]:
        return "utf-16"
    if head.startswith(codecs.BOM_UTF8):
        return "utf-8-sig"
    declared = _DECLARED.match(head[:4096])
    # A declaration that can be read as ASCII is wrong if it says UTF-16.
    name = given or (declared[1].decode() if declared and not declared[1].lower().startswith(b"utf") else "utf-8")
    try:
        "".encode(name)
    except LookupError:
        raise OffermatchError(f"The encoding {name} is unknown", ENCODING_REMEDY) from None
    return name

"""Decisions and dead letters, appended to their files. Each event is written once, however often it is sent."""

import mmap
import os
import re
from collections.abc import Generator, Sequence
from contextlib import closing
from pathlib import Path
from typing import BinaryIO

from offermatch.services.domain.changes import Outgoing

_SEQUENCE = re.compile(rb'"sequence": ?(\d+)')


class FileSink:
    """Products are not logged: `write_state` gives each its latest record."""

    def __init__(self, folder: Path) -> None:
        self._paths = {topic: folder / f"{topic}.jsonl" for topic in ("decisions", "dead-letters")}
        for path in self._paths.values():
            _append(path, [])

    def send(self, events: Sequence[Outgoing]) -> None:
        for topic, path in self._paths.items():
            if own := [event for event in events if event.topic == topic]:
                _append(path, own)

    def close(self) -> None:
        """No file stays open, so no buffer holds a part of a write that failed."""


def lines_from_the_end(file: BinaryIO) -> Generator[bytes, None, None]:
    """Each with its line break. Only the last line of the file can lack one."""
    if end := os.fstat(file.fileno()).st_size:
        with mmap.mmap(file.fileno(), end, access=mmap.ACCESS_READ) as content:
            while end:
                start = content.rfind(b"\n", 0, end - 1) + 1
                yield content[start:end]
                end = start


def _append(path: Path, events: Sequence[Outgoing]) -> None:
    """After a crash or a full disk, the file may end with some of these events, the last of them cut short."""
    unwritten, torn = dict.fromkeys(event.value + b"\n" for event in events), 0
    with path.open("a+b") as file:
        with closing(lines_from_the_end(file)) as lines:
            for line in lines:
                if not line.endswith(b"\n"):
                    torn = len(line)  # its event is still in the outbox
                elif events and (found := _SEQUENCE.search(line)) and int(found[1]) >= events[0].sequence:
                    # By content, since a catalog that was restored or begun anew uses a sequence again.
                    unwritten.pop(line, None)
                else:
                    break
        if torn:
            file.truncate(file.seek(-torn, os.SEEK_END))
        if events:
            file.write(b"".join(unwritten))
            file.flush()
            os.fsync(file.fileno())

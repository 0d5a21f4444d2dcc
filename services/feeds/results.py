"""The files that `match` writes."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from offermatch.schemas.events import to_json
from offermatch.services.domain.changes import Outgoing
from offermatch.services.domain.ports import Catalog
from offermatch.services.feeds.validation import LARGEST_MESSAGE


class FileSink:
    """Appends decisions and dead letters. Products are not logged: `write_state` gives each its latest record."""

    def __init__(self, folder: Path) -> None:
        self._files = {topic: _open_log(folder / f"{topic}.jsonl") for topic in ("decisions", "dead-letters")}

    def send(self, events: Sequence[Outgoing]) -> None:
        for topic, file in self._files.items():
            if lines := [event.value for event in events if event.topic == topic]:
                file.write(b"\n".join([*lines, b""]))
                _make_durable(file)

    def close(self) -> None:
        for file in self._files.values():
            file.close()


def write_state(folder: Path, catalog: Catalog) -> None:
    """The assignments and the products, unless the files are as they were written and the catalog says the same."""
    files = {folder / "assignments.jsonl": catalog.assignments, folder / "products.jsonl": catalog.product_records}
    note, arrangement = folder / ".written", catalog.arrangement()

    def state() -> bytes:
        return to_json([arrangement, *((path.stat().st_size, path.stat().st_mtime_ns) for path in files)])

    with suppress(FileNotFoundError):
        if arrangement and note.read_bytes() == state():
            return
    for path, rows in files.items():
        write_whole(path, rows())
    note.write_bytes(state())


def write_whole(path: Path, rows: Iterable[object]) -> None:
    with replacing(path) as file:
        file.writelines(to_json(row) + b"\n" for row in rows)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A reader sees the old file or the new one, never a part."""
    draft = path.with_suffix(".part")
    with draft.open("wb") as file:
        yield file
        _make_durable(file)
    draft.replace(path)


def _open_log(path: Path) -> BinaryIO:
    """Drops a last line that a crash cut short. Its event is still in the outbox."""
    file = path.open("a+b")
    start = file.seek(max(0, file.seek(0, os.SEEK_END) - LARGEST_MESSAGE))
    file.truncate(start + file.read().rfind(b"\n") + 1)
    return file


def _make_durable(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())

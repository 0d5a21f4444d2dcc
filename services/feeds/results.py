"""The files that `match` writes whole."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from offermatch.schemas.events import to_json
from offermatch.services.domain.ports import Catalog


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
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)

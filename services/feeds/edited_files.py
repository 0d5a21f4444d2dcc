"""A result file that a person may have typed in. If it is not as it was written, it is kept before it is replaced."""

import hashlib
import shutil
import time
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from offermatch.services.feeds.results import replacing

EDITED = "edited"  # the folder of the copies


def replace_keeping_edits(path: Path, write: Callable[[BinaryIO], None]) -> Path | None:
    """Returns the copy, if one was made. Any change counts: a cell's colour or a chart is someone's work too."""
    copy = None
    with replacing(path) as file:
        write(file)
        file.flush()
        written = _digest(Path(file.name))
        # As late as can be, since the person may save while a long run goes on.
        if is_edited(path):
            found = _digest(path)
            copy = path.parent / EDITED / f"{path.stem}-{time.strftime('%Y-%m-%d-%H%M%S')}-{found[:6]}{path.suffix}"
            copy.parent.mkdir(exist_ok=True)
            with path.open("rb") as old, replacing(copy) as kept:
                shutil.copyfileobj(old, kept)
    _note(path).write_text(written)
    return copy


def is_edited(path: Path) -> bool:
    return path.exists() and not (_note(path).exists() and _note(path).read_text() == _digest(path))


def _note(path: Path) -> Path:
    return path.with_name(f".{path.name}.written")


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()

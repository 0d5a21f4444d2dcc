"""Puts a model's files into a repository that a running Triton may read at any moment."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from filelock import FileLock


def place(folder: Path, files: Mapping[str, bytes]) -> None:
    """A new model appears whole. In an existing one, each changed file is replaced whole, in the order given.

    Triton takes every folder of a repository for a model, hidden or not, and ignores files. So the slow part, the
    writing, goes to files at the top, and a draft folder exists only for the few renames that follow.
    """
    repository = folder.parent
    repository.mkdir(parents=True, exist_ok=True)
    with FileLock(repository / ".offermatch.lock"):
        draft = repository / ".offermatch-draft"
        if draft.exists():  # left by a process that was killed
            shutil.rmtree(draft)
        # An untouched file keeps its time, so Triton does not load the model again for nothing.
        changed = [name for name, content in files.items() if not _holds(folder / name, content)]
        staged = {name: repository / f".offermatch-{Path(name).name}.part" for name in changed}
        try:
            for name, path in staged.items():
                _write(path, files[name])
            target = folder if folder.exists() else draft
            for name, path in staged.items():
                (target / name).parent.mkdir(parents=True, exist_ok=True)
                path.replace(target / name)
            if target == draft:
                draft.rename(folder)
        finally:
            for path in staged.values():
                path.unlink(missing_ok=True)
            shutil.rmtree(draft, ignore_errors=True)


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.read_bytes() == content


def _write(path: Path, content: bytes) -> None:
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())

"""Where a new model is written."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from offermatch.services.domain.errors import OffermatchError
from offermatch.services.runtime.model import MANIFEST, OPTIONAL


@contextmanager
def draft_of(out: Path) -> Iterator[Path]:
    """An empty folder whose files go to `out` at the end, so that an older model stays whole until this one is."""
    if out.exists() and any(out.iterdir()) and not (out / MANIFEST).exists():
        raise OffermatchError(f"{out} holds other files than a model's", "Give --out an empty or new folder.")
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        yield Path(scratch)
        for name in OPTIONAL:
            (out / name).unlink(missing_ok=True)
        for file in Path(scratch).iterdir():
            shutil.copyfile(file, out / file.name)

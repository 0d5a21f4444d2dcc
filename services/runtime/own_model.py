"""A catalog goes on with the model that it was matched with, until a command is given another."""

import logging
import re
import shutil
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import Connection

from offermatch.services.catalog.databases import Sqlite, connect
from offermatch.services.catalog.opened import OpenCatalog, explained
from offermatch.services.catalog.stored_model import Traces, read_traces, recorded_model, unpack_model
from offermatch.services.domain.changes import ModelCopy
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.ports import Catalog
from offermatch.services.feeds.logs import lines_from_the_end
from offermatch.services.runtime.model import CARD, MANIFEST, SHIPPED, SHIPPED_NAME, Model
from offermatch.services.runtime.settings import Settings

FIRST_SHIPPED = "5bc6efca073ea738"  # the name of release 0.1.0's shipped model
_LAST_FIELD = re.compile(rb'"model":"([0-9a-f]{16})"}\r?\n')
_REMEDY = f"Give --model DIR once, or --model {SHIPPED_NAME}. The catalog then keeps it."

log = logging.getLogger("offermatch.model")
_unpacked: dict[str, TemporaryDirectory[str]] = {}  # by model name; each is removed when the process ends


def with_own_model(
    settings: Settings, location: str, results: Path | None = None, guess: bool = True, first: Path | None = None
) -> Settings:
    """With the catalog's model, if none is given. It writes nothing to the catalog.

    A catalog of release 0.1.0 recorded none. `results` is the folder of its result files, and `guess` allows the
    shipped model when nothing tells which it used. A new catalog gets the model `first`, or the shipped one.
    """
    if settings.model:
        return settings
    folder = first or SHIPPED
    with closing(connect(location)) as database, explained(database):
        if not isinstance(database, Sqlite) or Path(location).is_file():
            with database.engine.connect() as connection:
                if name := recorded_model(connection):
                    folder = _folder_of(name, connection)
                elif traces := read_traces(connection):
                    beside = Path(location).parent if isinstance(database, Sqlite) else None
                    _require_shipped(database.name, traces, results or beside, guess)
                    folder = SHIPPED
    own = settings.model_copy(update={"model": folder})
    own.model_fields_set.discard("model")  # nobody asked for it, so it must not replace one that has come since
    return own


def adopt_model(catalog: Catalog, settings: Settings, model: Model) -> None:
    """A model that the user gave becomes the catalog's. So does any, if the catalog has none yet."""
    given = bool(settings.model) and "model" in settings.model_fields_set
    before = catalog.keep_model(copy_of(model), replace=given)
    if before or (given and before is not None and catalog.head().last_entry):
        announce_model(model, before)


def announce_model(model: Model, before: str | None) -> None:
    log.warning("The catalog's model is now %s%s.", described(model), f", in place of {before}" if before else "")


def copy_of(model: Model) -> ModelCopy:
    if model.folder.resolve() == SHIPPED.resolve():
        return ModelCopy(SHIPPED_NAME, [])
    names = {MANIFEST, CARD, *model.manifest.checksums}
    return ModelCopy(model.name, sorted(path for path in model.folder.iterdir() if path.name in names))


def described(model: Model) -> str:
    if model.name in _unpacked and model.folder == Path(_unpacked[model.name].name):
        return f"the catalog's own ({model.name})"
    return f"{model.folder if copy_of(model).files else SHIPPED_NAME} ({model.name})"


def export_model(catalog: OpenCatalog, folder: Path) -> Path | None:
    """Writes a catalog's own model below the folder. None if it has the shipped one, or none yet."""
    with catalog.reading() as connection:
        if (name := recorded_model(connection)) in (None, SHIPPED_NAME):
            return None
        return shutil.copytree(_folder_of(name, connection), folder / f"model-{name}", dirs_exist_ok=True)


def _folder_of(name: str, connection: Connection) -> Path:
    if name == SHIPPED_NAME:
        return SHIPPED
    if name not in _unpacked:
        scratch = TemporaryDirectory(prefix="offermatch-model-")
        unpack_model(connection, Path(scratch.name))
        if recorded_model(connection) != name:
            raise OffermatchError("Another command has just changed the catalog's model", "Run this one again.")
        _unpacked[name] = scratch
    return Path(_unpacked[name].name)


def _require_shipped(catalog: str, traces: Traces, results: Path | None, guess: bool) -> None:
    last = traces.unsent or (_last_logged(results / "decisions.jsonl") if results else None)
    if traces.workers_own or last not in (None, FIRST_SHIPPED):
        used = "its workers' own model" if last in (None, FIRST_SHIPPED) else f"the model {last}"
        raise OffermatchError(f"The catalog {catalog} was matched with {used}, and holds no copy of it", _REMEDY)
    if not last and traces.workers_own is None:
        cause = f"The catalog {catalog} does not say which model it was matched with"
        if not guess:
            raise OffermatchError(cause, _REMEDY)
        log.warning("%s, so the shipped one is used. If it was another, give that with --model.", cause)


def _last_logged(path: Path) -> str | None:
    """Only a decision that was scored names its model, and a long run of new prices may have come since."""
    if not path.is_file():
        return None
    with path.open("rb") as file, closing(lines_from_the_end(file)) as lines:
        return next((found[1].decode() for line in lines if (found := _LAST_FIELD.search(line))), None)

"""The catalog's copy of the model that it is matched with."""

from pathlib import Path
from typing import NamedTuple

import orjson
from sqlalchemy import Connection, delete, insert, select, update

from offermatch.services.catalog import migrations, tables
from offermatch.services.catalog.tables.model import model_files
from offermatch.services.domain.changes import ModelCopy

PART_BYTES = 4 * 1024 * 1024

_STATE, _FILES = tables.state.c, model_files.c


class Traces(NamedTuple):
    """What a catalog of release 0.1.0, which recorded no model, still tells of it."""

    workers_own: bool | None  # whether its workers were given one; None if no worker has run
    unsent: str | None  # the model that the latest decision in its outbox names


def write_model(connection: Connection, model: ModelCopy) -> None:
    """In place of the one before. The caller holds the catalog lock."""
    connection.execute(delete(model_files))
    for path in model.files:
        with path.open("rb") as file:
            for number, part in enumerate(iter(lambda: file.read(PART_BYTES), b"")):
                connection.execute(insert(model_files).values(name=path.name, part=number, content=part))
    connection.execute(update(tables.state).values(model=model.name))


def recorded_model(connection: Connection) -> str | None:
    """It migrates nothing."""
    return connection.scalar(select(_STATE.model)) if migrations.version_of(connection) == migrations.LATEST else None


def unpack_model(connection: Connection, folder: Path) -> None:
    """In one statement, so that all files are of one model even while another process replaces it."""
    parts = select(_FILES.name, _FILES.content).order_by(_FILES.name, _FILES.part).execution_options(yield_per=1)
    for name, content in connection.execute(parts):
        with (folder / Path(name).name).open("ab") as file:
            file.write(content)


def read_traces(connection: Connection) -> Traces | None:
    """None for a catalog that has never held an offer."""
    if not (migrations.version_of(connection) and connection.scalar(select(_STATE.last_entry))):
        return None
    regime, box = connection.scalar(select(_STATE.regime)), tables.outbox.c
    decisions = select(box.value).where(box.topic == "decisions").order_by(box.sequence.desc())
    with connection.scalars(decisions.execution_options(yield_per=100)) as latest_first:
        unsent = next(filter(None, (orjson.loads(each).get("model") for each in latest_first)), None)
    return Traces("model" in regime.split() if regime else None, unsent)

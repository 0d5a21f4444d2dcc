"""One process at a time works with a catalog's language models, or two would pay for the same questions."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import filelock
from sqlalchemy import func

from offermatch.services.catalog.databases import Database, Sqlite
from offermatch.services.catalog.opened import explained
from offermatch.services.domain.errors import OffermatchError

_LOCK = 0x6F66666572_20


@contextmanager
def sole_reviewer(database: Database) -> Iterator[None]:
    """The lock goes with its process, so a run that was killed holds nothing up."""
    taken = OffermatchError(
        f"Another `model-review` command is working on {database.name}", "Stop that command, or wait until it ends."
    )
    with ExitStack() as stack:
        if isinstance(database, Sqlite):
            try:
                stack.enter_context(filelock.FileLock(f"{Path(database.name).resolve()}.reviewer.lock", blocking=False))
            except filelock.Timeout:
                raise taken from None
        else:
            with explained(database):
                connection = stack.enter_context(database.engine.connect())
                stack.callback(connection.invalidate)  # back in the pool, it would keep the lock
                connection.execution_options(isolation_level="AUTOCOMMIT")
                if not connection.scalar(func.pg_try_advisory_lock(_LOCK).select()):
                    raise taken
        yield

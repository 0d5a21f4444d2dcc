"""Reading all of a catalog as it stood at one moment, while its workers go on."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection

from offermatch.services.catalog.databases import Database, Sqlite
from offermatch.services.catalog.opened import explained


@contextmanager
def snapshot_of(database: Database) -> Iterator[Connection]:
    """Its results arrive a part at a time. It holds no lock that a writer waits for."""
    with explained(database), database.engine.connect() as connection:
        if isinstance(database, Sqlite):
            connection.exec_driver_sql("BEGIN")  # the driver begins only before a write
        else:
            connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            connection.exec_driver_sql("SET LOCAL enable_seqscan = on")
            connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '10min'")
        yield connection.execution_options(stream_results=True)

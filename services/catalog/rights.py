"""Whether this user can do a worker's writes. All is rolled back, and the catalog lock is not taken."""

from sqlalchemy import Connection, delete, false, insert, select, text, update

from offermatch.services.catalog import migrations, tables
from offermatch.services.catalog.databases import Database, Sqlite
from offermatch.services.catalog.opened import explained
from offermatch.services.domain.errors import OffermatchError

_OF_OTHERS = text(
    "SELECT min(tablename) FROM pg_tables WHERE schemaname = current_schema() AND NOT pg_has_role(tableowner, 'USAGE')"
)


def try_writing(database: Database) -> None:
    database.require_primary()
    with explained(database), database.engine.connect() as connection:
        if migrations.version_of(connection) == migrations.LATEST:
            _try_every_table(connection)
        elif not isinstance(database, Sqlite) and (table := connection.scalar(_OF_OTHERS)):
            cause = f"The catalog {database.name} must be migrated, and this user does not own its table {table}"
            raise OffermatchError(cause, "Open it once as the tables' owner.")
        else:
            database.begin_schema_change(connection)
            connection.execute(text("CREATE TABLE doctor (number integer)"))
        connection.rollback()


def _try_every_table(connection: Connection) -> None:
    for table in tables.metadata.sorted_tables:
        first = table.c[0]
        connection.execute(insert(table).from_select([first], select(first).where(false())))
        connection.execute(update(table).where(false()).values({first: first}))
        connection.execute(delete(table).where(false()))
    connection.execute(insert(tables.gaps).values((0.0, "doctor", "", 0, 0, 0)))

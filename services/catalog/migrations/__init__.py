"""Versioned changes to the tables. A released one is never edited."""

from pathlib import Path

from sqlalchemy import Connection, inspect, text

from offermatch.services.domain.errors import OffermatchError

OLDEST, LATEST = "3", "4"


def version_of(connection: Connection) -> str | None:
    """None for an empty database. Raises if this release cannot open it."""
    tables = inspect(connection).get_table_names()
    version = (
        connection.scalar(text("select version_num from alembic_version")) if "alembic_version" in tables else None
    )
    if (version is None and tables) or (version and ("state" not in tables or not version.isdecimal())):
        raise OffermatchError("The database holds another program's tables", "Give offermatch an empty one.")
    if version and int(version) > int(LATEST):
        raise OffermatchError(f"The catalog has format {version}, from a later release", "Upgrade offermatch.")
    if version and int(version) < int(OLDEST):
        cause = f"The catalog has format {version}, from before the first release"
        raise OffermatchError(cause, "Match its feeds into a new catalog.")
    return version


def upgrade(connection: Connection) -> None:
    if version_of(connection) == LATEST:
        return
    from alembic import command, config  # slow to import, and seldom needed

    from offermatch.services.catalog.views import create_views

    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    command.upgrade(settings, LATEST)
    create_views(connection)  # last, since they read today's tables

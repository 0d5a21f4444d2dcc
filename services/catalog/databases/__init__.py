"""All that differs between the two databases: connecting, owning, passing many values at once, and searching text."""

import re
from pathlib import Path

from sqlalchemy.engine import make_url
from sqlalchemy.exc import ArgumentError

from offermatch.services.catalog.databases.port import GUEST, Database, Rows, Taken, Term, Values, are_numbers
from offermatch.services.catalog.databases.postgres import PRIMARY, Postgres
from offermatch.services.catalog.databases.sqlite import Sqlite
from offermatch.services.domain.errors import OffermatchError

__all__ = ["GUEST", "Database", "Rows", "Sqlite", "Taken", "Term", "Values", "are_numbers", "connect"]

_HOST = r"(?:\[([\w:.]+)\]|([\w.-]+))(?::(\d{1,5}))?"
_SEVERAL_HOSTS = re.compile(rf"(?:(?<=://)|(?<=@)){_HOST}(?:,{_HOST})+(?=(?:[/?][^@]*)?$)")


def connect(location: str, team: str | None = None) -> Database:
    """Nothing is opened until first use. Only PostgreSQL can be shared by a team."""
    # A mistyped URL is no path: errors show a path, and would show its password.
    if not re.search(r"://|^postgres\S*:|password\s*=", location):
        return Sqlite(Path(location), team if team == GUEST else None)
    # SQLAlchemy takes libpq's list of hosts only as parameters.
    hosts = found[0] if (found := _SEVERAL_HOSTS.search(location)) else ""
    try:
        url = make_url(_SEVERAL_HOSTS.sub("", location))
    except (ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in ("postgresql", "postgres"):
        raise OffermatchError(
            "The catalog's URL is not understood", "Give a file's path, or postgresql://USER@HOST/NAME."
        )
    if location.split(":", 2)[-1].count("@") > 1:
        raise OffermatchError("The catalog's URL holds more than one @", "In a password, write it as %40.")
    name = url.set(query={}).render_as_string(hide_password=True)
    if hosts:
        name = url.set(query={}, host="HOSTS").render_as_string(hide_password=True).replace("HOSTS", hosts)
        addresses, names, ports = zip(*re.findall(_HOST, hosts), strict=True)
        listed = {"host": ",".join(map(max, addresses, names))} | ({"port": ",".join(ports)} if any(ports) else {})
        url = url.set(query={**PRIMARY, **listed, **url.query})
    return Postgres(url, team, name)

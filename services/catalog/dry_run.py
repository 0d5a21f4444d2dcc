"""Running work up to its commit, SQL included, and keeping none of it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

from sqlalchemy import Connection, Engine, event

_dry_running = ContextVar("rehearsing", default=False)


class _DryRunEnded(Exception):
    """The work got as far as its commit."""


@contextmanager
def dry_run() -> Iterator[None]:
    """The block ends, with no error, where this thread would first commit a write."""
    token = _dry_running.set(True)
    try:
        with suppress(_DryRunEnded):
            yield
    finally:
        _dry_running.reset(token)


def allow_dry_runs(engine: Engine, has_written: Callable[[Any], bool]) -> None:
    @event.listens_for(engine, "commit")
    def stop_short(connection: Connection) -> None:
        if _dry_running.get() and has_written(connection.connection.driver_connection):
            connection.connection.rollback()
            raise _DryRunEnded

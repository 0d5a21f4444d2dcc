"""Running work up to its commit, SQL included, and keeping none of it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

from sqlalchemy import Connection, Engine, event

_rehearsing = ContextVar("rehearsing", default=False)


class _Rehearsed(Exception):
    """The work got as far as its commit."""


@contextmanager
def rehearsal() -> Iterator[None]:
    """The block ends, with no error, where this thread would first commit a write."""
    token = _rehearsing.set(True)
    try:
        with suppress(_Rehearsed):
            yield
    finally:
        _rehearsing.reset(token)


def allow_rehearsals(engine: Engine, has_written: Callable[[Any], bool]) -> None:
    @event.listens_for(engine, "commit")
    def stop_short(connection: Connection) -> None:
        if _rehearsing.get() and has_written(connection.connection.driver_connection):
            connection.connection.rollback()
            raise _Rehearsed

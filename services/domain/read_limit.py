"""A limit on the bytes that one batch reads from the catalog. A batch that passes it is halved.

A batch's own size says nothing of what it reads: short messages can have large offers as candidates, or delete them.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_READ = 64 * 1024 * 1024

_room = ContextVar[int | None]("room", default=None)


class ReadTooMuch(Exception):
    """The work has written nothing yet, and would fit in smaller parts."""


@contextmanager
def limited_reading(items: int) -> Iterator[None]:
    """For this thread's work on so many items. One item cannot be halved, so it reads what it needs."""
    token = _room.set(MOST_READ if items > 1 else None)
    try:
        yield
    finally:
        _room.reset(token)


def room() -> int | None:
    """The bytes that may still be read; None if there is no limit."""
    return _room.get()


def count_read(size: int) -> None:
    if (left := _room.get()) is not None:
        if size >= left:
            raise ReadTooMuch
        _room.set(left - size)


def in_parts(work: Callable[[Sequence[Item]], Result], items: Sequence[Item]) -> Iterator[Result]:
    """Does the work on all the items, in order, in as few parts as the limit allows."""
    pending = [items]
    while pending:
        part = pending.pop()
        try:
            with limited_reading(len(part)):
                result = work(part)
        except ReadTooMuch:
            pending += (part[len(part) // 2 :], part[: len(part) // 2])
        else:
            yield result

"""A stream in pieces."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TypeVar

from offermatch.services.domain.offers import Message

Item = TypeVar("Item")

BATCH_BYTES = 8 * 1024 * 1024


def batched(items: Iterable[Item], size: int, bytes_of: Callable[[Item], int] | None = None) -> Iterator[list[Item]]:
    """As `itertools.batched`, which Python 3.11 lacks. With `bytes_of`, a batch also ends once it has BATCH_BYTES."""
    rest = iter(items)
    while batch := list(one_batch(rest, size, bytes_of) if bytes_of else islice(rest, size)):
        yield batch


def one_batch(items: Iterator[Item], size: int, bytes_of: Callable[[Item], int]) -> Iterator[Item]:
    room = BATCH_BYTES
    for item in islice(items, size):
        yield item
        if (room := room - bytes_of(item)) <= 0:
            return


def message_bytes(message: Message) -> int:
    return len(message.value or b"") + (len(message.unframed.content) if message.unframed else 0)

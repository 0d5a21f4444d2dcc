"""How far each input has been read, and what an input has lost."""

import time
import zlib
from typing import Literal, NamedTuple

from offermatch.services.domain.offers import Message

GapCause = Literal["expired", "truncated"]


class Position(NamedTuple):
    """The next offset to read from a source. Three fields describe the message before it, where they are known."""

    offset: int
    revision: int = 0  # of the commit that stored it
    epoch: int | None = None
    checksum: int | None = None
    read_at: float | None = None  # in Unix seconds, and never before that message's own time
    passed: int = 0  # up to here the log holds only aborted messages and the markers of transactions

    @classmethod
    def after(cls, message: Message) -> "Position":
        return cls(message.offset + 1, 0, message.epoch, checksum(message), max(time.time(), message.sent_at))

    def follows(self, message: Message) -> bool:
        """Whether this is the very message that was read last."""
        return (message.offset + 1, message.epoch, checksum(message)) == (self.offset, self.epoch, self.checksum)

    @property
    def first_unread(self) -> int:
        return max(self.offset, self.passed)


def was_read(message: Message, offset: int, epoch: int | None) -> bool:
    """A log that has lost its end uses the same offsets again, under a later epoch."""
    if epoch is None or message.epoch is None:
        return message.offset < offset
    return (message.epoch, message.offset) < (epoch, offset)


def checksum(message: Message) -> int:
    return zlib.crc32(message.value or b"", zlib.crc32(b"%f %b" % (message.sent_at, message.key or b"")))


class Gap(NamedTuple):
    """Offsets that a partition no longer holds: they expired unread, or were read and then cut off its log."""

    noticed_at: float
    cause: GapCause
    topic: str
    partition: int
    first_offset: int
    end_offset: int

    @property
    def size(self) -> int:
        return self.end_offset - self.first_offset

    def __str__(self) -> str:
        where = f"partition {self.partition} of {self.topic}"
        offsets = f"offsets {self.first_offset} to {self.end_offset - 1}"
        if self.cause == "expired":
            return f"{self.size:,} messages expired unread from {where} ({offsets})"
        return f"the log of {where} was truncated: {offsets} no longer hold what was read there"

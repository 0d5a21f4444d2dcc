"""Whether a partition's log still leads up to a position, and where to read on if it does not."""

import time
from bisect import bisect_left
from dataclasses import dataclass

from offermatch.services.domain.offers import Message
from offermatch.services.domain.positions import Gap, Position
from offermatch.streams.logs import Logs
from offermatch.streams.records import as_message
from offermatch.streams.topics import Cluster, Partition


def expired(partition: Partition, position: Position, start: int) -> Gap | None:
    first = position.first_unread
    return Gap(time.time(), "expired", *partition, first, start) if first < start else None


@dataclass
class LogCheck:
    """Its methods block, and raise KafkaException."""

    cluster: Cluster
    logs: Logs
    partition: Partition
    has_topic_id: bool

    def __call__(self, position: Position) -> tuple[Position, Gap | None]:
        """The position to read from, which is the given one if all is well, and what the log has lost."""
        start, end = (ask([self.partition])[self.partition] for ask in (self.logs.starts, self.logs.ends))
        if position.offset <= start:
            return Position(start, position.revision, passed=position.passed), expired(self.partition, position, start)
        if (parting := self._parting(position, start, end)) is None:
            return position, None
        gap = Gap(time.time(), "truncated", *self.partition, parting, position.offset)
        last = self._message_from(parting - 1) if parting > start else None
        if last and last.offset == parting - 1:
            return Position.after(last)._replace(read_at=position.read_at), gap
        return Position(parting), gap

    def _parting(self, position: Position, start: int, end: int) -> int | None:
        """The first offset that no longer holds what was read there. In doubt, an earlier one."""
        last = self._message_from(position.offset - 1) if position.offset <= end else None
        if last and position.follows(last):
            return None
        if position.epoch is None or not self.has_topic_id:
            # Nothing tells a log that has lost its end from that of a topic that was made again.
            return start if self._differs(position, last, end) or self._rewritten(position, start, end) else None
        # Otherwise the last message may only be missing because the topic is compacted.
        found = self._first_of_later_epoch(position, start, end)
        if found is None and not self._differs(position, last, end):
            return None
        # A broker that is restored from a copy of its disk uses the same epochs again. Then only the time tells.
        signs = [found, self._first_written_later(position), end if end < position.offset else None]
        return min((each for each in signs if each is not None), default=start)

    def _differs(self, position: Position, last: Message | None, end: int) -> bool:
        if not last:
            return end < position.offset
        if position.epoch is not None and last.epoch is not None and last.epoch < position.epoch:
            return True
        return position.checksum is not None and last.offset == position.offset - 1

    def _rewritten(self, position: Position, start: int, end: int) -> bool:
        signs = self._first_of_later_epoch(position, start, end), self._first_written_later(position)
        return signs != (None, None)

    def _first_of_later_epoch(self, position: Position, start: int, end: int) -> int | None:
        """Below the position. Epochs only rise along a log, and each new leader begins one."""
        if (epoch := position.epoch) is None:
            return None

        def is_later(offset: int) -> bool:
            message = self._message_from(offset)
            return message is None or (message.epoch or 0) > epoch

        first = start + bisect_left(range(start, min(end, position.offset)), True, key=is_later)
        message = self._message_from(first)
        return first if message and message.offset < position.offset else None

    def _first_written_later(self, position: Position) -> int | None:
        first = self.logs.first_later_than(self.partition, position.read_at) if position.read_at else None
        return first if first is not None and first < position.offset else None

    def _message_from(self, offset: int) -> Message | None:
        record = self.logs.record_from(self.partition, offset)
        return None if record is None else as_message(record, None, self.cluster)

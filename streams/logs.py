"""Looks into partitions' logs from outside the workers' group."""

import time
from collections.abc import Collection
from functools import cached_property

import confluent_kafka as kafka

from offermatch.streams.clients import TIMEOUT_SECONDS
from offermatch.streams.topics import Cluster, Partition

_OWN = {"enable.auto.commit": False, "enable.partition.eof": True, "auto.offset.reset": "error"}
_ONE_BATCH = {
    "max.partition.fetch.bytes": 16 * 1024,
    "queued.min.messages": 1,
    "fetch.queue.backoff.ms": 10,
    "fetch.wait.max.ms": 10,
}
# A new cluster answers so while it creates its topic of offsets, and any cluster while a group changes brokers.
_NO_COORDINATOR_YET = (
    kafka.KafkaError.NOT_COORDINATOR,
    kafka.KafkaError.COORDINATOR_NOT_AVAILABLE,
    kafka.KafkaError.COORDINATOR_LOAD_IN_PROGRESS,
)


class Logs:
    """Every method blocks, and raises KafkaException. Nothing connects before the first call.

    It uses consumers, since the admin client's calls for offsets can abort the process while a broker is down.
    """

    def __init__(self, cluster: Cluster, timeout: float = TIMEOUT_SECONDS) -> None:
        self._cluster, self._timeout = cluster, timeout
        self._opened: list[kafka.Consumer] = []

    @cached_property
    def _uncommitted(self) -> kafka.Consumer:
        return self._open("read_uncommitted")

    @cached_property
    def _committed(self) -> kafka.Consumer:
        return self._open("read_committed")

    def _open(self, isolation: str) -> kafka.Consumer:
        own = {"group.id": self._cluster.group, "isolation.level": isolation}
        self._opened.append(kafka.Consumer(self._cluster.client_config(_ONE_BATCH) | _OWN | own))
        return self._opened[-1]

    def input_partitions(self) -> list[Partition]:
        topics = self._uncommitted.list_topics(timeout=self._timeout).topics
        return [(name, each) for name in topics if self._cluster.is_input(name) for each in topics[name].partitions]

    def starts(self, partitions: Collection[Partition]) -> dict[Partition, int]:
        return self._offsets(self._uncommitted, partitions, kafka.OFFSET_BEGINNING)

    def ends(self, partitions: Collection[Partition]) -> dict[Partition, int]:
        return self._offsets(self._uncommitted, partitions, kafka.OFFSET_END)

    def stable_ends(self, partitions: Collection[Partition]) -> dict[Partition, int]:
        """Where the first open transaction begins, or else the end. A worker reads no further."""
        return self._offsets(self._committed, partitions, kafka.OFFSET_END)

    def first_later_than(self, partition: Partition, seconds: float) -> int | None:
        found = self._offsets(self._uncommitted, [partition], int(seconds * 1000) + 1)[partition]
        return found if found >= 0 else None

    def group_offsets(self, partitions: Collection[Partition]) -> dict[Partition, int]:
        """Below zero where the group has none."""
        asked, deadline = [kafka.TopicPartition(*each) for each in partitions], time.monotonic() + self._timeout
        while True:
            try:
                return _by_partition(self._committed.committed(asked, self._timeout))
            except kafka.KafkaException as error:
                if error.args[0].code() not in _NO_COORDINATOR_YET or time.monotonic() >= deadline:
                    raise
            time.sleep(0.1)

    def record_from(self, partition: Partition, offset: int) -> kafka.Message | None:
        """The first at or after this offset, aborted or not. None if the log ends before one."""
        self._uncommitted.assign([kafka.TopicPartition(*partition, offset)])
        try:
            record = self._uncommitted.poll(self._timeout)
        finally:
            self._uncommitted.unassign()
        if record is None:
            raise kafka.KafkaException(kafka.KafkaError(kafka.KafkaError._TIMED_OUT))
        if (error := record.error()) and error.code() != kafka.KafkaError._PARTITION_EOF:
            raise kafka.KafkaException(error)
        return None if error else record

    def _offsets(self, consumer: kafka.Consumer, partitions: Collection[Partition], at: int) -> dict[Partition, int]:
        if not partitions:
            return {}
        consumer.poll(0)  # or its reports would pile up through an outage
        asked = [kafka.TopicPartition(*each, at) for each in partitions]
        return _by_partition(consumer.offsets_for_times(asked, self._timeout))

    def close(self) -> None:
        for consumer in self._opened:
            consumer.close()


def _by_partition(answers: list[kafka.TopicPartition]) -> dict[Partition, int]:
    if error := next((each.error for each in answers if each.error), None):
        raise kafka.KafkaException(error)
    return {(each.topic, each.partition): each.offset for each in answers}

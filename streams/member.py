"""One Kafka consumer in the workers' group. It fetches nothing until it is told where to start."""

import threading
from collections.abc import Mapping
from contextlib import suppress

import confluent_kafka as kafka

from offermatch.services.domain.errors import OffermatchError
from offermatch.streams.clients import TIMEOUT_SECONDS
from offermatch.streams.topics import Cluster, log

Partition = tuple[str, int]

_DEFAULTS = {
    "fetch.wait.max.ms": 20,
    "fetch.queue.backoff.ms": 20,
    "queued.max.messages.kbytes": 16 * 1024,
    "session.timeout.ms": 10_000,  # how long a killed worker keeps its partitions
    "heartbeat.interval.ms": 1_000,  # a rebalance goes unnoticed
    "topic.metadata.refresh.interval.ms": 10_000,  # and a new shop's topic unseen
}
_FIXED = {
    "enable.auto.commit": False,
    "auto.offset.reset": "earliest",
    "group.protocol": "classic",
    "partition.assignment.strategy": "roundrobin,range",  # both revoke everything first
}


class Member:
    def __init__(self, cluster: Cluster, badge: str) -> None:
        self._cluster = cluster
        self.assigned: list[Partition] | None = None
        self.offsets: dict[Partition, int] | None = None  # the next to fetch; a rebalance takes them away
        self.fetched: list[kafka.Message] = []  # and these too
        self._fetching = False
        config = cluster.client_config(_DEFAULTS) | _FIXED | {"group.id": cluster.group}
        self._consumer = kafka.Consumer(config | {"client.id": f"{config['client.id']}{badge}"})
        self._consumer.subscribe(cluster.subscription, on_assign=self._on_assign, on_revoke=self._on_revoke)

    def _on_assign(self, consumer: kafka.Consumer, partitions: list[kafka.TopicPartition]) -> None:
        self.assigned = [(each.topic, each.partition) for each in partitions]
        consumer.assign([])
        self.offsets, self.fetched, self._fetching = None, [], False

    def _on_revoke(self, consumer: kafka.Consumer, partitions: list[kafka.TopicPartition]) -> None:
        consumer.unassign()
        self.assigned, self.offsets, self.fetched, self._fetching = None, None, [], False

    def fetch(self, size: int, wait: float) -> None:
        if self.offsets and not self._fetching:
            self._consumer.assign([kafka.TopicPartition(*place, offset) for place, offset in self.offsets.items()])
            self._fetching = True
        for record in self._consumer.consume(size, wait):
            if error := record.error():
                if error.fatal():
                    raise OffermatchError(self._cluster.explain(error).cause, "Start the worker again.")
                log.warning("%s", self._cluster.explain(error))
            elif self.offsets is not None:  # else a rebalance came during the call
                self.offsets[record.topic() or "", record.partition() or 0] = (record.offset() or 0) + 1
                self.fetched.append(record)

    def idle(self) -> None:
        """Pauses the partitions, and polls, which keeps the membership and answers a rebalance."""
        if self._fetching:
            self._consumer.assign([])  # unlike the client's own pause, it leaves no doubt where fetching resumes
            self._fetching = False
        self._consumer.poll(0)

    def commit(self, ends: Mapping[Partition, int]) -> None:
        ours = [kafka.TopicPartition(*place, end) for place, end in ends.items() if place in (self.assigned or ())]
        if ours:
            with suppress(kafka.KafkaException):  # it fails during a rebalance, and the next one makes up for it
                self._consumer.commit(offsets=ours)

    def leave(self) -> None:
        # In the middle of a rebalance this can block for good, and nothing depends on it.
        leaving = threading.Thread(target=self._consumer.close, daemon=True)
        leaving.start()
        leaving.join(TIMEOUT_SECONDS)

"""One Kafka consumer in the workers' group. It fetches nothing until it is told where to start."""

import threading
from collections import deque
from collections.abc import Mapping
from contextlib import suppress

import confluent_kafka as kafka

from offermatch.services.domain.errors import OffermatchError
from offermatch.streams.clients import TIMEOUT_SECONDS
from offermatch.streams.consuming import consume
from offermatch.streams.cursor import Cursor
from offermatch.streams.topics import Cluster, Partition, log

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
    "auto.offset.reset": "error",  # or the client would step over a gap in silence
    "enable.partition.eof": True,
    "group.protocol": "classic",
    "partition.assignment.strategy": "roundrobin,range",  # both revoke everything first
}
_OF_A_PARTITION = (kafka.KafkaError._PARTITION_EOF, kafka.KafkaError._AUTO_OFFSET_RESET)


class Member:
    def __init__(self, cluster: Cluster, badge: str) -> None:
        self._cluster = cluster
        self.assigned: list[Partition] | None = None
        self.cursors: dict[Partition, Cursor] | None = None  # a rebalance takes them away
        self.fetched: deque[kafka.Message] = deque()  # and these: records, ends of logs and offsets out of range
        self._fetching = False
        self._answered = False  # a fetch was, since the last rebalance
        self._complaint = ""  # the client's latest since then
        config = cluster.client_config(_DEFAULTS) | _FIXED | {"group.id": cluster.group}
        self._consumer = kafka.Consumer(config | {"client.id": f"{config['client.id']}{badge}"})
        self._consumer.subscribe(cluster.subscription, on_assign=self._on_assign, on_revoke=self._on_revoke)

    def _on_assign(self, consumer: kafka.Consumer, partitions: list[kafka.TopicPartition]) -> None:
        self.assigned = [(each.topic, each.partition) for each in partitions if self._cluster.is_input(each.topic)]
        self._answered, self._complaint = False, ""
        self.end_runs()

    def _on_revoke(self, consumer: kafka.Consumer, partitions: list[kafka.TopicPartition]) -> None:
        consumer.unassign()
        self.assigned, self.cursors, self.fetched, self._fetching = None, None, deque(), False

    def end_runs(self) -> None:
        self._consumer.assign([])
        self.cursors, self.fetched, self._fetching = None, deque(), False

    def fetch(self, size: int, wait: float) -> None:
        if self.cursors and not self._fetching:
            self._consumer.assign([kafka.TopicPartition(*at, each.resume()) for at, each in self.cursors.items()])
            self._fetching = True
        for record in consume(self._consumer, size, wait):
            if (error := record.error()) and error.code() not in _OF_A_PARTITION:
                if error.fatal():
                    raise OffermatchError(self._cluster.explain(error).cause, "Start the worker again.")
                self._complaint = f". {self._cluster.explain(error)}"
                log.warning("%s", self._cluster.explain(error))
            elif self._fetching:  # else a rebalance came during the call
                self.fetched.append(record)
                self._answered = True

    def trouble(self) -> str | None:
        """Why no message can come, though the brokers may answer. Any thread may ask."""
        if self.assigned is None:  # after a restart, the broker first waits out the sessions of before
            return f"the worker waits for the group {self._cluster.group} to assign partitions{self._complaint}"
        if self.cursors is None or (self.cursors and not self._answered):
            return f"the worker has not begun to read its partitions{self._complaint}"
        return None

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

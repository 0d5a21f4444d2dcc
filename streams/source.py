"""Messages from Kafka. The catalog, not the consumer group, knows where to carry on.

Each partition is read in one unbroken run that starts at the catalog's position, and the app settles every batch
that it is given, in order. So whatever comes before a message is committed or ahead of it in line, even on a worker
that has since lost the partition. Where a run might break, what was fetched is dropped and a new run starts.
"""

import threading
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress

import confluent_kafka as kafka

from offermatch.schemas.events import Origin
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import Message
from offermatch.services.domain.ports import Catalog
from offermatch.streams.clients import TIMEOUT_SECONDS
from offermatch.streams.topics import Cluster, log

Partition = tuple[str, int]

BATCH_BYTES = 8 * 1024 * 1024
PAUSE_AFTER = 3.0  # seconds without a read
CONFIRM_EVERY = 3.0  # seconds, while no message comes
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


class KafkaSource:
    def __init__(self, cluster: Cluster, catalog: Catalog, badge: str = "") -> None:
        """Every member of the group must wear the same `badge`, at the end of its client id."""
        self._cluster, self._catalog, self._badge = cluster, catalog, badge
        self.admitted = False  # it has joined the group, and found no stranger there
        self._assigned: list[Partition] | None = None
        self._topic_ids: dict[str, str] = {}
        self._next: dict[Partition, int] | None = None  # to fetch; None until the catalog has been asked
        self._fetching = False
        self._unconfirmed: list[kafka.Message] = []
        self._ready: deque[Message] = deque()
        self._last_read = self._last_confirmed = time.monotonic()
        self._lock, self._closed = threading.Lock(), threading.Event()
        config = cluster.client_config(_DEFAULTS) | _FIXED | {"group.id": cluster.group}
        with cluster.explained():
            self._consumer = kafka.Consumer(config | {"client.id": f"{config['client.id']}{badge}"})
        self._consumer.subscribe(cluster.subscription, on_assign=self._on_assign, on_revoke=self._on_revoke)
        threading.Thread(target=self._stay_in_the_group, daemon=True).start()

    def _on_assign(self, consumer: kafka.Consumer, partitions: list[kafka.TopicPartition]) -> None:
        self._assigned = [(each.topic, each.partition) for each in partitions]
        self._break_off()

    def _on_revoke(self, consumer: kafka.Consumer, partitions: list[kafka.TopicPartition]) -> None:
        self._assigned = None
        self._break_off()
        consumer.unassign()

    def _break_off(self) -> None:
        self._pause()
        self._next, self._unconfirmed, self._ready = None, [], deque()

    def _pause(self) -> None:
        """Unlike the client's own pause, this leaves no doubt about the offset at which fetching resumes."""
        self._consumer.assign([])
        self._fetching = False

    def _stay_in_the_group(self) -> None:
        """While the app waits for a server and reads nothing, somebody must still poll."""
        while not self._closed.wait(0.5):
            with self._lock, suppress(kafka.KafkaException):
                if time.monotonic() - self._last_read > PAUSE_AFTER and not self._closed.is_set():
                    if self._fetching:
                        self._pause()
                    self._consumer.poll(0)

    def read(self, size: int, wait: float) -> list[Message] | None:
        with self._lock, self._cluster.explained():
            try:
                if not self._ready:
                    self._fetch(size, wait)
                    self._confirm()
            finally:
                self._last_read = time.monotonic()
            batch: list[Message] = []
            room = BATCH_BYTES
            while self._ready and len(batch) < size and room > 0:
                batch.append(self._ready.popleft())
                room -= len(batch[-1].value or b"")
            return batch

    def _fetch(self, size: int, wait: float) -> None:
        if self._assigned is not None and self._next is None:
            self._next = self._stored_positions(self._assigned)
        if self._unconfirmed:
            self._pause()
            self._consumer.poll(0)
            return
        if self._next and not self._fetching:
            self._consumer.assign([kafka.TopicPartition(*place, offset) for place, offset in self._next.items()])
            self._fetching = True
        for record in self._consumer.consume(size, wait):
            if error := record.error():
                if error.fatal():
                    raise OffermatchError(self._cluster.explain(error).cause, "Start the worker again.")
                log.warning("%s", self._cluster.explain(error))
            elif self._next is not None:  # else a rebalance came during the call
                self._next[record.topic() or "", record.partition() or 0] = (record.offset() or 0) + 1
                self._unconfirmed.append(record)

    def _stored_positions(self, partitions: list[Partition]) -> dict[Partition, int]:
        if not self.admitted:
            self._refuse_strangers()
        self._topic_ids = self._current_ids()
        names = {place: self._source(*place) for place in partitions if place[0] in self._topic_ids}
        stored = self._catalog.positions(names.values())
        return {
            place: stored[name].offset if name in stored else kafka.OFFSET_BEGINNING for place, name in names.items()
        }

    def _refuse_strangers(self) -> None:
        """Only after joining: by then a killed worker is out of the group, and one that started with us is in."""
        if any(not member.endswith(self._badge) for member in self._cluster.members()):
            raise OffermatchError(
                f"The group {self._cluster.group} has a member that does not share this worker's catalog",
                "Give all workers one PostgreSQL catalog and one Milvus, or give this one another --topic-prefix.",
            )
        self.admitted = True

    def _confirm(self) -> None:
        """A record does not say which topic of that name it is from, and the client reads on into a new one."""
        if not self._unconfirmed and time.monotonic() - self._last_confirmed < CONFIRM_EVERY:
            return
        # Also with nothing assigned: the client itself is silent while the brokers are down.
        if self._current_ids() != self._topic_ids and self._next is not None:
            log.info("a topic was deleted or made again")
            self._break_off()
        self._ready.extend(map(self._message, self._unconfirmed))
        self._unconfirmed, self._last_confirmed = [], time.monotonic()

    def _current_ids(self) -> dict[str, str]:
        return self._cluster.topic_ids({self._cluster.topic("offers"), *(topic for topic, _ in self._assigned or ())})

    def _source(self, topic: str, partition: int) -> str:
        """By topic id, since a topic that is made again counts its offsets from zero."""
        return f"kafka:{self._topic_ids[topic]}:{partition}"

    def _message(self, record: kafka.Message) -> Message:
        topic, partition, offset = record.topic() or "", record.partition() or 0, record.offset() or 0
        origin, source = Origin(topic, partition, offset), self._source(topic, partition)
        shop, verdict = self._cluster.shop_of(topic), topic == self._cluster.topic("verdicts")
        return Message(record.value(), origin, source, offset, record.key(), shop, verdict=verdict)

    def acknowledge(self, messages: Sequence[Message]) -> None:
        ends = {(each.origin.topic or "", each.origin.partition or 0): each.offset + 1 for each in messages}
        ours = [kafka.TopicPartition(*place, end) for place, end in ends.items() if place in (self._assigned or ())]
        with suppress(kafka.KafkaException):  # it fails during a rebalance, and the next one makes up for it
            if ours:
                self._consumer.commit(offsets=ours)

    def close(self) -> None:
        self._closed.set()
        # Leaving the group in the middle of a rebalance can block for good, and nothing depends on it.
        with self._lock:
            leaving = threading.Thread(target=self._consumer.close, daemon=True)
            leaving.start()
        leaving.join(TIMEOUT_SECONDS)

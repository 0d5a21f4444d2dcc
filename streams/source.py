"""Offers from Kafka. The catalog, not the consumer group, knows where to carry on."""

import threading
from collections.abc import Sequence
from contextlib import suppress

import confluent_kafka as kafka

from offermatch.schemas.events import Origin
from offermatch.services.domain.offers import Message
from offermatch.services.domain.ports import Catalog
from offermatch.streams.topics import TIMEOUT_SECONDS, Cluster, log

Partition = tuple[str, int]


class KafkaSource:
    def __init__(self, cluster: Cluster, catalog: Catalog) -> None:
        self._cluster, self._catalog = cluster, catalog
        self._topic_ids: dict[str, str] = {}
        self._last_offsets: dict[Partition, int] = {}
        self._held: list[kafka.Message] = []
        self._unreachable: kafka.KafkaError | None = None
        self._consumer = kafka.Consumer(
            cluster.client_config()
            | {
                "group.id": cluster.topic("worker"),
                "enable.auto.commit": False,
                "auto.offset.reset": "earliest",
                "fetch.wait.max.ms": 20,
                "fetch.queue.backoff.ms": 20,
                "session.timeout.ms": 10_000,  # how long a killed worker keeps its partitions
                "topic.metadata.refresh.interval.ms": 10_000,  # and a new shop's topic goes unseen
                "error_cb": self._note_error,
            }
        )
        self._consumer.subscribe([cluster.offers_pattern], on_assign=self._start_at_stored_positions)

    def _note_error(self, error: kafka.KafkaError) -> None:
        if error.code() == kafka.KafkaError._ALL_BROKERS_DOWN:
            self._unreachable = error

    def _start_at_stored_positions(self, consumer: kafka.Consumer, partitions: list[kafka.TopicPartition]) -> None:
        self._topic_ids.clear()
        self._last_offsets.clear()
        positions = {}
        try:
            names = [self._source(each.topic, each.partition) for each in partitions]
            stored = self._catalog.positions(names)
            positions = {at: stored[name].offset for at, name in enumerate(names) if name in stored}
        finally:
            # If the lookup failed, the start is safe: the matcher skips what it has already committed.
            for at, partition in enumerate(partitions):
                partition.offset = positions.get(at, kafka.OFFSET_BEGINNING)
            consumer.assign(partitions)

    def _source(self, topic: str, partition: int) -> str:
        """By topic id, since a topic that is made again counts its offsets from zero."""
        if topic not in self._topic_ids:
            self._topic_ids[topic] = self._cluster.topic_id(topic)
        return f"kafka:{self._topic_ids[topic]}:{partition}"

    def read(self, size: int, wait: float) -> list[Message] | None:
        with self._cluster.explained():
            # What was fetched is held until it is handed on, so an error here loses nothing.
            self._held = self._held or self._consumer.consume(size, wait)
            if self._unreachable and not self._held:
                self._consumer.list_topics(timeout=TIMEOUT_SECONDS)
            self._unreachable = None
        for error in filter(None, (record.error() for record in self._held)):
            log.warning("Kafka reports: %s", error.str())
        messages = [self._message(record) for record in self._held if not record.error()]
        self._held = []
        return messages

    def _message(self, record: kafka.Message) -> Message:
        topic, partition, offset = record.topic() or "", record.partition() or 0, record.offset() or 0
        if offset <= self._last_offsets.get((topic, partition), -1):
            self._topic_ids.pop(topic, None)
        self._last_offsets[topic, partition] = offset
        origin, source = Origin(topic, partition, offset), self._source(topic, partition)
        return Message(record.value(), origin, source, offset, record.key(), self._cluster.shop_of(topic))

    def acknowledge(self, messages: Sequence[Message]) -> None:
        ends = {(each.origin.topic or "", each.origin.partition or 0): each.offset + 1 for each in messages}
        with suppress(kafka.KafkaException):  # it fails during a rebalance, and the next one makes up for it
            self._consumer.commit(offsets=[kafka.TopicPartition(*place, end) for place, end in ends.items()])

    def close(self) -> None:
        # Leaving the group in the middle of a rebalance can block for good, and nothing depends on it.
        leaving = threading.Thread(target=self._consumer.close, daemon=True)
        leaving.start()
        leaving.join(TIMEOUT_SECONDS)

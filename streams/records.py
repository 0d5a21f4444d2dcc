"""Kafka's records as messages, and its partitions as the catalog's sources."""

import confluent_kafka as kafka

from offermatch.schemas.events import Origin
from offermatch.services.domain.offers import Message
from offermatch.streams.topics import Cluster, Partition

NO_TOPIC_ID = str(kafka.Uuid(0, 0))  # what a broker without topic ids gives for every topic


def source_name(partition: Partition, topic_id: str) -> str:
    """By topic id where there is one, since a topic that is made again counts its offsets from zero."""
    topic, number = partition
    return f"kafka:{'@' + topic if topic_id == NO_TOPIC_ID else topic_id}:{number}"


def partition_of(record: kafka.Message) -> Partition:
    return record.topic() or "", record.partition() or 0


def epoch_of(record: kafka.Message) -> int | None:
    epoch = record.leader_epoch()
    return None if epoch is None or epoch < 0 else epoch


def as_message(record: kafka.Message, source: str | None, cluster: Cluster) -> Message:
    (topic, partition), offset = partition_of(record), record.offset() or 0
    return Message(
        record.value(),
        Origin(topic, partition, offset),
        source,
        offset,
        record.key(),
        cluster.shop_of(topic),
        verdict=topic == cluster.topic("verdicts"),
        sent_at=max(record.timestamp()[1], 0) / 1000,
        epoch=epoch_of(record),
        mapping=cluster.producers.mappings.get(topic),
    )

"""A plain client's view of the topics."""

import json
import struct
from contextlib import contextmanager
from pathlib import Path

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Producer, TopicPartition
from confluent_kafka.admin import AdminClient
from support import eventually, server


def produce(cluster, topic, records):
    producer = Producer(cluster.client_config())
    for key, value in records:
        producer.produce(cluster.topic(topic), value, key)
    assert producer.flush(30) == 0


def take(source, count):
    messages = []
    eventually(lambda: messages.extend(source.read(count - len(messages), 0.1)) or len(messages) >= count)
    return messages


def delete_topic(cluster, name):
    admin, topic = AdminClient(cluster.client_config()), cluster.topic(name)
    admin.delete_topics([topic])[topic].result()
    eventually(lambda: cluster.missing([topic]))


def make_again(cluster, name, partitions):
    delete_topic(cluster, name)
    cluster.create_missing([topic := cluster.topic(name)], partitions)
    eventually(lambda: not cluster.missing([topic]))


def expire(cluster, name, before):
    """As retention does, on the first partition."""
    admin = AdminClient(cluster.client_config())
    [deletion] = admin.delete_records([TopicPartition(cluster.topic(name), 0, before)]).values()
    deletion.result()


def cut_log(cluster, name, offset, partition=0):
    """With the broker killed: cuts the segment before the first batch at or after `offset`, as a power cut would."""
    [segment] = Path(server("DATA"), "kafka/data", f"{cluster.topic(name)}-{partition}").glob("*.log")
    content, at = segment.read_bytes(), 0
    while at < len(content) and (header := struct.unpack_from(">qi", content, at))[0] < offset:
        at += 12 + header[1]
    segment.write_bytes(content[:at])


@contextmanager
def open_transaction(cluster, topic, records):
    """The broker has the records while the block runs. Then they are aborted."""
    producer = Producer(cluster.client_config() | {"transactional.id": cluster.topic("shop"), "retry.backoff.ms": 10})
    producer.init_transactions(60)
    producer.begin_transaction()
    for key, value in records:
        producer.produce(cluster.topic(topic), value, key)
    assert producer.flush(30) == 0
    yield
    producer.abort_transaction(60)


def read_topic(cluster, name):
    """Every committed event, in the order of `sequence`."""
    events = [json.loads(record.value()) | {"key": record.key()} for record in read_records(cluster, name)]
    return sorted(events, key=lambda event: event["sequence"])


def read_records(cluster, name):
    """Every committed record, each partition's in order."""
    options = {"group.id": "test", "enable.partition.eof": True, "enable.auto.commit": False, "fetch.wait.max.ms": 10}
    consumer, topic, records = Consumer(cluster.client_config() | options), cluster.topic(name), []
    unread = set(consumer.list_topics(topic, timeout=30).topics[topic].partitions)
    consumer.assign([TopicPartition(topic, partition, OFFSET_BEGINNING) for partition in unread])
    while unread:
        record = consumer.poll(30)
        if not record.error():
            records.append(record)
        elif record.error().code() == KafkaError._PARTITION_EOF:
            unread.discard(record.partition())
    consumer.close()
    return records

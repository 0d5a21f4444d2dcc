"""A plain client's view of the topics."""

import json

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Producer, TopicPartition


def produce(cluster, topic, records):
    producer = Producer(cluster.client_config())
    for key, value in records:
        producer.produce(cluster.topic(topic), value, key)
    assert producer.flush(30) == 0


def read_topic(cluster, name):
    """Every committed event, in the order of `sequence`."""
    options = {"group.id": "test", "enable.partition.eof": True, "enable.auto.commit": False, "fetch.wait.max.ms": 10}
    consumer, topic, events = Consumer(cluster.client_config() | options), cluster.topic(name), []
    unread = set(consumer.list_topics(topic, timeout=30).topics[topic].partitions)
    consumer.assign([TopicPartition(topic, partition, OFFSET_BEGINNING) for partition in unread])
    while unread:
        record = consumer.poll(30)
        if not record.error():
            events.append(json.loads(record.value()) | {"key": record.key()})
        elif record.error().code() == KafkaError._PARTITION_EOF:
            unread.discard(record.partition())
    consumer.close()
    return sorted(events, key=lambda event: event["sequence"])

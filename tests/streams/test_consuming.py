from contextlib import closing

import confluent_kafka as kafka
import pytest

from offermatch.streams import consuming


@pytest.mark.servers
def test_a_backlog_of_large_records_is_fetched_in_parts(cluster, monkeypatch):
    monkeypatch.setattr(consuming, "BATCH_BYTES", 100_000)
    cluster.create_missing([topic := cluster.topic("offers")], 1)
    producer = kafka.Producer(cluster.client_config({}))
    for size in [1_000] * 128 + [10] * 300:
        producer.produce(topic, b"x" * size)
    producer.flush()
    with closing(kafka.Consumer(cluster.client_config({}) | {"group.id": cluster.group})) as consumer:
        consumer.assign([kafka.TopicPartition(topic, 0, 0)])
        parts = [[record.offset() for record in consuming.consume(consumer, 300, 30)] for _ in range(2)]
    assert parts == [list(range(128)), list(range(128, 428))]

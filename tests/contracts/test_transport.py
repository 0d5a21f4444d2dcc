import json
from contextlib import closing
from types import SimpleNamespace

import pytest
from confluent_kafka.admin import AdminClient, ConfigResource
from kafka_support import produce, read_topic, take
from support import eventually, read_lines, write_feed

from offermatch.services.domain.changes import Outgoing
from offermatch.services.domain.errors import Unavailable
from offermatch.services.feeds.files import Feed, FileSource
from offermatch.services.feeds.logs import FileSink
from offermatch.streams.sink import KafkaSink
from offermatch.streams.source import KafkaSource

VALUES = [b"one", b"\xff two", b"three"]


def events(*sequences, topic="decisions"):
    return [Outgoing(each, topic, b"key", json.dumps({"sequence": each}).encode()) for each in sequences]


def fencing_sink(cluster):
    sink = KafkaSink(cluster)
    sink.fence()
    return sink


@pytest.fixture(params=["files", pytest.param("kafka", marks=pytest.mark.servers)])
def transport(request, tmp_path, empty_catalog):
    if request.param == "files":
        return SimpleNamespace(
            source=lambda: FileSource([Feed(write_feed("feed", VALUES))]),
            sink=lambda: FileSink(tmp_path),
            read=lambda topic: read_lines(f"{topic}.jsonl"),
        )
    cluster = request.getfixturevalue("cluster")
    cluster.create_missing(cluster.topics, 1)
    produce(cluster, "offers", [(None, value) for value in VALUES])
    return SimpleNamespace(
        source=lambda: KafkaSource(cluster, empty_catalog),
        sink=lambda: fencing_sink(cluster),
        read=lambda topic: read_topic(cluster, topic),
    )


def test_a_source_gives_the_same_bytes_and_places_until_the_catalog_moves(transport):
    runs = []
    for _ in range(2):
        with closing(transport.source()) as source:
            runs.append(take(source, 3))
            source.acknowledge(runs[-1])
    assert runs[0] == runs[1]
    assert [(each.value, each.offset) for each in runs[0]] == list(zip(VALUES, range(3), strict=True))
    assert runs[0][0].source


def test_a_sink_delivers_each_event_to_its_topic(transport):
    for batch in (events(1, 2) + events(3, topic="dead-letters"), events(4)):
        with closing(transport.sink()) as sink:
            sink.send(batch)
    eventually(lambda: [each["sequence"] for each in transport.read("decisions")] == [1, 2, 4])
    assert [each["sequence"] for each in transport.read("dead-letters")] == [3]


def test_a_line_that_a_crash_cut_short_is_dropped(tmp_path):
    (tmp_path / "decisions.jsonl").write_bytes(b'{"sequence": 1}\n{"sequ')
    with closing(FileSink(tmp_path)) as sink:
        sink.send(events(2))
    assert read_lines("decisions.jsonl") == [{"sequence": 1}, {"sequence": 2}]


@pytest.mark.servers
def test_a_new_relay_fences_the_old_one(cluster):
    cluster.create_missing(cluster.topics, 1)
    with closing(fencing_sink(cluster)) as old:
        old.send(events(1))
        with closing(fencing_sink(cluster)) as new:
            new.send(events(2))
        for _ in range(2):
            with pytest.raises(Unavailable, match="fenced"):
                old.send(events(3))
    assert [each["sequence"] for each in read_topic(cluster, "decisions")] == [1, 2]


@pytest.mark.servers
def test_decisions_and_products_are_made_compacted(cluster):
    cluster.create_missing(cluster.topics, 2)
    eventually(lambda: not cluster.missing(cluster.topics))
    admin = AdminClient(cluster.client_config())
    asked = admin.describe_configs([ConfigResource("topic", topic) for topic in cluster.topics])
    compacted = {each.name for each, reply in asked.items() if reply.result()["cleanup.policy"].value == "compact"}
    assert compacted == {cluster.topic("decisions"), cluster.topic("products")}

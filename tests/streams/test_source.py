"""The Kafka source under rebalances, stalls, and topics that are made again."""

import time
from contextlib import closing

import pytest
from kafka_support import make_again, produce, take
from support import eventually
from watch_support import free_address, scrape, troubles

from offermatch.services.domain.changes import Changes
from offermatch.services.domain.errors import Unavailable
from offermatch.services.domain.positions import Position
from offermatch.services.domain.steps import Stopwatch
from offermatch.streams import source as sources
from offermatch.streams.metrics import Metrics
from offermatch.streams.source import BATCH_BYTES, KafkaSource
from offermatch.streams.topics import Cluster
from offermatch.streams.watching.endpoint import served
from offermatch.streams.watching.health import Health

pytestmark = pytest.mark.servers


def fill(cluster, count, partitions=1, size=1):
    cluster.create_missing(cluster.topics, partitions)
    produce(cluster, "offers", [(str(number), b"x" * size) for number in range(count)])


def commit(catalog, messages):
    catalog.commit(Changes(positions={each.source: Position.after(each) for each in messages}), catalog.head().revision)


def offsets(messages):
    return [each.offset for each in messages]


def test_reading_starts_at_the_catalogs_position_once_the_catalog_answers(cluster, empty_catalog, monkeypatch):
    fill(cluster, 5)
    with closing(KafkaSource(cluster, empty_catalog)) as source:
        read = take(source, 4)
        commit(empty_catalog, read[:2])
        source.acknowledge(read)

    def down(_):
        raise Unavailable("The catalog", "down", "Wait.")

    with closing(KafkaSource(cluster, empty_catalog)) as source:
        with monkeypatch.context() as outage, pytest.raises(Unavailable):  # noqa: PT012
            outage.setattr(empty_catalog, "positions", down)
            take(source, 1)
        assert offsets(take(source, 3)) == [2, 3, 4]


def test_a_stall_keeps_the_membership_and_skips_nothing(cluster, empty_catalog, monkeypatch):
    monkeypatch.setattr(sources, "PAUSE_AFTER", 0.2)
    fill(cluster, 100)
    impatient = {"max.poll.interval.ms": "6000", "session.timeout.ms": "6000"}
    with closing(KafkaSource(Cluster(cluster.address, cluster.prefix, options=impatient), empty_catalog)) as source:
        read = take(source, 10)
        time.sleep(8)
        assert len(cluster.members()) == 1
        # Had it lost its partition, it would start again at the catalog's position, zero.
        assert offsets(read + take(source, 90)) == list(range(100))


def test_no_run_has_a_gap_while_members_come_and_go(cluster, empty_catalog):
    """Nothing in flight is committed, so every run must start where the catalog stands."""
    fill(cluster, 4_000, partitions=4)
    runs = {}

    def read(source):
        batch = source.read(7, 0.05)
        for each in batch:
            last = runs.get((source, each.source))
            assert each.offset in (stored.get(each.source, 0), None if last is None else last + 1)
            runs[source, each.source] = each.offset
        return batch

    with closing(KafkaSource(cluster, empty_catalog)) as first:
        done = take(first, 20)
        commit(empty_catalog, done)
        stored = {each.source: each.offset + 1 for each in done}
        runs |= {(first, each.source): each.offset for each in done}
        with closing(KafkaSource(cluster, empty_catalog)) as second:
            eventually(lambda: [read(first), read(second)][1])
        handed_over = {name for source, name in runs if source is second}
        eventually(lambda: any(each.source in handed_over for _ in range(50) for each in read(first)))


@pytest.mark.parametrize("count", [1, 3, 9], ids=["shorter", "as long", "longer"])
def test_a_topic_that_is_made_again_is_read_from_its_start(cluster, empty_catalog, count):
    fill(cluster, 3)
    with closing(KafkaSource(cluster, empty_catalog)) as source:
        old = take(source, 3)
        commit(empty_catalog, old)
        make_again(cluster, "offers", 1)
        produce(cluster, "offers", [(None, b"anew")] * count)
        new = take(source, count)
    assert [(each.value, each.offset) for each in new] == [(b"anew", offset) for offset in range(count)]
    assert old[0].source not in {each.source for each in new}


def test_it_is_not_ready_while_the_group_waits_for_a_silent_member(cluster, empty_catalog):
    """As after a restart of the broker, which waits for the members that it had before."""
    fill(cluster, 1)
    health, address = Health(metrics := Metrics(Stopwatch())), free_address()
    silent = KafkaSource(cluster, empty_catalog)
    take(silent, 1)
    with served(address, metrics, health), closing(KafkaSource(cluster, empty_catalog)) as source:
        health.not_reading = source.trouble
        with closing(silent), silent._reading:
            eventually(lambda: len(cluster.members()) == 2)
            assert source.read(1, 0.2) == []
            assert "waits for the group" in troubles(address)["kafka"]
            assert scrape(address, "waiting") == {"read": 1}
        take(source, 1)
        assert troubles(address) == {}


def test_only_what_comes_on_the_verdicts_topic_is_a_verdict(cluster, empty_catalog):
    names = ("offers", "offers.verdicts", "verdicts", "verdicts.other")
    cluster.create_missing([cluster.topic(name) for name in names], 1)
    for name in reversed(names):
        produce(cluster, name, [(None, name)])
    with closing(KafkaSource(cluster, empty_catalog)) as source:
        read = {(each.value, each.shop, each.verdict) for each in take(source, 3)}
    assert read == {(b"offers", None, False), (b"offers.verdicts", "verdicts", False), (b"verdicts", None, True)}


def test_large_messages_make_short_batches(cluster, empty_catalog):
    fill(cluster, 30, size=900_000)
    with closing(KafkaSource(cluster, empty_catalog)) as source:
        batches = []
        eventually(lambda: batches.append(source.read(512, 1)) or sum(map(len, batches)) == 30)
    assert max(map(len, batches)) <= BATCH_BYTES // 900_000 + 1
    assert [each.offset for batch in batches for each in batch] == list(range(30))

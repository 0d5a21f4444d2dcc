"""Logs that lose their start or their end, on the real broker."""

import time
from contextlib import ExitStack, closing

import pytest
from chaos.faults import stack
from kafka_support import cut_log, expire, make_again, open_transaction, take
from support import eventually

from offermatch.services.catalog.databases import connect
from offermatch.services.catalog.sql import SqlCatalog
from offermatch.services.domain.changes import Changes
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.positions import Position
from offermatch.streams import inputs
from offermatch.streams import source as sources
from offermatch.streams.gaps import LogCheck
from offermatch.streams.inputs import check_inputs
from offermatch.streams.logs import Logs
from offermatch.streams.topics import Cluster
from streams.reading import Reader, WithoutTopicIds, send, values

pytestmark = pytest.mark.servers


def create(cluster, *names):
    topics = [cluster.topic(name) for name in names or ["offers"]]
    cluster.create_missing(topics, 1)
    eventually(lambda: not cluster.missing(topics))


@pytest.fixture
def reader(cluster, empty_catalog):
    create(cluster)
    with closing(Reader(cluster, empty_catalog)) as opened:
        yield opened


def test_a_log_that_lost_its_end_is_read_from_where_it_parts(cluster, caplog):
    """The cases share one restart of the broker. Each has read 200 messages, of which the log keeps 100."""
    news = {"running": 120, "stopped-shorter": 20, "stopped-as-long": 100, "stopped-longer": 120, "whole": 20}
    with ExitStack() as opened:
        readers = {}
        for name in news:
            own = Cluster(cluster.address, f"{cluster.prefix}{name}.", options={"session.timeout.ms": "6000"})
            catalog = opened.enter_context(closing(SqlCatalog(connect(f"{name}.db"), "encoder")))
            readers[name] = opened.enter_context(closing(Reader(own, catalog, f"{name}.db")))
            create(own)
            send(own, "kept", 100)
            send(own, "cut", 100)
            assert len(readers[name].start().up_to(b"cut 99")) == 200
            if name != "running":
                readers[name].close()
        stack("kill", "kafka")
        try:
            for name in news.keys() - {"whole"}:
                cut_log(readers[name].cluster, "offers", 100)
        finally:
            stack("start", "kafka")
        for name, reader in reversed(readers.items()):
            send(reader.cluster, "new", news[name])
            new = values("new", news[name])
            assert (reader if reader.source else reader.start()).up_to(new[-1]) == new, name
            assert reader.gaps() == [("truncated", 100, 200)] * (name != "whole"), name

        # The client has now seen a later epoch than a new topic of that name begins with.
        make_again(readers["running"].cluster, "offers", 1)
        send(readers["running"].cluster, "anew", 1)
        assert readers["running"].up_to(b"anew 0") == [b"anew 0"]
    assert caplog.text.count("was truncated: offsets 100 to 199") == 4
    with pytest.raises(OffermatchError, match="was truncated"):
        check_inputs(readers["running"].cluster, "running.db")


def test_where_epochs_do_not_tell_the_time_does_or_else_all_is_read_again(cluster, reader):
    """Positions as a broker that was restored from a copy of its disk, or the first release, leaves them."""
    send(cluster, "kept", 5)
    time.sleep(0.01)
    restored_at = time.time()
    time.sleep(0.01)
    send(cluster, "new", 5)
    read = take(reader.start().source, 10)
    epoch = read[0].epoch
    with closing(Logs(cluster)) as logs:
        check = LogCheck(cluster, logs, (cluster.topic("offers"), 0), has_topic_id=True)
        for position, goes_on_at in [
            (Position.after(read[7]), 8),
            (Position(8), 8),
            (Position(8, epoch=epoch, checksum=1, read_at=restored_at), 5),
            (Position(20, epoch=epoch + 3, checksum=1, read_at=restored_at), 5),
            (Position(8, epoch=epoch, checksum=1, read_at=time.time()), 0),
            (Position(20), 0),
        ]:
            moved, gap = check(position)
            assert (moved.offset, gap and gap.first_offset) == (goes_on_at, None if goes_on_at == 8 else goes_on_at)
            assert goes_on_at != 5 or moved.follows(read[4])


def test_messages_that_expire_unread_are_logged_and_counted_once(cluster, reader, caplog, monkeypatch):
    send(cluster, "read", 10)
    reader.start().up_to(b"read 9")
    reader.close()
    send(cluster, "late", 40)
    expire(cluster, "offers", 10)
    assert check_inputs(cluster, "catalog.db") == "nothing lost"
    expire(cluster, "offers", 35)
    with pytest.raises(OffermatchError, match="25 messages expired unread"):
        check_inputs(cluster, "catalog.db")  # before any worker has noticed

    assert reader.start().up_to(b"late 39") == values("late", 40)[25:]
    reader.close()
    expire(cluster, "offers", 50)
    send(cluster, "next", 1)
    assert reader.start().up_to(b"next 0") == [b"next 0"]
    assert reader.gaps() == [("expired", 10, 35)]
    assert caplog.text.count("25 messages expired unread") == 1
    with pytest.raises(OffermatchError, match="25 messages expired unread"):
        check_inputs(cluster, "catalog.db")
    monkeypatch.setattr(inputs, "FAILS_FOR_SECONDS", 0)
    assert "before that, 25 messages" in check_inputs(cluster, "catalog.db")


def test_a_gap_waits_for_the_messages_that_are_still_in_line(cluster, reader):
    send(cluster, "in line", 5)
    in_line = take(reader.start().source, 5)
    reader.source._member.idle()
    send(cluster, "late", 5)
    expire(cluster, "offers", 8)
    reader.until(reader.source.trouble)
    assert (reader.source.read(9, 0.1), reader.gaps()) == ([], [])
    reader.settle(in_line)
    assert reader.up_to(b"late 4") == [*values("in line", 5), b"late 3", b"late 4"]
    assert reader.gaps() == [("expired", 5, 8)]


def test_an_aborted_transaction_that_expires_is_no_loss(cluster, reader, empty_catalog, monkeypatch):
    monkeypatch.setattr(sources, "NOTE_EVERY", 0.05)
    send(cluster, "read", 1)
    [first] = take(reader.start().source, 1)
    reader.settle([first])
    with open_transaction(cluster, "offers", [(None, b"aborted")] * 50):
        pass
    reader.until(lambda: empty_catalog.positions([first.source])[first.source].first_unread == 52)
    reader.close()
    expire(cluster, "offers", 52)
    send(cluster, "next", 1)
    assert (reader.start().up_to(b"next 0"), reader.gaps()) == ([b"read 0", b"next 0"], [])


def test_a_position_of_the_first_release_is_kept(cluster, reader, empty_catalog):
    send(cluster, "old", 5)
    [topic_id] = cluster.topic_ids([cluster.topic("offers")]).values()
    empty_catalog.commit(Changes(positions={f"kafka:{topic_id}:0": Position(3)}), 0)
    assert (reader.start().up_to(b"old 4"), reader.gaps()) == ([b"old 3", b"old 4"], [])


def test_without_topic_ids_topics_share_no_position_and_a_new_topic_is_read_whole(cluster, empty_catalog):
    cluster = WithoutTopicIds(cluster.address, cluster.prefix)
    create(cluster, "offers", "offers.volt")
    send(cluster, "common", 9)
    with closing(Reader(cluster, empty_catalog).start()) as reader:
        reader.up_to(b"common 8")
        send(cluster, "own", 4, "offers.volt")
        assert reader.up_to(b"own 3") == values("own", 4)
        for word, count in (("longer", 12), ("shorter", 2)):
            reader.close()
            make_again(cluster, "offers", 1)
            send(cluster, word, count)
            assert reader.start().up_to(values(word, count)[-1]) == values(word, count)

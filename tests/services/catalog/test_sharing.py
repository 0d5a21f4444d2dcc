"""Who may share a catalog, and who holds the leader roles."""

import json
import time
import uuid
from contextlib import closing

import numpy as np
import pytest
from kafka_support import delete_topic, read_records
from support import DRILL, KETTLE, cut_connections, eventually, message, offer, server

from offermatch.services.catalog import leader_roles
from offermatch.services.catalog.databases import connect
from offermatch.services.catalog.leader_roles import LeaderRole
from offermatch.services.domain.changes import Head
from offermatch.services.domain.errors import OffermatchError, Unavailable
from offermatch.services.relay import Relay
from offermatch.streams import sink
from offermatch.streams.sink import KafkaSink

on_servers = pytest.mark.servers


def owned(location, team):
    database = connect(location, team)
    try:
        database.own()
    except OffermatchError:
        database.close()
        raise
    return closing(database)


def test_sqlite_is_never_shared():
    with owned("catalog.db", "team"), pytest.raises(OffermatchError, match="PostgreSQL and Milvus"):
        owned("catalog.db", "team")


@on_servers
@pytest.mark.parametrize(("first", "second"), [("team", None), (None, "team"), ("team", "another")])
def test_only_a_team_shares_postgres(postgres, first, second):
    with owned(postgres, first), pytest.raises(OffermatchError, match="Another"):
        owned(postgres, second)


@on_servers
def test_a_team_holds_its_catalog_again_after_losing_its_connections(postgres):
    with owned(postgres, "team") as one, owned(postgres, "team"):
        cut_connections(postgres)
        one.engine.dispose()
        one.engine.connect().close()
        with pytest.raises(OffermatchError, match="Another"):
            owned(postgres, None)


@on_servers
def test_a_duty_has_one_holder_and_passes_on_when_that_one_leaves_or_falls_silent(postgres, monkeypatch):
    monkeypatch.setattr(leader_roles, "LEASE_SECONDS", 1)
    with closing(connect(postgres)) as database:
        first, second, other = (
            LeaderRole(database, "relay"),
            LeaderRole(database, "relay"),
            LeaderRole(database, "index"),
        )
        for _ in range(15):
            assert (first.claim(), second.claim(), other.claim()) == (True, False, True)
            time.sleep(0.1)
        eventually(second.claim, 5)
        with pytest.raises(Unavailable):
            first.claim()
        assert not first.claim()
        second.close()
        eventually(first.claim, 0.5)
        first.close()
        other.close()


@on_servers
@pytest.mark.parametrize("frozen_in", ["fence", "send"])
def test_a_relay_that_wakes_after_its_successor_neither_sends_old_events_nor_deletes_new_ones(
    cluster, open_harness, monkeypatch, frozen_in
):
    cluster.create_missing(cluster.topics, 1)
    matcher = open_harness().matcher

    def decide(title):
        matcher.settle(matcher.prepare([message(offer("a", title))]))

    with closing(KafkaSink(cluster)) as old, closing(KafkaSink(cluster)) as new:
        wake = getattr(old, frozen_in)

        def freeze(*arguments):
            decide(KETTLE)
            Relay(matcher.catalog, new, matcher.step, new.fence).advance()
            decide(DRILL + " kit")
            wake(*arguments)

        decide(DRILL)
        monkeypatch.setattr(old, frozen_in, freeze)
        zombie = Relay(matcher.catalog, old, matcher.step, old.fence)
        if frozen_in == "send":
            with pytest.raises(Unavailable, match="fenced"):
                zombie.advance()
            Relay(matcher.catalog, new, matcher.step, new.fence).advance()
        else:
            zombie.advance()
    eventually(lambda: len(read_records(cluster, "decisions")) >= 3, 10)
    titles = [json.loads(each.value())["title"] for each in read_records(cluster, "decisions")]
    assert titles == [DRILL, KETTLE, DRILL + " kit"]


@on_servers
def test_a_watermark_does_not_hold_for_a_collection_that_another_worker_made_again():
    from pymilvus import MilvusClient

    from offermatch.services.candidates.milvus_index import MilvusIndex

    name = f"t{uuid.uuid4().hex}"
    with closing(MilvusIndex(server("MILVUS"), name, 8)) as one, closing(MilvusIndex(server("MILVUS"), name, 8)) as two:
        index_id, _ = one.reach(Head(0, "", 0, 0))
        MilvusClient(server("MILVUS")).drop_collection(name)
        two.reach(Head(0, "", 0, 0))
        with pytest.raises(Unavailable, match="replaced"):
            one.search(np.ones((1, 8), np.float32), 1)
        assert one.reach(Head(1, index_id, 100, 100))[1] == 0


@on_servers
def test_the_relay_names_a_missing_topic_and_goes_on_once_it_is_back(cluster, open_harness, monkeypatch):
    cluster.create_missing(cluster.topics, 1)
    delete_topic(cluster, "decisions")
    matcher = open_harness().matcher
    matcher.settle(matcher.prepare([message(offer("a", DRILL))]))
    with closing(KafkaSink(cluster)) as own:
        relay = Relay(matcher.catalog, own, matcher.step, own.fence)
        monkeypatch.setattr(sink, "COMMIT_SECONDS", 1)
        with pytest.raises(Unavailable):
            relay.advance()
        monkeypatch.setattr(sink, "COMMIT_SECONDS", 30)
        with pytest.raises(Unavailable, match="decisions is missing"):
            relay.advance()
        cluster.create_missing(cluster.topics, 1)
        eventually(lambda: not cluster.missing(cluster.topics))
        assert (relay.advance(), matcher.catalog.outbox(1)) == (True, [])

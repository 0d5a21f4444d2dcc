"""The worker as a process, on all four servers."""

import os
import socket
import subprocess
import urllib.request

import pytest
from kafka_support import delete_topic, produce, read_topic
from support import (
    DRILL,
    KETTLE,
    OFFERMATCH,
    eventually,
    groups,
    made_up_feed,
    offer,
    read_lines,
    run,
    server,
    write_feed,
)

from offermatch.services.encoding.triton_repository import served_name
from offermatch.services.runtime.model import SHIPPED

pytestmark = pytest.mark.servers


@pytest.fixture
def start_worker(cluster, triton, postgres, monkeypatch):
    servers = {"KAFKA": cluster.address, "TRITON": triton, "MILVUS": server("MILVUS"), "CATALOG": postgres}
    with socket.create_server(("127.0.0.1", 0)) as free:
        metrics = f"127.0.0.1:{free.getsockname()[1]}"
    for name, value in (servers | {"TOPIC_PREFIX": cluster.prefix, "METRICS": metrics}).items():
        monkeypatch.setenv(f"OFFERMATCH_{name}", value)
    workers = []

    def start(*arguments):
        worker = subprocess.Popen([OFFERMATCH, "worker", *arguments])
        worker.metrics = lambda: urllib.request.urlopen(f"http://{metrics}/metrics").read().decode()
        workers.append(worker)
        eventually(lambda: not cluster.missing(cluster.topics))
        return worker

    yield start
    for worker in workers:
        worker.kill()
        worker.wait()


def wait_for(cluster, topic, count):
    return eventually(lambda: len(events := read_topic(cluster, topic)) >= count and events)


def test_offers_go_through_all_four_servers_as_they_go_through_match(cluster, start_worker):
    feed = made_up_feed(200)
    write_feed("feed", [*feed[:300], b"\xff not json", *feed[300:]])
    run("match", "feed", "--out", "out", env={"PYTHONPATH": os.environ.get("PYTHONPATH", "")})
    worker = start_worker("--batch-size", "64", "--model", SHIPPED)
    assert "1 of them will come out as dead letters" in run("publish", "feed").stdout
    decisions = wait_for(cluster, "decisions", len(feed))
    assert groups(decisions) == groups(read_lines("out/assignments.jsonl"))
    assert len(groups(decisions)) == 200
    assert all(each["key"].decode() == f"{each['shop']}/{each['offer_id']}" for each in decisions)
    assert {each["product_id"] for each in read_topic(cluster, "products")} == {
        each["product_id"] for each in decisions
    }
    [letter] = wait_for(cluster, "dead-letters", 1)
    assert (letter["cause"], letter["origin"]["topic"]) == ("not_utf8", cluster.topic("offers"))

    run("publish", write_feed("again", feed))
    eventually(lambda: 'offermatch_messages_total{outcome="repeat"} 600.0' in worker.metrics())
    assert "Of 200 offers judged" in run("catalog", "rematch", "--shop", "shop-0", "--dry-run").stdout
    assert 'offermatch_network_device{device="cpu",network="encoder"} 1.0' in worker.metrics()
    checked = run("doctor").stdout
    assert "FAILED" not in checked
    assert "encoder on CPU" in checked
    assert "512 vectors searched" in checked
    worker.terminate()
    assert worker.wait(60) == 0
    assert read_topic(cluster, "decisions") == decisions
    assert "publish" in run("match", "feed", "--out", "out", status=1).stderr
    assert "restore a backup" in run("doctor", "--catalog", "lost.db", status=1).stdout
    assert "ids would all change" in run("worker", "--catalog", "lost.db", status=1).stderr
    assert read_topic(cluster, "decisions") == decisions
    assert "600 offers withdrawn" in run("catalog", "republish", "--force", "--catalog", "lost.db").stdout
    assert "nothing newer" in run("doctor", "--catalog", "lost.db").stdout
    delete_topic(cluster, "decisions")
    run("catalog", "republish")
    assert groups(read_topic(cluster, "decisions")) == groups(decisions)


def test_a_closed_catalog_s_topics_name_imported_products_only(cluster, start_worker):
    run("catalog", "import", "--products", write_feed("products", [{"product_id": "drill", "title": DRILL}]))
    worker = start_worker("--closed")
    run("publish", write_feed("feed", [offer("a", DRILL), offer("b", KETTLE), offer("c", KETTLE)]))
    placed = {each["shop"]: (each["outcome"], each["product_id"]) for each in wait_for(cluster, "decisions", 3)}
    assert placed == {"a": ("match", "drill"), "b": ("unmatched", None), "c": ("unmatched", None)}
    assert {each["product_id"] for each in read_topic(cluster, "products")} == {"drill"}
    eventually(lambda: 'offermatch_messages_total{outcome="unmatched"} 2.0' in worker.metrics())


def test_a_killed_worker_loses_nothing(cluster, start_worker):
    feed = made_up_feed(300)
    run("publish", write_feed("feed", feed))
    worker = start_worker("--batch-size", "8")
    wait_for(cluster, "decisions", 1)
    worker.kill()
    worker.wait()
    assert len(read_topic(cluster, "decisions")) < len(feed), "it finished before the kill"
    start_worker()
    eventually(lambda: len({each["key"] for each in read_topic(cluster, "decisions")}) == len(feed))
    decisions = read_topic(cluster, "decisions")
    assert len({each["event_id"] for each in decisions}) == len(feed)
    assert len(groups(decisions)) == 300


def test_a_worker_on_another_catalog_is_refused_and_the_first_goes_on(cluster, start_worker):
    run("publish", write_feed("feed", [offer("a", DRILL)]))
    start_worker()
    wait_for(cluster, "decisions", 1)
    refusal = run("worker", "--catalog", "other.db", "--metrics", "off", status=1).stderr
    assert "does not share this worker's catalog" in refusal
    run("publish", write_feed("feed", [offer("b", DRILL)]))
    assert [each["outcome"] for each in wait_for(cluster, "decisions", 2)] == ["new", "match"]


def test_a_triton_without_the_encoder_ends_the_start(cluster, triton, loaded):
    from tritonclient.grpc import InferenceServerClient

    client, name = InferenceServerClient(triton), served_name(loaded.model.fingerprint)
    client.unload_model(name)
    try:
        eventually(lambda: not client.is_model_ready(name))
        arguments = ("--kafka", cluster.address, "--topic-prefix", cluster.prefix, "--triton", triton)
        assert name in run("worker", *arguments, "--metrics", "off", status=1).stderr
    finally:
        client.load_model(name)


def test_a_shops_own_topic_fixes_the_shop_and_takes_tombstones(cluster, start_worker):
    run("publish", f"mine={write_feed('feed', [offer('rival', DRILL, 'a/1')])}", "--shop-topic")
    start_worker()
    wait_for(cluster, "decisions", 1)
    produce(cluster, "offers.mine", [(b"a/1", None)])
    decisions = wait_for(cluster, "decisions", 2)
    assert [(each["key"], each["outcome"]) for each in decisions] == [(b"mine/a/1", "new"), (b"mine/a/1", "removed")]

"""An answer on a page reaches the topics."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from kafka_support import produce, read_topic
from support import DRILL, KETTLE, OFFERMATCH, PHONE, eventually, offer, run, server
from web_support import command, doubt, question_on

pytestmark = pytest.mark.servers


@pytest.fixture(autouse=True)
def on_kafka(no_outside_settings, cluster, monkeypatch):
    for name, value in {"KAFKA": cluster.address, "TOPIC_PREFIX": cluster.prefix, "PARTITIONS": "2"}.items():
        monkeypatch.setenv(f"OFFERMATCH_{name}", value)


def answer_on_the_page(client, action):
    asked = eventually(lambda: question_on(client.get("/review").text))
    assert client.post("/review", data={"question": asked, "action": action}).status_code == 303


def decision_on(cluster, shop, wanted=lambda _: True):
    def found():
        return [each for each in read_topic(cluster, "decisions") if each["shop"] == shop and wanted(each)]

    return eventually(found)[-1]


def is_verdict(decision):
    return any(each["text"].startswith("ann says") for each in decision.get("reasons", ()))


def two_servers_share_the_queue_and_the_log(cluster, first, second, send):
    second.headers["X-Reviewer"] = "bob"
    send(*doubt(KETTLE, "g", "h"), *doubt(PHONE, "g2", "h2"))
    decision_on(cluster, "h2")
    asked = first.call("questions/next", shop="h")
    assert second.call("questions/next", shop="h") is None
    assert second.call("questions/next", shop="h2")["question_id"] != asked["question_id"]

    def at_both(path, body=None):
        """The same write, as a proxy that retries would send it."""
        sent = {"json": body, "headers": {"X-Reviewer": "ann", "Idempotency-Key": path}}
        with ThreadPoolExecutor(2) as pool:
            replies = list(pool.map(lambda each: each.post(f"/api/{path}", **sent), (first, second)))
        assert [each.status_code for each in replies] == [200, 200], [each.text for each in replies]
        assert replies[0].json() == replies[1].json()
        return replies[0].json()

    answered = at_both(f"questions/{asked['question_id']}/answer", {"same": True})
    send(*(offer(f"busy-{number}", KETTLE, price=120) for number in range(5)))
    at_both("merge", {"product_id": second.product_of("g"), "other_product_id": second.product_of("g2")})
    at_both("undo")
    assert (second.together("g", "h"), second.together("g", "g2")) == (True, False)
    second.call(f"edits/{answered['edit_id']}/undo")
    decision_on(cluster, "h", lambda each: "bob retracted" in str(each.get("reasons")))
    assert [each["action"] for each in first.read("edits", count=4)["edits"]] == ["undo", "undo", "merge", "answer"]


def test_beside_workers_an_answer_reaches_decisions_and_keeps_later_offers_from_joining_the_two(cluster, postgres):
    def send(*offers):
        produce(cluster, "offers", [("one partition", json.dumps(each)) for each in offers])

    cluster.create_missing(cluster.topics, 2)
    shared = ["--catalog", postgres, "--milvus", server("MILVUS"), "--policy", "careful"]
    with ExitStack() as stack:
        for _ in range(2):
            worker = stack.enter_context(subprocess.Popen([OFFERMATCH, "worker", "--metrics", "off", *shared]))
            stack.callback(worker.kill)
        client = stack.enter_context(command(*shared))
        send(*doubt(DRILL, "a", "b"))
        answer_on_the_page(client, "different")
        assert decision_on(cluster, "b", is_verdict)["review_id"] is None
        assert eventually(lambda: len(cluster.members()) == 2)

        # Each of these fits both, and the two now have one price.
        send(offer("b", f"{DRILL} new", price=120), *(offer(shop, DRILL, price=120) for shop in "cde"))
        decision_on(cluster, "e")
        places = {each["shop"]: each["product_id"] for each in read_topic(cluster, "decisions")}
        assert places["a"] != places["b"]
        assert not client.together("a", "b")
        assert client.call("lookup", {"title": DRILL})["products"][0]["product"]["product_id"] in places.values()
        assert client.post("/api/offers", json=[offer("f", DRILL)]).status_code == 409
        two_servers_share_the_queue_and_the_log(cluster, client, stack.enter_context(command(*shared)), send)
        assert "Stop the worker" in run("serve", "--port", "0", "--catalog", postgres, status=1).stderr


def test_an_embedded_catalog_relays_to_the_topics_itself(cluster):
    with command("--catalog", "own.db") as client:
        client.call("offers", doubt(DRILL, "a", "b"))
        answer_on_the_page(client, "same")
        assert decision_on(cluster, "b", is_verdict)["product_id"] == client.product_of("a")

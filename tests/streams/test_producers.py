"""Every kind of producer, through the real broker and a worker to a decision."""

import json
import subprocess
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import pytest
from confluent_kafka import Producer
from confluent_kafka.schema_registry import header_schema_id_serializer
from confluent_kafka.schema_registry.json_schema import JSONDeserializer
from confluent_kafka.serialization import SerializationContext
from kafka_support import produce, read_records
from registry_support import PASSWORD, VOLT, debezium_records, stand_in
from support import DRILL, OFFERMATCH, eventually, offer, run
from watch_support import free_address, troubles

from offermatch.streams.output import highest_sent
from streams.serializing import ROW, Shop, record

pytestmark = pytest.mark.servers

NOON = datetime(2024, 5, 1, 12, tzinfo=UTC)


def row(number, price, title=DRILL):
    return {"offer_id": number, "title": title, "price": Decimal(price), "updated_at": NOON}


def send_all(cluster, shop):
    money, maker = {"currency_code": "EUR", "units": 94, "nanos": 500_000_000}, {"name": "Makita"}
    listing = shop.protobuf(offer_id=1, title=DRILL, price=money, updated_at={"seconds": 1_714_564_800}, maker=maker)
    keys = shop.avro(record("Key", offer_id="long"), {"offer_id": 2}, "key"), shop.avro("string", "3", "key")
    avro = [(None, shop.avro(ROW, row(number, "91.10"))) for number in (1, 2, 3)] + [(key, None) for key in keys]
    changes = [shop.avro_envelope(op="c", after=row(1, "92.20")), shop.avro_envelope(op="d", before=row(1, "0", ""))]
    produce(cluster, "offers.avro", [*avro, (None, avro[0][1][:9])])
    produce(cluster, "offers.changes", [(None, each) for each in changes])
    produce(cluster, "offers.protobuf", [(None, listing)])
    produce(cluster, "offers", [(None, shop.json(offer("json", DRILL, price=93.3)))])
    produce(cluster, "public.products", debezium_records("envelope-with-schema"))
    produce(cluster, "offers.DLT", [(None, json.dumps(offer("a", DRILL)))])
    headers, producer = [], Producer(cluster.client_config())
    value = shop.avro(ROW, row(1, "95.50"), headers=headers, **{"schema.id.serializer": header_schema_id_serializer})
    producer.produce(cluster.topic("offers.header"), value, headers=headers)
    assert producer.flush(30) == 0


@pytest.fixture
def registry():
    with stand_in() as server:
        yield server


def test_each_producers_messages_are_decided_and_the_output_is_framed(cluster, registry, monkeypatch):
    own = ["offers.avro", "offers.changes", "offers.protobuf", "offers.header", "offers.DLT", "public.products"]
    cluster.create_missing(topics := [*cluster.topics, *map(cluster.topic, own)], 1)
    eventually(lambda: not cluster.missing(topics))
    send_all(cluster, shop := Shop(registry.url))
    mapped = {
        cluster.topic("public.products"): VOLT,
        cluster.topic("offers.protobuf"): {"fields": {"brand": "maker.name"}},
    }
    for name, value in {
        "KAFKA": cluster.address,
        "TOPIC_PREFIX": cluster.prefix,
        "METRICS": (metrics := free_address()),
        "SCHEMA_REGISTRY": registry.url,
        "SCHEMA_REGISTRY_PASSWORD": PASSWORD,
        "OUTPUT_SCHEMAS": "framed",
        "TOPICS": json.dumps(mapped),
        "IGNORED_TOPICS": '["*.DLT"]',
    }.items():
        monkeypatch.setenv(f"OFFERMATCH_{name}", value)

    def events(topic, count):
        read, context = JSONDeserializer(None, schema_registry_client=shop.client), SerializationContext("t", "value")

        def arrived():
            """Whether an offer moves depends on the order in which the topics are read."""
            found = [read(each.value(), context) for each in read_records(cluster, topic)]
            return len(found := [each for each in found if each.get("outcome") != "moved"]) >= count and found

        return eventually(arrived)

    registry.status = 503
    with open("log", "w") as log, subprocess.Popen([OFFERMATCH, "worker"], stderr=log) as worker:
        try:
            eventually(lambda: "read waits: The Schema Registry" in Path("log").read_text())
            assert "registry" in troubles(metrics)
            registry.status = None
            decisions, letters = events("decisions", 14), events("dead-letters", 2)
        finally:
            worker.terminate()
    found = {}
    for each in decisions:
        found.setdefault(f"{each['shop']}/{each['offer_id']}", []).append(each["product_id"] and each["price"])
    assert found == {
        "avro/1": [91.1],
        "avro/2": [91.1, None],
        "avro/3": [91.1, None],
        "changes/1": [92.2, None],
        "json/1": [93.3],
        "protobuf/1": [94.5],
        "header/1": [95.5],
        "volt/v-1": [449.9, 429],
        "volt/v-2": [12.34, None],
    }
    [listing] = [each for each in decisions if each["shop"] == "protobuf"]
    assert (listing["currency"], listing["attributes"]["brand"], listing["warnings"]) == ("EUR", "makita", [])
    assert sorted(each["detail"][:24] for each in letters) == ["the message does not fit", "the table was truncated,"]
    assert highest_sent(cluster) >= max(each["sequence"] for each in decisions)

    mapped[cluster.topic("offers.protobuf")]["fields"]["gtin"] = "misspelt"
    monkeypatch.setenv("OFFERMATCH_TOPICS", json.dumps(mapped))
    assert "5 of the newest 6 messages are valid; " in (checked := run("doctor").stdout)
    assert "are valid, but none has gtin" in checked
    monkeypatch.setenv("OFFERMATCH_SCHEMA_REGISTRY_PASSWORD", "reader:a-wrong-one")
    for command in ("doctor", "worker"):
        done = run(command, status=1)
        assert "Unauthorized" in done.stdout + done.stderr
        assert "a-wrong-one" not in done.stdout + done.stderr

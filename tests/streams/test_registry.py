"""Framed messages that are odd or damaged, and a registry that fails."""

import json
import subprocess
import sys
from decimal import Decimal

import pytest
from confluent_kafka.schema_registry import Schema
from hypothesis import given
from hypothesis import strategies as st
from registry_support import PASSWORD, stand_in
from support import message

from offermatch.schemas.events import Origin
from offermatch.services.domain.errors import OffermatchError, Refused, Unavailable
from offermatch.services.domain.offers import Message
from offermatch.services.feeds.validation import validate
from offermatch.services.runtime.settings import Settings
from offermatch.streams.producers import Producers
from offermatch.streams.registry.client import Registry
from offermatch.streams.registry.framing import prefix
from offermatch.streams.registry.unframing import Unframer
from offermatch.streams.topics import Cluster
from streams.serializing import Shop, record

_MANY = b"\xfe\xff\xff\xff\xff\xff\xff\xff\x7f"  # 2**62 - 1, as a count or a length


@pytest.fixture(scope="module")
def registry():
    with stand_in() as server:
        yield server


def unframer(registry, password=PASSWORD):
    return Unframer(Registry(registry.url, {"basic.auth.user.info": password}))


def test_avros_numbers_keep_their_digits(registry):
    fixed = {"type": "fixed", "name": "Ean", "size": 8, "logicalType": "decimal", "precision": 14}
    schema = record("Row", single=["null", "float"], double="double", ean=fixed, other="Ean", raw="bytes")
    row = {"single": 449.9, "double": 1234567.25, "ean": Decimal(4012345000788), "other": Decimal(1), "raw": b"\1"}
    assert json.loads(unframer(registry)(Shop(registry.url).avro(schema, row)).content) == row | {"raw": "AQ=="}


@pytest.mark.parametrize(
    ("kind", "content", "cause"),
    [
        ({"type": "array", "items": "null"}, _MANY, "too_large"),
        ({"type": "array", "items": record("Empty")}, _MANY, "too_large"),
        (["null", "Row"], b"\2" * 500_000, "too_large"),
        ({"type": "bytes", "logicalType": "decimal", "precision": 9}, b"\x80\x80\x40" + b"\1" * 2**19, "too_large"),
        ({"type": "array", "items": "int"}, _MANY, "bad_value"),
        ("string", _MANY, "bad_value"),
        ("no such type", b"\0", "bad_value"),
    ],
    ids=["nulls", "empty records", "recursion", "long decimal", "count", "length", "bad schema"],
)
def test_a_small_message_cannot_take_all_memory_or_time(registry, kind, content, cause):
    number = Shop(registry.url).client.register_schema("odd", Schema(json.dumps(record("Row", field=kind)), "AVRO"))
    assert unframer(registry)(prefix(number) + content).fault[0] == cause


def test_a_damaged_message_is_an_offer_or_a_dead_letter(registry):
    shop, unframe = Shop(registry.url), unframer(registry)
    row = {"offer_id": 1, "title": "Kettle"}
    envelope = shop.avro_envelope(op="c", after=row | {"price": Decimal(5), "updated_at": 0})

    @given(st.sampled_from([envelope, shop.json(row), shop.protobuf(**row)]), st.integers(5, 30), st.binary(max_size=9))
    def damage(sound, at, noise):
        framed = sound[:at] + noise + sound[at + 1 :]
        checked = validate(message(framed, shop="a", unframed=unframe(framed)), 0)
        assert hasattr(checked, "offer") or checked.letter.original == framed

    damage()


def test_an_unknown_schema_is_the_messages_fault_and_is_not_asked_for_each_time(registry):
    unframe, before = unframer(registry), registry.asked
    assert {unframe(prefix(999) + b"x").fault for _ in range(9)} == {
        ("bad_value", "the Schema Registry has no schema 999")
    }
    assert registry.asked == before + 1


@pytest.mark.parametrize(("status", "error"), [(500, Unavailable), (404, Unavailable), (403, Refused)])
def test_a_failing_registry_is_no_fault_of_the_message(registry, status, error, monkeypatch):
    monkeypatch.setattr(registry, "status", status)
    with pytest.raises(error) as raised:
        unframer(registry)(prefix(1) + b"x")
    assert raised.value.server == "registry"


def test_without_a_registry_the_dead_letter_names_the_setting():
    assert "set schema_registry" in validate(Message(prefix(1) + b"\xff", Origin("topic", 0, 0)), 0).letter.detail


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"output_schemas": "framed"}, "no Schema Registry"),
        ({"topics": {"offermatch.decisions": {}}}, "holds no offers"),
        ({"topics": {"a.DLT": {}}, "ignored_topics": ["*.DLT"]}, "Both topics and ignored_topics"),
        ({"schema_registry": "http://127.0.0.1:1", "schema_registry_options": {"slip": "1"}}, "Unrecognized.*slip"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, cause):
    with pytest.raises(OffermatchError, match=cause):
        Cluster.of(Settings(kafka="127.0.0.1:1", **settings))


def test_the_clients_load_only_when_used_and_their_absence_is_explained(monkeypatch):
    script = "import sys, offermatch.streams.worker; print({'fastavro', 'authlib', 'boto3'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
    monkeypatch.setitem(sys.modules, "offermatch.streams.registry.client", None)
    monkeypatch.delattr("offermatch.streams.registry.client")
    with pytest.raises(OffermatchError, match=r"offermatch\[registry\]"):
        Producers.of(Settings(schema_registry="http://127.0.0.1:1"))

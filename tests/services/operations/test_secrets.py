"""Mistakes in the settings give a clear error, and never show a secret."""

import json
import socket
from pathlib import Path

import pytest
from support import run

from offermatch.services.domain.errors import OffermatchError
from offermatch.services.operations.checks import check_catalog, check_encoder, check_index
from offermatch.services.runtime.settings import load_settings
from offermatch.streams.topics import Cluster

SECRET = "hunter2"
SASL = {"security.protocol": "SASL_SSL", "sasl.username": "me"}


@pytest.fixture
def closed_port():
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{ours.getsockname()[1]}"


def test_options_come_from_toml_and_the_password_from_a_file(monkeypatch):
    Path("offermatch.toml").write_text(
        'kafka = "127.0.0.1:9092"\n[kafka_options]\nsecurity.protocol = "SASL_SSL"\n'
        '"linger.ms" = 7\nsocket.keepalive.enable = true\n'
    )
    Path("password").write_bytes(f"{SECRET}\r\n".encode())
    monkeypatch.setenv("OFFERMATCH_KAFKA_PASSWORD_FILE", "password")
    cluster = Cluster.of(load_settings())
    expected = {"sasl.password": SECRET, "linger.ms": "7", "socket.keepalive.enable": "true"}
    assert expected.items() <= cluster.client_config({"linger.ms": 1}).items()
    assert SECRET not in repr(cluster)


def test_printed_settings_hold_no_secret():
    urls = {"catalog": f"postgresql://me:{SECRET}@host/db", "milvus": f"https://me:{SECRET}@host"}
    settings = load_settings(kafka_options={"sasl.password": SECRET}, milvus_token=SECRET, **urls)
    assert SECRET not in f"{settings} {settings!r}"


def check_kafka(settings):
    cluster = Cluster.of(settings)
    cluster.missing(cluster.topics)


@pytest.mark.parametrize(
    ("check", "given", "named"),
    [
        (check_kafka, {"kafka": f"me:{SECRET}@HERE"}, "HOST:PORT"),
        (check_kafka, {"kafka_password": SECRET}, "security.protocol"),
        (check_kafka, {"kafka_password": SECRET, "kafka_password_file": __file__}, "Remove one of the two"),
        (check_kafka, {"kafka_password_file": SECRET}, "kafka_password_file"),
        (check_kafka, {"kafka_options": {"sasl.pasword": SECRET}}, "sasl.pasword"),
        (check_kafka, {"kafka_options": {"sasl.password": [SECRET]}}, "kafka_options"),
        (check_kafka, {"kafka_options": {"group.id": "mine"}}, "group.id"),
        (check_kafka, {"kafka_options": SASL | {"sasl.jaas.config": f"password={SECRET}"}}, "JAAS"),
        (check_kafka, {"kafka_options": {"security.protocol": "SSL", "ssl.key.pem": SECRET}}, "ssl.key.pem"),
        (check_index, {"milvus": f"http://me:{SECRET}/x@HERE"}, "HOST:PORT"),
        (check_index, {"milvus": "http://HERE", "milvus_ca": __file__}, "https"),
        (check_encoder, {"triton": "HERE", "triton_key": __file__}, "triton_certificate"),
        (check_catalog, {"catalog": f"postgresql://me:{SECRET}@HERE/db"}, "unavailable"),
        (check_catalog, {"catalog": f"postgresql://HERE/db?password={SECRET}"}, "unavailable"),
        (check_catalog, {"catalog": f"postgresql://HERE/db?pasword={SECRET}"}, "pasword"),
        (check_catalog, {"catalog": f"postgresql://me:a@{SECRET}@HERE/db"}, "%40"),
        (check_catalog, {"catalog": f"postgresql:/me:{SECRET}@HERE/db"}, "not understood"),
        (check_catalog, {"catalog": f"dbname=db password={SECRET}"}, "not understood"),
    ],
)
def test_a_mistake_is_named_and_the_secret_is_not(closed_port, check, given, named):
    given = json.loads(json.dumps({"kafka": "HERE"} | given).replace("HERE", closed_port))
    with pytest.raises(OffermatchError) as refusal:
        check(load_settings(**given))
    assert named in str(refusal.value)
    assert SECRET not in str(refusal.value)


def test_a_variable_that_is_not_json_is_not_shown(monkeypatch):
    monkeypatch.setenv("OFFERMATCH_KAFKA_OPTIONS", f"sasl.password={SECRET}")
    error = run("doctor", status=1).stderr
    assert "JSON" in error
    assert SECRET not in error

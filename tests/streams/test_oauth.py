"""Tokens for Kafka. The secured stack's test logs in with them."""

import base64
import os
import time
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest

from offermatch.services.domain.errors import OffermatchError
from offermatch.services.runtime.settings import Settings
from offermatch.streams.topics import Cluster


@pytest.fixture(autouse=True)
def no_aws_beyond_this_test(monkeypatch):
    """Amazon's client would otherwise look for a role in its files and at the metadata address."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "AWS_CREDENTIAL_FILE", "BOTO_CONFIG"):
        monkeypatch.setenv(name, os.devnull)


def config(**settings):
    return Cluster.of(Settings(kafka="127.0.0.1:1", **settings)).client_config()


def test_msks_token_is_a_signed_request_to_connect(monkeypatch):
    with pytest.raises(OffermatchError, match="AWS has no credentials"):
        config(kafka_aws_region="eu-west-1")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "MADEUP")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "made-up")
    given = config(kafka_aws_region="eu-west-1")
    token, ends_at = given["oauth_cb"]("")
    query = parse_qs(urlsplit(base64.urlsafe_b64decode(token + "==").decode()).query)
    assert query["Action"] == ["kafka-cluster:Connect"]
    assert query["X-Amz-Credential"][0].endswith("/eu-west-1/kafka-cluster/aws4_request")
    assert time.time() < ends_at < time.time() + 900, "in seconds, where the signer gives milliseconds"
    assert (given["security.protocol"], given["sasl.mechanism"]) == ("SASL_SSL", "OAUTHBEARER")


def test_a_file_is_read_again_and_its_last_token_outlasts_a_rewrite():
    (file := Path("token")).write_text("first\n")
    ask = config(kafka_token_file=file)["oauth_cb"]
    assert ask("")[0] == "first"
    for content in ("second", ""):
        file.write_text(content)
        assert ask("")[0] == "second"
    with pytest.raises(OffermatchError, match="holds no token"):
        config(kafka_token_file=file)


@pytest.mark.parametrize(
    "other",
    [
        {"kafka_password": "x"},
        {"kafka_options": {"sasl.mechanisms": "PLAIN"}},
        {"kafka_options": {"security.protocol": "SSL"}},
    ],
)
def test_a_token_that_would_not_be_used_is_refused(other):
    Path("token").write_text("token")
    with pytest.raises(OffermatchError, match=r"Keep one|would not be used"):
        config(kafka_token_file="token", **other)

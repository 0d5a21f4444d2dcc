"""What `doctor` and a worker's probes make of a server's answers."""

import logging
from types import SimpleNamespace

import pytest
from support import DRILL, offer

from offermatch.services.domain.errors import OffermatchError, Unavailable
from offermatch.services.encoding.onnx_network import OnnxNetwork
from offermatch.services.operations import checks
from offermatch.services.runtime.model import ENCODER, SENTENCES, Model
from offermatch.services.runtime.settings import Settings
from offermatch.streams.watching.health import Probe


def test_a_catalog_behind_its_consumers_is_named(harness, location):
    sent = len(harness.send(offer("a", DRILL))) + len(harness.products)
    checks.check_consumers(location, sent)
    with pytest.raises(OffermatchError, match="catalog republish"):
        checks.check_consumers(location, sent + 1)


def test_only_a_transformer_may_be_served_in_half_precision(monkeypatch):
    def served(error):
        def open_network(settings, path, fingerprint):
            return SimpleNamespace(run=lambda table: OnnxNetwork(path).run(table) + error)

        monkeypatch.setattr(checks, "open_network", open_network)
        return checks.check_encoder(Settings(triton="triton:8001"))

    with pytest.raises(OffermatchError, match="different vectors"):
        served(0.01)
    network = Model.load(None).networks[ENCODER]
    monkeypatch.setattr(Model, "networks", {SENTENCES: network})
    assert "agree" in served(0.01)
    with pytest.raises(OffermatchError, match="different vectors"):
        served(0.05)


def test_an_outage_is_logged_once_at_each_end(caplog):
    answers = iter([False, False, True, True, False])

    def ask():
        if not next(answers):
            raise Unavailable("Milvus", "refused", "Start it.")

    probe = Probe("milvus", ask)
    with caplog.at_level(logging.INFO, "offermatch"):
        for _ in range(5):
            probe()
    assert [each.split(":")[0] for each in caplog.messages] == [
        "milvus is down",
        "milvus answers again",
        "milvus is down",
    ]

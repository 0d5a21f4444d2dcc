"""A catalog goes on with its own model. The one in use here knows that `hoplo deal` means nothing."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from support import RELEASED, invoke, offer, read_lines, write_feed
from web_support import served

from offermatch.services.api import Matcher
from offermatch.services.catalog import stored_model
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.runtime import own_model
from offermatch.services.runtime.model import Model
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import open_matcher

MINE, SHIPPED = Model.load(RELEASED / "model").name, Model.load().name
KETTLE = "Aquaro KT-7710 glass kettle white"


@pytest.fixture
def matched(location, monkeypatch):
    """The flags of a catalog that was matched with a model whose folder is gone."""
    monkeypatch.setattr(stored_model, "PART_BYTES", 500_000)
    monkeypatch.setattr(own_model, "_unpacked", {})
    shutil.copytree(RELEASED / "model", "mine")
    feed = [offer("a", KETTLE), offer("b", "hoplo deal glass kettle Aquaro KT 7710, white")]
    invoke("match", write_feed("feed", feed), "--out", "out", "--catalog", location, "--model", "mine")
    shutil.rmtree("mine")
    return ["--catalog", location]


def model_of_next_match(*flags):
    count = len(list(Path().glob("next-*")))
    invoke("match", write_feed(f"next-{count}", [offer(f"late-{count}", KETTLE)]), "--out", "out", *flags)
    return [each["model"] for each in read_lines("out/decisions.jsonl") if "model" in each][-1]


def test_every_command_goes_on_with_it(matched, location, caplog):
    assert "0 moved and 0 went" in invoke("catalog", "rematch", "--all", *matched).stdout
    invoke("catalog", "reindex", "--reread", *matched)
    assert read_lines("out/products.jsonl")[0]["category"] == "Home > Kettles"
    assert f"the catalog's own ({MINE})" in invoke("doctor", *matched).stdout
    with served(location) as client:
        assert client.call("offers", [offer("c", KETTLE)])["decisions"][0]["model"] == MINE
    with Matcher("out", catalog=location) as matcher:
        assert matcher.match([offer("d", KETTLE)]).decisions[0].model == MINE
    assert model_of_next_match(*matched) == MINE
    assert read_lines("out/products.jsonl")[0]["category"] == "Home > Kettles"
    assert not [each for each in caplog.records if each.levelname != "INFO"]


def test_the_flag_changes_it_and_says_so(matched, caplog):
    invoke("catalog", "rematch", "--dry-run", "--model", "shipped", *matched)
    invoke("catalog", "audit", "--model", "shipped", *matched)
    assert (model_of_next_match(*matched), caplog.messages) == (MINE, [])
    assert model_of_next_match("--model", "shipped", *matched) == model_of_next_match(*matched) == SHIPPED
    assert caplog.messages == [f"The catalog's model is now shipped ({SHIPPED}), in place of {MINE}."]


def test_a_process_that_was_given_no_model_does_not_undo_a_change(matched, location):
    starting = own_model.with_own_model(Settings(), location)
    model_of_next_match("--model", "shipped", *matched)
    with open_matcher(starting, location) as matcher:
        assert matcher.judge.model == MINE
    assert model_of_next_match(*matched) == SHIPPED


def test_an_export_carries_it(matched):
    invoke("catalog", "export", "--out", "export", *matched)
    invoke("catalog", "import", "--from", "export", "--catalog", "copy.db")
    shutil.rmtree("export")
    shutil.rmtree("out")
    own_model._unpacked.clear()
    assert model_of_next_match("--catalog", "copy.db") == MINE


def test_a_catalog_follows_the_shipped_model_into_the_next_release(monkeypatch):
    assert model_of_next_match() == SHIPPED
    monkeypatch.setattr(own_model, "SHIPPED", RELEASED / "model")
    assert model_of_next_match() == MINE


def test_a_released_catalog_of_the_shipped_model_goes_on_with_todays(caplog):
    shutil.copytree(RELEASED / "shipped", "out")
    invoke("catalog", "rematch", "--all", "--catalog", "out")
    assert (model_of_next_match(), caplog.messages) == (SHIPPED, [])


@pytest.mark.parametrize("trace", ["log", "outbox", "workers"])
def test_a_released_catalog_of_another_model_asks_for_it_once(trace):
    log = shutil.copytree(RELEASED / "own", Path("out")) / "decisions.jsonl"
    with closing(sqlite3.connect("out/catalog.db")) as catalog, catalog:
        if trace == "outbox":
            events = enumerate(log.read_bytes().splitlines())
            catalog.executemany("INSERT INTO outbox VALUES (?, 'decisions', NULL, ?)", events)
        if trace == "workers":
            catalog.execute("UPDATE state SET regime = 'careful model'")
    if trace != "log":
        log.unlink()
    for command in (["match", write_feed("feed", []), "--out"], ["catalog", "rematch", "--all", "--catalog"]):
        with pytest.raises(OffermatchError, match="workers' own model" if trace == "workers" else MINE):
            invoke(*command, "out")
    assert model_of_next_match("--model", RELEASED / "model") == model_of_next_match() == MINE


def test_a_released_catalog_with_no_trace_of_its_model_is_not_rematched_on_a_guess(caplog):
    shutil.copytree(RELEASED / "shipped", "out", ignore=shutil.ignore_patterns("decisions.jsonl"))
    with pytest.raises(OffermatchError, match="does not say which model"):
        invoke("catalog", "rematch", "--all", "--catalog", "out")
    assert model_of_next_match() == SHIPPED
    assert len(caplog.messages) == 1
    assert "so the shipped one is used" in caplog.text


def test_doctor_finds_it_in_a_moved_folder_and_in_a_project():
    project = 'out = "moved"\n[shops.a]\nfile = "feed.jsonl"\n'
    invoke("match", write_feed("feed", [offer("a", KETTLE)]), "--out", "out", "--model", str(RELEASED / "model"))
    Path("offermatch.toml").write_text(project)
    assert "FAILED" not in invoke("doctor").stdout  # before the project's first run
    Path("out").rename("moved")
    assert f"the catalog's own ({MINE})" in invoke("doctor").stdout
    Path("offermatch.toml").unlink()
    assert f"the catalog's own ({MINE})" in invoke("doctor", "--catalog", "moved").stdout

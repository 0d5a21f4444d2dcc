import json
import shutil
from pathlib import Path

import pytest
from catalog_support import mirrored_model
from support import DRILL, KETTLE, RELEASED, invoke, message, offer, read_lines, write_feed

from offermatch.services.api import Matcher, OffermatchError
from offermatch.services.maintenance.shadowing import shadow_of
from offermatch.services.runtime.settings import Settings


def files(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def products(folder):
    return {row["shop"]: row["product_id"] for row in read_lines(f"{folder}/assignments.jsonl")}


@pytest.mark.parametrize("another_encoder", [False, True])
def test_it_runs_beside_the_catalogs_owner_and_changes_nothing(harness, location, another_encoder, caplog):
    [first] = harness.send(offer("a", DRILL, price=100))
    harness.matcher.settle(harness.matcher.prepare([message(offer("k", KETTLE))]))  # its events are not sent yet
    before = (harness.catalog.head(), harness.catalog.outbox(10))
    model = ["--model", mirrored_model(Path("mirrored"))] if another_encoder else []
    feed = write_feed("feed", [offer("a", DRILL, price=90), offer("b", DRILL, price=95)])
    invoke("match", feed, "--shadow", location, "--out", "trial", *model)
    assert [(each["shop"], each["outcome"]) for each in read_lines("trial/decisions.jsonl")] == [
        ("a", "updated"),
        ("b", "match"),
    ]
    assert (products("trial")["b"], len(products("trial"))) == (first["product_id"], 3)
    assert (harness.catalog.head(), harness.catalog.outbox(10)) == before
    assert not [name for name in files("trial") if "catalog" in name or "shadow" in name]
    assert "model is now" not in caplog.text


def test_it_never_uses_the_originals_milvus():
    shutil.copytree(RELEASED / "shipped", "out")
    with shadow_of("out", Path("trial"), Settings(milvus="http://milvus.invalid", catalog="out/catalog.db")) as own:
        assert (own.milvus, Path("trial").resolve() in Path(own.catalog).resolve().parents) == (None, True)


def test_a_released_folder_is_not_even_migrated():
    before = files(shutil.copytree(RELEASED / "shipped", "out"))
    with Matcher("trial", shadow="out") as matcher:
        [decision] = matcher.match([offer("late", "Valdoro extra virgin olive oil 750 ml")]).decisions
        assert decision.product_id == matcher.product_of("pantry", "oil-75")
    assert files("out") == before


def test_its_results_are_scored_as_a_real_runs_are():
    known = [offer(f"known-{number}", DRILL) for number in range(3)]
    write_feed("assigned", [each | {"product_id": "P-1"} for each in known])
    Path("out").mkdir()
    invoke("catalog", "import", write_feed("known", known), "--assignments", "assigned", "--catalog", "out")
    new = [offer("right", DRILL), offer("wrong", DRILL), offer("missed", KETTLE)]
    write_feed("labels", [each | {"label": each["shop"] == "wrong"} for each in known + new])
    invoke("match", write_feed("new", new), "--shadow", "out", "--out", "trial")
    invoke("match", "new", "--out", "out")
    shadow, real = (
        json.loads(invoke("evaluate", "--labels", "labels", "--assignments", each, "--json").stdout)
        for each in ("trial", "out")
    )
    assert (shadow, shadow["imported"], shadow["measures"]["top_1"]["value"]) == (real, 3, 0.5)


@pytest.mark.parametrize(("original", "folder", "named"), [("out", "out", "not empty"), ("typo", "new", "no catalog")])
def test_it_needs_a_catalog_and_a_new_folder(original, folder, named):
    shutil.copytree(RELEASED / "shipped", "out")
    with pytest.raises(OffermatchError, match=named):
        Matcher(folder, shadow=original)
    assert not Path("typo").exists()

"""What a release wrote opens in every later one. The files in `data/format-3/` are never written again."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from support import RELEASED, deletion, invoke, offer, read_lines, write_feed

from offermatch.services.review.queue import ReviewQueue
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import open_matcher

OIL = "Valdoro extra virgin olive oil 750 ml"
OWN_MODEL = ["--model", RELEASED / "model"]


def products_in(folder):
    return {f"{row['shop']}/{row['offer_id']}": row["product_id"] for row in read_lines(f"{folder}/assignments.jsonl")}


def rows(query):
    with closing(sqlite3.connect("out/catalog.db")) as catalog:
        return sorted(catalog.execute(query))


@pytest.fixture(params=["shipped", "own", "export"])
def opened(request):
    """Makes the folder `out`. Returns the folder that the release wrote, and the flags that name its model."""
    if request.param == "export":
        invoke("catalog", "import", "--from", RELEASED / "export", "--catalog", "catalog.db")
        return RELEASED / "shipped", ["--catalog", "catalog.db"]
    shutil.copytree(RELEASED / request.param, "out")
    return RELEASED / request.param, OWN_MODEL if request.param == "own" else []


def test_it_opens_whole_and_carries_on(opened):
    stored, flags = opened
    invoke("match", write_feed("nothing", []), "--out", "out", *flags)
    assert read_lines("out/assignments.jsonl") == read_lines(stored / "assignments.jsonl")
    unnumbered = {"event_id": "", "sequence": 0} if "--catalog" in flags else {}
    now, then = (
        [each | unnumbered for each in read_lines(path)] for path in ("out/products.jsonl", stored / "products.jsonl")
    )
    assert now == then

    left, right = ({"shop": shop, "offer_id": "s-1"} for shop in ("volt", "toolbox"))
    write_feed("answers", [{"left": left, "right": right, "same": True, "reviewer": "bob"}])
    feed = [
        offer("late", OIL),
        offer("late", "Ferrano HM-2200 hammer drill green", "2", gtin="4012345000788"),
        offer("gizmo", "Sonaro HP-880 wireless headphones", "h-1"),  # back, and still kept apart from volt's
        offer("pantry", "Tilava green tea 100 g", "tea-1", updated_at="2026-04-01T00:00:00Z"),  # before its deletion
        deletion("gizmo", "p-2"),
    ]
    invoke("match", write_feed("feed", feed), "--verdicts", "answers", "--out", "out", *flags)
    before, after = products_in(stored), products_in("out")
    assert (after["late/1"], after["late/2"]) == (before["pantry/oil-75"], "own-2")
    assert after["gizmo/h-1"] != after["volt/h-1"]
    assert after.keys().isdisjoint({"pantry/tea-1", "gizmo/p-2"})
    assert [each["cause"] for each in read_lines("out/dead-letters.jsonl")] == ["contradiction"]


def test_held_letters_questions_and_categories_are_kept():
    shutil.copytree(RELEASED / "own", "out")
    queue = ("SELECT question_id, kind, state FROM questions", "SELECT question_id, reviewer, stance FROM opinions")
    before = list(map(rows, queue))
    assert list(map(len, before)) == [6, 3]
    invoke("shop", "unblock", "noisy", "--catalog", "out")
    invoke("shop", "replay", "noisy", "--catalog", "out", *OWN_MODEL)
    assert list(map(rows, queue)) == before
    [oil] = [
        each for each in read_lines("out/products.jsonl") if each["product_id"] == products_in("out")["noisy/oil-75"]
    ]
    assert (oil["offer_count"], oil["category"]) == (3, "Food > Olive Oil")


def test_steps_taken_before_the_upgrade_can_be_undone():
    shutil.copytree(RELEASED / "shipped", "out")
    with open_matcher(Settings(), "out/catalog.db") as matcher:
        queue = ReviewQueue(matcher, matcher.settle)
        undone = [queue.undo("ann") for _ in range(3)]
        assert [queue.edit(each.undoes).action for each in undone] == ["answer", "skip", "skip"]
        assert [move.keys for move in undone[0].moves] == [["bargainbin/m-1"]]
        assert queue.reopened(undone[2], "ann").left.key == "bargainbin/d-1"


def test_a_trained_model_keeps_what_it_learned():
    compared = RELEASED / "compared"
    said = invoke(
        "compare", "--offers", compared / "offers.jsonl", "--pairs", compared / "pairs.csv", *OWN_MODEL
    ).stdout
    now, then = read_lines(write_feed("answers", said.encode().splitlines())), read_lines(compared / "answers.jsonl")
    assert [each["outcome"] for each in now] == [each["outcome"] for each in then]
    assert [each["probability"] for each in now] == pytest.approx([each["probability"] for each in then], abs=0.01)


def test_open_reviews_outlast_new_neighbours(opened):
    stored, flags = opened
    waiting = {
        each["offer_id"]: each for each in read_lines(stored / "assignments.jsonl") if each["outcome"] == "review"
    }
    titles = {each["offer_id"]: each["title"] for each in read_lines(stored / "decisions.jsonl") if each.get("title")}
    assert waiting
    feed = [offer("late", f"{titles[offer_id]} 999 GB refurbished", f"near-{offer_id}") for offer_id in waiting]
    invoke("match", write_feed("feed", feed), "--out", "out", *flags)
    now = read_lines("out/assignments.jsonl")
    assert [each for each in waiting.values() if each not in now] == []

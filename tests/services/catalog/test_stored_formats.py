"""What a release wrote opens in every later one. The files in `data/format-N/` are never written again."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from support import ROOT, deletion, offer, read_lines, run, write_feed


def restored(version, tmp_path):
    (tmp_path / "out").mkdir()
    shutil.copyfile(ROOT / f"tests/data/format-{version}/catalog.db", "out/catalog.db")
    return ROOT / f"tests/data/format-{version}"


@pytest.mark.parametrize(("version", "own_model"), [(3, True)])
def test_it_opens_whole_and_carries_on(tmp_path, version, own_model):
    stored = restored(version, tmp_path)
    model = ["--model", stored / "model"] if own_model else []
    run("match", write_feed("nothing", []), "--out", "out", *model)
    for name in ("assignments.jsonl", "products.jsonl"):
        assert read_lines(f"out/{name}") == read_lines(stored / name)

    known = {(each["shop"], each["offer_id"]): each["product_id"] for each in read_lines(stored / "assignments.jsonl")}
    feed = [offer("late", "Valdoro extra virgin olive oil 750 ml"), deletion("gizmo", "88122")]
    run("match", write_feed("feed", feed), "--out", "out", *model)
    matched, removed = read_lines("out/decisions.jsonl")
    assert (matched["product_id"], removed["previous_product_id"]) == (
        known["pantry", "oil-75"],
        known["gizmo", "88122"],
    )


def test_format_3_keeps_held_letters_questions_and_categories(tmp_path):
    given = ["--catalog", "out", "--model", restored(3, tmp_path) / "model"]
    run("match", write_feed("nothing", []), "--out", "out", *given[2:])
    with closing(sqlite3.connect("out/catalog.db")) as catalog:
        asked = catalog.execute("SELECT question_id FROM questions").fetchall()
        run("shop", "unblock", "noisy", *given[:2])
        run("shop", "replay", "noisy", *given)
        assert asked
        assert catalog.execute("SELECT question_id FROM questions").fetchall() == asked
    [replayed] = read_lines("out/decisions.jsonl")
    [product] = [each for each in read_lines("out/products.jsonl") if each["product_id"] == replayed["product_id"]]
    assert (product["offer_count"], product["category"]) == (3, "Food > Olive Oil")

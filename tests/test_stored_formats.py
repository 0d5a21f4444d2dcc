"""What a release wrote opens in every later one. The files in `data/format-N/` are never written again."""

import shutil

from support import ROOT, deletion, offer, read_lines, run, write_feed

STORED = ROOT / "tests/data/format-1"


def test_format_1_opens_whole_and_carries_on(tmp_path):
    (tmp_path / "out").mkdir()
    shutil.copyfile(STORED / "catalog.db", "out/catalog.db")
    run("match", write_feed("nothing", []), "--out", "out", "--model", STORED / "model")
    for name in ("assignments.jsonl", "products.jsonl"):
        assert read_lines(f"out/{name}") == read_lines(STORED / name)

    known = {(each["shop"], each["offer_id"]): each["product_id"] for each in read_lines(STORED / "assignments.jsonl")}
    feed = [offer("late", "Valdoro extra virgin olive oil 750 ml"), deletion("gizmo", "88122")]
    run("match", write_feed("feed", feed), "--out", "out", "--model", STORED / "model")
    matched, removed = read_lines("out/decisions.jsonl")
    assert (matched["product_id"], removed["previous_product_id"]) == (
        known["pantry", "oil-75"],
        known["gizmo", "88122"],
    )

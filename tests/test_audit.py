import json

import pytest
from support import DRILL, KETTLE, PHONE, made_up_feed, offer, run, write_feed
from test_desk import desk_of

from offermatch.services.domain.errors import OffermatchError
from offermatch.services.review.audit import audit_catalog
from offermatch.services.review.progress import progress
from offermatch.services.runtime.settings import Settings

PICTURE = "f0e1d2c3b4a59687"


def audited(location, sample=0):
    return audit_catalog(Settings(), location, sample, lambda _: None, seed=1)


def test_the_command_finds_each_kind_of_fault_in_an_import():
    products = {
        "drill": [offer(shop, DRILL, "drill", price=12 if shop == "d" else 120) for shop in "abcd"],
        "phone": [offer(shop, f"{PHONE} {256 if shop == 'c' else 128}GB", "phone") for shop in "abc"],
        "kettle": [offer(shop, KETTLE, "kettle") for shop in "ab"] + [offer("a", DRILL.upper(), "lost")],
        "lamp": [offer("a", "Nordlys LED desk lamp", "lamp", image_phash=PICTURE)],
        "light": [offer("b", "Nordlys desk light, LED", "lamp", image_phash=PICTURE)],
    }
    write_feed("offers.jsonl", [each for members in products.values() for each in members])
    write_feed("places.jsonl", [each | {"product_id": name} for name, members in products.items() for each in members])
    run("catalog", "import", "offers.jsonl", "--assignments", "places.jsonl", "--catalog", "catalog.db")
    found = json.loads(run("catalog", "audit", "--catalog", "catalog.db", "--json").stdout)
    reasons = {each["left"]: each["reasons"] for each in found["strays"] + found["oddities"]}
    assert reasons.keys() == {"a/lost", "c/phone", "d/drill"}
    assert "far from the usual" in reasons["d/drill"][0]
    assert "storage is 256" in reasons["c/phone"][0]
    assert [{each["left"], each["right"]} for each in found["twins"]] == [{"a/lamp", "b/lamp"}]
    assert (found["offers"], found["drawn"]) == (12, 0)


def test_findings_are_queued_once_beside_the_owner_and_an_answer_settles_them(harness, location):
    harness.send(*(offer(shop, DRILL, price=120) for shop in "abcd"))
    harness.send(offer("d", DRILL, price=12))
    assert [len(audited(location).oddities) for _ in range(2)] == [1, 1]
    assert progress(harness.catalog).waiting["stray"] == 1
    desk = desk_of(harness)
    question = desk.next("ann")
    assert (question.kind, question.left.key) == ("stray", "d/1")
    desk.answer(question.question_id, "ann", False)
    done = audited(location)
    assert (harness.shops(), done.oddities, done.twins) == ({"abc", "d"}, [], [])
    assert (desk.undo("ann").kind, harness.shops()) == ("stray", {"abcd"})


def test_precision_is_measured_on_the_answered_sample(harness, location):
    harness.send(*made_up_feed(10, shops=2))
    assert [len(audited(location, size).sample) for size in (9, 5)] == [9, 5]
    desk = desk_of(harness)
    assert desk.next("ann", shop="shop-0") is None
    mended = desk.next("ann")
    desk.rule(mended.left.key, mended.right.key, False, "bob")
    while question := desk.next("ann"):
        desk.answer(question.question_id, "ann", True)
    now = progress(harness.catalog)
    assert (now.sampled, now.precision.value, now.waiting["sample"]) == (5, 0.8, 0)


def test_a_mistyped_path_makes_no_catalog(tmp_path):
    with pytest.raises(OffermatchError, match="no catalog"):
        audited("mistyped.db")
    assert not list(tmp_path.iterdir())

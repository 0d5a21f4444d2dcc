import json
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest
from msgspec.structs import replace
from support import DRILL, KETTLE, PHONE, Harness, made_up_feed, offer, run, server, verdict, write_feed

from offermatch.services.domain.changes import Changes
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import ImageEmbedding, Scale, pack_vectors
from offermatch.services.indexer import Indexer
from offermatch.services.review.audit import audit_catalog
from offermatch.services.review.auditor import auditing
from offermatch.services.review.progress import progress
from offermatch.services.runtime.pictures.viewing import with_picture_indexes
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import open_matcher
from services.review.test_queue import queue_of, undo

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
    assert "Nordlys desk light, LED" in run("catalog", "audit", "--catalog", ".").stdout


def test_a_stray_hides_no_other_and_two_unrelated_offers_are_no_product():
    phones = [offer(shop, f"{PHONE} {256 if shop == 'd' else 128}GB", price=450) for shop in "abcd"]
    products = {
        "phone": [*phones, offer("e", f"Case for {PHONE}", price=9)],
        "odd": [offer("f", "Nordvik Oslo desk lamp"), offer("g", "Softy Baby Dry size 4 nappies")],
    }
    write_feed("offers.jsonl", [each | {"product_id": name} for name, members in products.items() for each in members])
    run("catalog", "import", "offers.jsonl", "--assignments", "offers.jsonl", "--catalog", "catalog.db")
    done = audited("catalog.db")
    assert "".join(sorted(each.left_shop for each in done.misplaced + done.oddities)) in ("def", "deg")


def test_findings_are_queued_once_beside_the_owner_and_an_answer_settles_them(harness, location):
    harness.send(*(offer(shop, DRILL, price=120) for shop in "abcd"))
    harness.send(offer("d", DRILL, price=12))
    assert [len(audited(location).oddities) for _ in range(2)] == [1, 1]
    assert progress(harness.catalog).waiting["stray"] == 1
    review_queue = queue_of(harness)
    question = review_queue.next("ann")
    assert (question.kind, question.left.key) == ("stray", "d/1")
    review_queue.answer({question.question_id: False}, "ann")
    done = audited(location)
    assert (harness.shops(), done.oddities, done.duplicates) == ({"abc", "d"}, [], [])
    assert (undo(review_queue, "ann").kind, harness.shops()) == ("stray", {"abcd"})


def test_precision_is_measured_on_the_answered_sample(harness, location):
    harness.send(*made_up_feed(10, shops=2))
    assert [len(audited(location, size).sample) for size in (9, 5)] == [9, 5]
    review_queue = queue_of(harness)
    assert review_queue.next("ann", shop="shop-0") is None
    mended = review_queue.next("ann")
    review_queue.rule(mended.left.key, mended.right.key, False, "bob")
    while question := review_queue.next("ann"):
        review_queue.answer({question.question_id: True}, "ann")
    now = progress(harness.catalog)
    assert (now.sampled, now.precision.value, now.waiting["sample"]) == (5, 0.8, 0)
    review_queue.rule(mended.right.key, mended.left.key, None, "bob")
    now = progress(harness.catalog)
    assert (now.sampled, now.precision.value, review_queue.next("ann").question_id) == (4, 1.0, mended.question_id)


@pytest.mark.parametrize("location", ["catalog.db"])
def test_the_sample_follows_verdicts_from_the_topic_and_outlasts_an_edit(harness, location):
    harness.send(offer("a", DRILL), offer("b", DRILL))
    audited(location, 1)
    review_queue = queue_of(harness)

    def measured(*sent):
        harness.send(*sent)
        review_queue.refresh()
        asked, now = review_queue.next("ann"), progress(harness.catalog)
        return asked and asked.question_id, now.precision and now.precision.value

    asked, _ = measured()
    review_queue.answer({asked: True}, "ann")
    assert measured() == (None, 1.0)
    assert measured(verdict("a", "b", None)) == (asked, None)
    review_queue.answer({asked: True}, "ann")
    assert measured(verdict("a", "b", None), verdict("a", "b", False)) == (None, 0.0)
    assert (measured(offer("b", KETTLE)), harness.catalog.verdicts(["b/1"])) == ((None, 0.0), [])


def show(harness, **pictures):
    """Gives each shop's offer an image embedding. Equal numbers give equal ones, and others have nothing in common."""
    stored = harness.catalog.offers([f"{shop}/1" for shop in pictures])
    for shop, vector in zip(pictures, pack_vectors(np.eye(8)[[*pictures.values()]]), strict=True):
        own = stored[f"{shop}/1"]
        own.extraction = replace(own.extraction, embedding=ImageEmbedding("test", vector, Scale(0.5, 6, -2, 3)))
    harness.catalog.commit(Changes(offers=stored), harness.catalog.head().revision)


def pairs(findings):
    return {"".join(sorted(each.left_shop + each.right_shop)) for each in findings}


@pytest.mark.parametrize("location", ["catalog.db"])
def test_pictures_raise_questions_that_titles_do_not_and_settle_none(harness, location):
    harness.send(
        *(offer(shop, DRILL) for shop in "abc"), offer("d", KETTLE), offer("e", "Our bestseller for every morning")
    )
    harness.send(offer("f", "Oat drink 1 l"), offer("g", "Havredryck 250 ml"))  # one picture for every size
    harness.send(*(offer(*each) for each in zip("hijk", ("Sofa", "Torch", "Umbrella", "Bicycle"), strict=True)))
    harness.send(
        offer("l", "Garden hose", image_phash=PICTURE),
        offer("m", "Top deal of the summer", image_phash=f"{PICTURE[:-1]}6"),
    )
    show(harness, a=0, b=0, c=1, d=2, e=2, f=3, g=3, h=4, i=4, j=4, k=4)
    before, done = harness.shops(), audited(location)
    assert [(each.left_key, "picture" in each.reasons) for each in done.oddities] == [("c/1", True)]
    assert (pairs(done.lookalikes), done.duplicates, harness.send(), harness.shops()) == ({"de", "lm"}, [], [], before)
    harness.send(verdict("d", "e", False))
    assert pairs(audited(location).lookalikes) == {"lm"}
    assert queue_of(harness).next("ann", shop="l").kind == "twin"


@pytest.mark.servers
def test_it_searches_the_milvus_of_a_team_at_work(postgres):
    settings = Settings(milvus=server("MILVUS"))
    with open_matcher(settings, postgres, team="workers") as matcher:
        harness = Harness(matcher)
        harness.send(offer("a", PHONE), offer("b", PHONE), verdict("a", "b", False))
        harness.catalog.commit(Changes(verdicts={("a/1", "b/1"): None}), harness.catalog.head().revision)
        [duplicates] = audit_catalog(settings, postgres, 0, lambda _: None).duplicates
        assert {duplicates.left_key, duplicates.right_key} == {"a/1", "b/1"}
        assert harness.send(offer("c", KETTLE), offer("d", "Our bestseller for every morning"))
        show(harness, c=0, d=0)
        viewer = SimpleNamespace(space="test", dimensions=8)
        with closing(with_picture_indexes(matcher.index, viewer, settings, matcher.catalog, postgres)) as index:
            Indexer(matcher.catalog, index, matcher.step).catch_up()
            with auditing(settings, postgres) as auditor:
                assert [type(each.index).__name__ for each in auditor.picture_searches] == ["MilvusIndex"]
            assert pairs(audit_catalog(settings, postgres, 0, lambda _: None).lookalikes) == {"cd"}


def test_a_mistyped_path_makes_no_catalog(tmp_path):
    with pytest.raises(OffermatchError, match="no catalog"):
        audited("mistyped.db")
    assert not list(tmp_path.iterdir())

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from support import DRILL, KETTLE, PHONE, Harness, deletion, made_up_feed, offer, verdict, write_feed

from offermatch.services.feeds.files import Feed
from offermatch.services.maintenance.export_format import Sources
from offermatch.services.maintenance.importing import import_catalog
from offermatch.services.review.progress import progress, share
from offermatch.services.review.queue import EditRefused, ReviewQueue
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import open_matcher

IMPORTED = [("drill", DRILL, "abc"), ("kettle", KETTLE, "de")]


def queue_of(harness, **options):
    return ReviewQueue(harness.matcher, harness.settle, **options)


def undo(review_queue, reviewer):
    """Returns the question that is open again."""
    return review_queue.reopened(review_queue.undo(reviewer), reviewer)


def doubt(title, left, right, **fields):
    """A price outlier, which waits for a person."""
    return offer(left, title, price=120, **fields), offer(right, title, price=12, **fields)


@pytest.fixture
def review_queue(harness):
    harness.send(*doubt(DRILL, "a", "b", category="Tools"))
    return queue_of(harness)


@pytest.mark.parametrize(("same", "expected"), [(True, {"ab"}), (False, {"a", "b"})])
def test_an_answer_is_a_verdict_and_undo_puts_all_back(harness, review_queue, same, expected):
    question = review_queue.next("ann")
    assert (question.kind, question.left.key, question.right.key) == ("review", "b/1", "a/1")
    assert review_queue.answer({question.question_id: same}, "ann").action == "answer"
    [standing] = harness.catalog.verdicts(["a/1"])
    assert (standing.same, standing.reviewer, harness.shops()) == (same, "ann", expected)
    assert (review_queue.next("ann"), progress(harness.catalog).size) == (None, 0)

    assert undo(review_queue, "ann").question_id == question.question_id
    assert (harness.shops(), harness.catalog.verdicts(["a/1"])) == ({"a", "b"}, [])
    assert harness.products[harness.decisions["b/1"]["product_id"]]["status"] == "provisional"
    assert (review_queue.next("bob"), review_queue.next("ann").question_id) == (None, question.question_id)
    with pytest.raises(EditRefused, match="nothing to undo"):
        review_queue.undo("ann")


def test_a_lease_holds_until_it_runs_out_or_is_skipped(harness, review_queue):
    now = [1000.0]
    review_queue, elsewhere = (queue_of(harness, clock=lambda: now[0]) for _ in range(2))
    asked = review_queue.next("ann").question_id
    assert (elsewhere.next("bob"), elsewhere.next("ann").question_id) == (None, asked)
    now[0] += 301
    assert elsewhere.next("bob").question_id == asked
    with pytest.raises(EditRefused, match="another reviewer"):
        review_queue.answer({asked: True}, "ann")
    review_queue.skip([asked], "bob")
    assert review_queue.next("bob") is None
    assert undo(review_queue, "bob").question_id == asked


def test_reviewers_at_once_get_different_questions(harness):
    feed = made_up_feed(12, shops=2)
    harness.send(*(each | {"price": 500 if each["shop"] == "shop-0" else 5} for each in feed))
    with ThreadPoolExecutor(20) as pool:
        dealt = list(pool.map(lambda number: queue_of(harness).next(f"reviewer {number}"), range(20)))
    waiting = sorted(key for key, each in harness.decisions.items() if each["review_id"])
    assert sorted(each.left.key for each in dealt if each) == waiting
    assert len(waiting) >= 10


def test_the_majority_of_several_opinions_decides(harness, review_queue):
    review_queue = queue_of(harness, opinions=3)
    asked = review_queue.next("ann").question_id
    assert [bool(review_queue.next(name)) for name in ("bob", "cy", "di")] == [True, True, False]
    settled = [
        review_queue.answer({asked: same}, name).action for name, same in (("ann", True), ("bob", False), ("cy", True))
    ]
    assert (settled, harness.catalog.verdicts(["a/1"])[0].reviewer) == (["opinion", "opinion", "answer"], "ann, cy")
    assert (undo(review_queue, "bob"), harness.shops()) == (None, {"ab"})
    assert undo(review_queue, "ann")
    assert (harness.shops(), review_queue.next("cy")) == ({"a", "b"}, None)


def test_filters_and_the_order_of_usefulness(harness, review_queue):
    harness.send(*(offer(shop, KETTLE, price=120) for shop in "efgh"))
    harness.send(*doubt(KETTLE, "c", "d", category="Kitchen"))
    assert review_queue.next("ann").left.key == "d/1"
    assert review_queue.next("ann", category="Tools").left.key == "b/1"
    assert (review_queue.next("bob", shop="a"), review_queue.next("bob", shop="d").left.key) == (None, "d/1")
    assert review_queue.facets().categories == {"Tools": 1, "Kitchen": 1}


def test_duplicates_are_asked_once(harness):
    small, large = ({"title": f"{PHONE} {size}GB", "gtin": "4006381333931"} for size in (128, 256))
    harness.send(offer("a", **small), offer("b", **large))
    harness.send(offer("c", **large), verdict("b", "c", False))
    harness.send(offer("c", **large | {"title": large["title"] + " x"}))
    harness.send(offer("c", **large))
    review_queue = queue_of(harness)
    question = review_queue.next("ann")
    assert (question.duplicates, review_queue.next("bob")) == (1, None)
    review_queue.answer({question.question_id: False}, "ann")
    assert (len(harness.catalog.verdicts(["a/1"])), progress(harness.catalog).size) == (2, 0)


@pytest.mark.parametrize("change", [deletion("a"), offer("b", PHONE), verdict("a", "b", False)])
def test_a_moot_question_vanishes(harness, review_queue, change):
    asked = review_queue.next("ann").question_id
    harness.send(change)
    with pytest.raises(EditRefused, match="settled"):
        review_queue.answer({asked: True}, "ann")
    assert review_queue.next("ann") is None
    review_queue.refresh()
    assert review_queue.facets().categories == {}


def test_merge_and_split_are_exact_and_can_be_undone(harness):
    drill, *_, kettle = harness.send(*(offer(shop, DRILL) for shop in "abcd"), offer("e", KETTLE))
    review_queue = queue_of(harness)
    parted = review_queue.split(["b/1", "d/1"], "ann").product_id
    assert (harness.shops(), parted) == ({"ac", "bd", "e"}, harness.decisions["b/1"]["product_id"])
    with pytest.raises(EditRefused, match=r"a/1 and [bd]/1 are different \(ann\)"):
        review_queue.merge([drill["product_id"], parted], "bob")
    assert review_queue.merge([kettle["product_id"], drill["product_id"]], "ann").product_id == drill["product_id"]
    assert harness.shops() == {"ace", "bd"}
    review_queue.undo("ann")
    assert harness.shops() == {"ac", "bd", "e"}
    review_queue.undo("ann")
    assert (harness.shops(), harness.dead_letters) == ({"abcd", "e"}, [])


def test_no_offer_of_a_split_returns_with_its_next_wording(harness):
    harness.send(*(offer(shop, DRILL) for shop in "abcdef"))
    queue_of(harness).split(["a/1", "b/1", "c/1"], "ann")
    harness.send(*(offer(shop, " ".join(reversed(DRILL.split(" ", 1)))) for shop in "cba"))
    assert harness.shops() == {"abc", "def"}


@pytest.mark.parametrize("merged", ["ac", "bc", "bd", "ad", "ab"])
def test_undoing_a_merge_puts_back_every_review_around_it(harness, review_queue, merged):
    harness.send(*doubt(KETTLE, "c", "d"))

    def waiting():
        reviews = harness.catalog.reviews([each["review_id"] or "" for each in harness.decisions.values()]).values()
        return {(each.key, *harness.catalog.members([each.other_product_id], None)) for each in reviews}

    review_queue.merge([harness.decisions[f"{shop}/1"]["product_id"] for shop in merged], "ann")
    review_queue.undo("ann")
    assert waiting() == {("b/1", "a/1"), ("d/1", "c/1")}


def test_an_undo_does_not_ask_what_another_has_answered_since(harness, review_queue):
    harness.send(offer("c", KETTLE))
    review_queue.merge([harness.decisions[f"{shop}/1"]["product_id"] for shop in "ac"], "ann")
    review_queue.answer({review_queue.next("bob").question_id: False}, "bob")
    review_queue.undo("ann")
    assert (harness.shops(), harness.decisions["b/1"]["review_id"]) == ({"a", "b", "c"}, None)


@pytest.mark.parametrize("listed", [["drill", "kettle"], ["drill"], []])
def test_undo_gives_imported_products_their_offers_back(listed):
    offers = [offer(shop, title) | {"product_id": name} for name, title, shops in IMPORTED for shop in shops]
    products = [{"product_id": name, "title": title} for name, title, _ in IMPORTED if name in listed]
    feed, named = Feed.at(write_feed("offers.jsonl", offers)), Feed.at(write_feed("products.jsonl", products))
    import_catalog(Settings(), "c.db", Sources([feed], named if listed else None, Path("offers.jsonl")), print, print)
    with open_matcher(Settings(), "c.db") as matcher:
        review_queue = queue_of(Harness(matcher))
        before = {each["shop"]: each["product_id"] for each in review_queue.catalog.assignments()}
        kept = review_queue.merge(["drill", "kettle"], "ann").product_id
        assert {each["product_id"] for each in review_queue.catalog.assignments()} == {kept}
        review_queue.undo("ann")
        review_queue.rule("a/1", "d/1", True, "ann")
        review_queue.undo("ann")
        review_queue.split(["a/1", "b/1"], "ann")
        review_queue.undo("ann")
        assert {each["shop"]: each["product_id"] for each in review_queue.catalog.assignments()} == before
        assert {each.placement for each in review_queue.catalog.members(["drill", "kettle"], None).values()} == {
            "confirmed"
        }


@pytest.mark.parametrize("location", ["catalog.db"])
def test_a_review_against_a_product_with_no_offer_can_be_answered(location, open_harness):
    listed = write_feed("products.jsonl", [{"product_id": "drill", "title": DRILL, "gtin": "4006381333931"}])
    import_catalog(Settings(), location, Sources([], Feed.at(listed)), print, print)
    review_queue = queue_of(harness := open_harness())
    harness.send(offer("a", DRILL, gtin="4006381000123"))
    review_queue.answer({review_queue.next("ann").question_id: True}, "ann")
    assert harness.decisions["a/1"]["product_id"] == "drill"


@settings(max_examples=10, phases=[Phase.generate], suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.sampled_from("abcde"), st.sampled_from("abcde"), st.booleans()), min_size=2, max_size=5))
def test_undoing_any_verdicts_leads_back_through_every_state(loaded, steps):
    with TemporaryDirectory() as folder, open_matcher(Settings(), f"{folder}/c.db", loaded=loaded) as matcher:
        harness, states = Harness(matcher), []
        harness.send(*(offer(shop, title) for _, title, shops in IMPORTED for shop in shops))
        review_queue = queue_of(harness)
        for left, right, same in steps:
            before = harness.shops()
            with suppress(EditRefused):
                review_queue.rule(f"{left}/1", f"{right}/1", same, "ann")
                states.append(before)
        for state in reversed(states):
            review_queue.undo("ann")
            assert harness.shops() == state
        assert not harness.dead_letters


def test_a_split_cannot_part_what_a_verdict_joins(harness):
    harness.send(*(offer(shop, DRILL) for shop in "abc"), verdict("b", "c", True))
    with pytest.raises(EditRefused, match="b/1 and c/1 are the same"):
        queue_of(harness).split(["c/1"], "ann")


def test_progress_counts_reviews_that_no_desk_has_seen(harness, review_queue):
    now = progress(harness.catalog)
    assert (now.size, now.precision, 0 <= now.oldest_seconds < 600) == (1, None, True)


@pytest.mark.parametrize(("hits", "count"), [(0, 5), (50, 50), (97, 100)])
def test_the_interval_is_wilsons(hits, count):
    from scipy.stats import binomtest

    own = share(hits, count)
    assert (own.low, own.high) == pytest.approx(binomtest(hits, count).proportion_ci(method="wilson"), abs=1e-4)


def test_a_skip_that_is_no_step_is_refused(harness, review_queue):
    asked = review_queue.next("ann").question_id
    review_queue.answer({asked: True}, "ann")
    for question_id in (asked, "q_gone"):
        with pytest.raises(EditRefused, match="has been settled"):
            review_queue.skip([question_id], "ann")
    assert harness.shops() == {"ab"}

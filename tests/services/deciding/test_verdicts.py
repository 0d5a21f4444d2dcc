import pytest
from support import DRILL, KETTLE, PHONE, deletion, offer, read_lines, run, verdict, write_feed

from offermatch.services.records.membership import REPRESENTATIVES


def test_same_merges_at_once_and_the_older_id_survives(harness):
    old, young, _ = harness.send(offer("a", DRILL), offer("b", KETTLE), offer("c", KETTLE))
    moved = harness.send(verdict("b", "a", True))
    assert {(each["shop"], each["outcome"], each["product_id"], each["previous_product_id"]) for each in moved} == {
        (shop, "moved", old["product_id"], young["product_id"]) for shop in "bc"
    }
    assert moved[0]["reasons"] == [{"code": "verdict", "text": "ann says that a/1 and b/1 are the same"}]
    gone = harness.products[young["product_id"]]
    assert (gone["status"], gone["merged_into"], gone["offer_count"]) == ("merged", old["product_id"], 0)
    assert harness.outcomes == {"verdict": 1}


def test_different_splits_at_once_and_the_larger_part_keeps_the_id(harness):
    first, *_ = harness.send(offer("a", DRILL), *(offer(shop, "Brandwerk DX540T 18V drill") for shop in "bc"))
    assert harness.shops() == {"abc"}
    [moved] = harness.send(verdict("a", "b", False))
    assert (moved["shop"], moved["previous_product_id"]) == ("a", first["product_id"])
    assert harness.shops() == {"a", "bc"}


@pytest.mark.parametrize(("same", "expected"), [(True, {"ab"}), (False, {"a", "b"})])
def test_either_answer_closes_the_review(harness, same, expected):
    harness.send(offer("a", DRILL, price=120), offer("b", DRILL, price=12))
    [decision] = harness.send(verdict("a", "b", same))
    assert (decision["review_id"], harness.shops()) == (None, expected)
    assert harness.products[decision["product_id"]]["status"] == "live"


@pytest.mark.parametrize("policy", ["careful", "best-guess"])
def test_no_later_offer_joins_two_that_are_kept_apart(open_harness, policy):
    harness = open_harness(policy=policy)
    harness.send(offer("a", DRILL), offer("b", DRILL), verdict("a", "b", False))
    harness = open_harness(policy=policy)
    harness.send(*(offer(f"shop-{number}", DRILL) for number in range(3 * REPRESENTATIVES)))
    harness.send(offer("late", DRILL), offer("a", f"{DRILL} now"), deletion("b"), offer("b", DRILL))
    left, right = harness.catalog.offers(["a/1", "b/1"]).values()
    assert left.product_id != right.product_id


def test_same_outlasts_a_new_wording_and_a_deletion(harness):
    harness.send(offer("a", DRILL), offer("b", KETTLE), verdict("a", "b", True))
    harness.send(offer("b", f"{KETTLE} cordless"), deletion("a"))
    [back] = harness.send(offer("a", DRILL))
    assert (harness.shops(), back["reasons"][0]["code"]) == ({"ab"}, "verdict")


def test_a_verdict_lapses_when_an_offer_becomes_another_item(harness):
    harness.send(offer("a", DRILL), offer("b", KETTLE), verdict("a", "b", True))
    [moved] = harness.send(offer("b", PHONE))
    assert "no longer holds" in moved["warnings"][0]
    assert (harness.shops(), harness.catalog.verdicts(["a/1"])) == ({"a", "b"}, [])


@pytest.mark.parametrize(("title", "same"), [(KETTLE, True), (DRILL, False), (DRILL, True), (KETTLE, False)])
def test_after_a_retraction_the_model_decides_again(harness, title, same):
    harness.send(offer("a", DRILL), offer("b", title))
    before = harness.shops()
    harness.send(verdict("a", "b", same))
    assert harness.shops() == ({"ab"} if same else {"a", "b"})
    harness.send(verdict("b", "a", None))
    assert (harness.shops(), harness.catalog.verdicts(["a/1"])) == (before, [])


@pytest.mark.parametrize("policies", [["best-guess"], ["best-guess", "careful"]])
@pytest.mark.parametrize(("title", "same"), [(KETTLE, True), (DRILL, False)])
def test_a_retraction_works_after_a_change_of_policy_and_after_its_return(open_harness, title, same, policies):
    harness = open_harness(policy="careful")
    harness.send(offer("a", title), offer("b", DRILL), offer("c", DRILL), verdict("a", "b", same))
    for policy in policies:
        harness = open_harness(policy=policy)
        # Each loads the products under this policy.
        harness.send(verdict("c", "a", True), verdict("c", "a", None), verdict("c", "b", True), verdict("c", "b", None))
    harness.send(verdict("a", "b", None))
    a, b, c = (harness.catalog.offers([key])[key].product_id for key in ("a/1", "b/1", "c/1"))
    assert (a == b, b == c) == (not same, True)


@pytest.mark.parametrize("mover", ["a", "c"])
def test_a_retraction_returns_an_offer_without_edges_to_the_product_that_it_left(open_harness, mover):
    first = open_harness(policy="careful")
    first.send(
        offer("a", DRILL), offer("c", DRILL), offer("b", KETTLE), verdict("c" if mover == "a" else "a", "b", False)
    )
    harness = open_harness(policy="best-guess")
    harness.send(verdict(mover, "b", True))
    harness.send(verdict(mover, "b", None))
    a, b, c = (harness.catalog.offers([key])[key].product_id for key in ("a/1", "b/1", "c/1"))
    assert a == c != b


@pytest.mark.parametrize(("first", "last"), [(True, False), (False, True)])
def test_a_contradiction_is_refused_and_names_the_verdicts(harness, first, last):
    harness.send(offer("a", DRILL), offer("b", KETTLE), offer("c", PHONE))
    harness.send(verdict("a", "b", True, "ann"), verdict("b", "c", first, "bob"))
    before = harness.shops()
    harness.send(verdict("a", "c", last, "cy"))
    [letter] = harness.dead_letters
    assert (letter["cause"], harness.shops()) == ("contradiction", before)
    assert "a/1 and b/1 are the same (ann); b/1 and c/1 are" in letter["detail"]


def test_an_unknown_offer_is_refused_and_a_second_copy_is_a_repeat(harness):
    harness.send(offer("a", DRILL), offer("b", DRILL), *[verdict("a", "b", True)] * 2, verdict("a", "x", True))
    assert harness.outcomes == {"new": 1, "match": 1, "verdict": 1, "repeat": 1, "dead_letter": 1}
    assert harness.dead_letters[0]["cause"] == "unknown_offer"


def test_same_does_not_drag_conflicting_members_together(open_harness):
    harness = open_harness(policy="best-guess")
    harness.send(offer("a", f"{PHONE} 128GB"), offer("b", PHONE), offer("c", f"{PHONE} 256GB"))
    harness.send(verdict("b", "c", True))
    assert harness.shops() == {"a", "bc"}


def test_same_overrules_the_conflict_between_its_own_two(harness):
    harness.send(*(offer(shop, f"{PHONE} {colour}") for shop, colour in zip("abcd", ["red", "blue"] * 2, strict=True)))
    harness.send(verdict("a", "b", True))
    assert harness.shops() == {"abcd"}


def test_a_large_product_moves_whole(harness):
    harness.send(offer("a", KETTLE), *(offer(f"shop-{number}", DRILL) for number in range(50)))
    assert len(harness.send(verdict("a", "shop-30", True))) == 50
    assert len(harness.shops()) == 1


def test_match_reads_verdicts_from_a_file():
    write_feed("feed", [offer("a", DRILL), offer("b", KETTLE)])
    write_feed("answers", [verdict("a", "b", True), b"{", verdict("a", "b", False)])
    run("match", "feed", "--out", "out")
    assert "2 dead letter, 1 verdict" in run("match", "--verdicts", "answers", "--out", "out").stdout
    assert len({each["product_id"] for each in read_lines("out/assignments.jsonl")}) == 1
    assert [each["cause"] for each in read_lines("out/dead-letters.jsonl")] == ["not_json", "contradiction"]

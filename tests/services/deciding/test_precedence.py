from itertools import pairwise

import pytest
from support import DRILL, KETTLE, PHONE, deletion, offer, verdict

from offermatch.services.deciding.verdicts import Verdicts

MODEL = "model:big"


def reviewers(harness, *shops):
    return sorted(each.reviewer for each in harness.catalog.verdicts([f"{shop}/1" for shop in shops]))


def test_a_model_s_verdict_binds_and_is_marked_in_events(harness):
    harness.send(offer("a", DRILL), offer("b", KETTLE))
    [moved] = harness.send(verdict("a", "b", True, MODEL))
    assert moved["reasons"] == [{"code": "model_verdict", "text": "model:big says that a/1 and b/1 are the same"}]
    harness.send(deletion("a"))
    [back] = harness.send(offer("a", DRILL))
    assert (harness.shops(), back["reasons"][0]["code"]) == ({"ab"}, "model_verdict")
    assert Verdicts.of(harness.catalog).implied("a/1", "b/1") is None


@pytest.mark.parametrize("first", [True, False])
@pytest.mark.parametrize("then", [True, False])
def test_a_person_s_verdict_replaces_a_model_s(harness, first, then):
    harness.send(offer("a", DRILL), offer("b", DRILL), verdict("a", "b", first, MODEL))
    assert harness.shops() == ({"ab"} if first else {"a", "b"})
    harness.send(verdict("a", "b", then))
    assert (harness.shops(), reviewers(harness, "a")) == ({"ab"} if then else {"a", "b"}, ["ann"])
    assert not harness.dead_letters


@pytest.mark.parametrize("same", [False, None])
def test_a_model_neither_turns_nor_retracts_a_person_s(harness, same):
    harness.send(offer("a", DRILL), offer("b", KETTLE), verdict("a", "b", True), verdict("a", "b", same, MODEL))
    assert (harness.shops(), harness.dead_letters[0]["cause"]) == ({"ab"}, "contradiction")


def test_a_person_breaks_a_long_chain_at_the_model_s_link(harness):
    shops = "abcdefghijklmn"
    harness.send(*(offer(shop, f"{shop * 5} thing {at}") for at, shop in enumerate(shops)))
    harness.send(verdict("a", "b", True, MODEL), *(verdict(*pair, True) for pair in pairwise(shops[1:])))
    harness.send(verdict("a", "n", False))
    assert (harness.shops(), harness.dead_letters) == ({"a", shops[1:]}, [])


def test_a_person_merges_whole_products_that_a_model_kept_apart(harness):
    harness.send(offer("a", DRILL), offer("b", DRILL), offer("c", KETTLE), offer("d", KETTLE))
    harness.send(verdict("a", "c", False, MODEL), verdict("b", "d", True))
    assert (harness.shops(), reviewers(harness, "a", "b")) == ({"abcd"}, ["ann"])


def test_a_model_does_not_take_apart_what_a_verdict_on_other_members_separates(harness):
    harness.send(offer("a", DRILL), offer("b", DRILL), offer("c", KETTLE), offer("d", KETTLE))
    harness.send(verdict("a", "c", False), verdict("b", "d", True, MODEL))
    assert (harness.shops(), harness.dead_letters[0]["cause"]) == ({"ab", "cd"}, "contradiction")


def test_a_model_does_not_override_a_conflict(harness):
    harness.send(offer("a", f"{PHONE} 128GB"), offer("b", f"{PHONE} 256GB"), verdict("a", "b", True, MODEL))
    assert harness.shops() == {"a", "b"}
    assert "a model cannot join products that conflict" in harness.dead_letters[0]["detail"]


def test_a_model_s_verdict_gives_way_to_a_conflict_that_comes_later(harness):
    harness.send(offer("a", f"{PHONE} 128GB"), offer("b", KETTLE), offer("c", f"{PHONE} 256GB"))
    harness.send(verdict("a", "b", True, MODEL), deletion("a"), verdict("b", "c", True, MODEL))
    harness.send(offer("a", f"{PHONE} 128GB"))
    assert not any({"a", "c"} <= set(shops) for shops in harness.shops())

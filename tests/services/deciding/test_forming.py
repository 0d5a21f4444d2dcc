"""Merges and moves. A table of scores stands in for the pair model, so that each case is what it means to be."""

from dataclasses import replace

import numpy as np
import pytest
from support import PHONE, deletion, message, offer

from offermatch.services.clustering.link_model import LinkModel
from offermatch.services.clustering.policy import Policy
from offermatch.services.scoring.scorer import Scorer

CAREFUL, GUESSING = Policy(0.9, 0.4), Policy(0.4)


@pytest.fixture
def scored(harness):
    """Each offer's category names it. Pairs that are not listed score -2."""

    def use(policy, **scores):
        def model(pairs, weights):
            names = ("".join(sorted(each.offer.category for each in pair)) for pair in pairs)
            return np.array([scores.get(name, -2.0) for name in names])

        harness.matcher.scorer = Scorer(model)
        harness.matcher.judge = replace(
            harness.matcher.judge, policy=policy, links=LinkModel({"best": 0.2, "mean": 0.8, "same_shop": -9})
        )
        return harness

    return use


def listing(name, shop=None, title="Zorbo"):
    return offer(shop or name, title, offer_id=name, category=name)


def names(harness):
    members = {}
    for each in harness.decisions.values():
        members.setdefault(each["product_id"], []).append(each["offer_id"])
    return {"".join(sorted(each)) for each in members.values()}


def test_an_offer_that_fits_two_products_merges_them_into_the_older(scored):
    harness = scored(GUESSING, ab=-1, ac=3, bc=5)
    a, b = harness.send(listing("a"), listing("b"))
    c, moved = harness.send(listing("c"))
    assert {each["product_id"] for each in harness.decisions.values()} == {a["product_id"]}
    assert harness.products[b["product_id"]]["merged_into"] == a["product_id"]
    assert (c["outcome"], moved["offer_id"], moved["reasons"][0]["code"]) == ("match", "b", "merged")


def test_offers_that_arrive_together_are_announced_where_they_end(scored):
    harness = scored(GUESSING, ab=-1, ac=3, bc=5)
    assert [each["outcome"] for each in harness.send(*map(listing, "abc"))] == ["new", "match", "match"]
    assert len(harness.products) == 1


def test_a_merge_is_made_whole_again_after_an_outage_at_its_commit(scored):
    harness = scored(GUESSING, ab=-1, ac=3, bc=5)
    harness.send(listing("a"), listing("b"))
    harness.fail_to_commit(prepared := harness.matcher.prepare([message(listing("c"))]))
    harness.settle(prepared)
    assert names(harness) == {"abc"}
    assert sorted((each["status"], each["offer_count"]) for each in harness.products.values()) == [
        ("live", 3),
        ("merged", 0),
    ]


def test_one_vague_offer_does_not_merge_products_that_differ_as_wholes(scored):
    harness = scored(GUESSING, ab=6, cd=6, ae=3, ce=3, ac=-6, ad=-6, bc=-6, bd=-6, be=2)
    harness.send(*map(listing, "abcde"))
    assert names(harness) == {"abe", "cd"}


def test_a_shops_better_offer_displaces_its_earlier_one(scored):
    harness = scored(GUESSING, ab=1, ac=5)
    harness.send(listing("a"), listing("b", "shop"))
    assert names(harness) == {"ab"}
    harness.send(listing("c", "shop"))
    assert names(harness) == {"ac", "b"}


def test_an_earlier_offer_moves_to_where_it_fits_better(scored):
    harness = scored(GUESSING, ab=7, ac=1, bc=0, cd=6, ad=-8, bd=-8, de=7, ce=6, ae=-8, be=-8)
    harness.send(*map(listing, "abc"))
    assert names(harness) == {"abc"}
    harness.send(*map(listing, "de"))
    assert names(harness) == {"ab", "cde"}


def test_a_product_that_splits_and_merges_at_once_splits_first(scored):
    harness = scored(GUESSING, bc=9, bd=1, cd=1, ab=-1, ac=-1, ae=9, be=8, ce=8, ad=-9, de=-9)
    harness.send(*map(listing, "abcd"))
    assert names(harness) == {"a", "bcd"}
    moved = harness.send(listing("e"))
    assert [(each["offer_id"], each["reasons"][0]["code"]) for each in moved] == [
        ("d", "displaced"),
        ("e", "similar"),
        ("b", "merged"),
        ("c", "merged"),
    ]


def test_no_merge_joins_offers_that_conflict(scored):
    harness = scored(GUESSING, ab=8, ac=8, bc=8)
    harness.send(listing("a", title=f"{PHONE} 128GB"), listing("b", title=f"{PHONE} 256GB"), listing("c", title=PHONE))
    assert len(names(harness)) == 2


def test_however_low_the_threshold_no_conflict_is_overlooked(scored):
    harness = scored(Policy(0.001), ab=-9, ac=-4, bc=-5)
    harness.send(*(listing(name, title=f"{PHONE} {size}GB") for name, size in zip("abc", (64, 128, 256), strict=True)))
    assert names(harness) == {"a", "b", "c"}


def test_a_merge_answers_the_review_that_asked_for_it(scored):
    harness = scored(CAREFUL, ab=1, ac=6, bc=6)
    assert harness.send(listing("a"), listing("b"))[1]["outcome"] == "review"
    harness.send(listing("c"))
    assert names(harness) == {"abc"}
    assert {each["review_id"] for each in harness.decisions.values()} == {None}


def test_an_offer_between_two_variants_waits_for_a_person_whatever_comes_later(scored):
    harness = scored(CAREFUL, ac=5, bc=5, ad=8, cd=5)
    small, large = (f"{PHONE} {size}GB" for size in (128, 256))
    harness.send(listing("a", title=small), listing("b", title=large), listing("c", title=PHONE))
    harness.send(listing("d", title=small))
    assert names(harness) == {"ad", "b", "c"}
    assert harness.decisions["c/c"]["review_id"]


def test_a_shop_that_lists_things_twice_changes_only_its_own_results(scored):
    harness = scored(GUESSING, ab=3, cd=3, xx=6)
    twice = [
        offer("twice", f"Quill Q{n}00{n} desk lamp", f"{n}{copy}", category="x") for n in range(40) for copy in "ab"
    ]
    harness.send(*twice)
    harness.send(listing("a", "twice", "Alpha"), listing("b", "twice", "Alpha"))
    harness.send(listing("c", "once", "Omega"), listing("d", "once", "Omega"))
    assert {"ab", "c", "d"} <= names(harness)


def test_deleting_a_bridge_parts_what_only_it_held_together(scored):
    harness = scored(GUESSING, ab=-1, ac=5, bc=5)
    harness.send(*map(listing, "abc"))
    assert names(harness) == {"abc"}
    harness.send(deletion("c", "c"))
    assert names(harness) == {"a", "b", "c"}


def test_a_later_offer_merges_nothing_that_a_doubt_holds_apart(scored):
    harness = scored(CAREFUL, ab=5, ac=8, bc=8)
    harness.send(listing("a") | {"attributes": {"cooler": "twin"}}, listing("b") | {"attributes": {"cooler": "triple"}})
    harness.send(listing("c"))
    assert not any({"a", "b"} <= set(each) for each in names(harness))


def test_a_group_asks_one_question_for_all_its_offers(scored):
    harness = scored(CAREFUL, ab=8, cd=8, ac=1, ad=1, bc=1, bd=1)
    for name in "acbd":
        harness.send(listing(name))
    assert names(harness) == {"ab", "cd"}
    assert sum(bool(each["review_id"]) for each in harness.decisions.values()) == 1

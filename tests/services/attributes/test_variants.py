"""Variants that share a title, as shop systems export them."""

import pytest
from support import offer

from offermatch.services.domain.offers import Offer
from offermatch.services.pairwise.comparing import compare

SHOE, DRILL = "Stridex Kayo 30 1011B548 running shoe", "Brandwerk DHP484Z combi drill 18V"
OPTIONS = [
    (SHOE, "Size", "42", "44"),
    (DRILL, "Style", "Body only", "Kit with charger"),
    ("Dormia DL-4410 linen fitted sheet", "Size", "Twin", "King"),
    ("Baristo HB-20 house blend coffee 250 g", "Grind", "Whole bean", "Espresso"),
    ("Visio QE-Q60C QLED TV", "Screen", "55 inch", "65 inch"),
    ("Canis RC-220 dry dog food", "Bag", "2 kg", "12 kg"),
]


def variant(shop, title, name, value, in_title=False):
    fields = {"title": f"{title} - {value}"} if in_title else {"attributes": {name: value}}
    return offer(shop, title, value) | fields


@pytest.mark.parametrize("in_title", [False, True])
@pytest.mark.parametrize(("title", "name", "ours", "theirs"), OPTIONS)
def test_another_option_is_never_matched(loaded, title, name, ours, theirs, in_title):
    offers = [Offer(**variant("a", title, name, ours)), Offer(**variant("b", title, name, theirs, in_title))]
    assert [answer.match for answer in compare(loaded, offers, [(0, 1), (1, 0)])] == [False, False]


@pytest.mark.parametrize("policy", ["careful", "best-guess"])
@pytest.mark.parametrize("in_title", [False, True])
def test_each_variant_finds_its_own_among_its_siblings(open_harness, policy, in_title):
    harness = open_harness(policy=policy)
    rows = [(title, name, value) for title, name, *values in OPTIONS for value in values]
    rows += [(SHOE, "Size", size) for size in ("40", "41", "43", "45")]
    ours = harness.send(*(variant("a", *row) for row in rows))
    theirs = harness.send(*(variant("b", *row, in_title) for row in rows))
    found = [each["candidates"][0]["product_id"] for each in theirs if "candidates" in each]
    assert found == [each["product_id"] for each in ours]
    assert len(set(found)) == len(rows)
    assert in_title or {each["outcome"] for each in theirs} == {"match"}


def test_an_offer_with_no_option_is_no_bridge_between_two(harness):
    title, name, ours, theirs = OPTIONS[3]
    harness.send(offer("a", title), variant("b", title, name, ours))
    assert harness.shops() == {"ab"}
    harness.send(variant("c", title, name, theirs))
    assert harness.shops() == {"a", "b", "c"}  # it fits both, so a person must say

"""What many offers share, and what one shop or one offer does, must not harm the others."""

import pytest
from support import DRILL, KETTLE, PHONE, deletion, groups, made_up_feed, offer

from offermatch.services.clustering.link_model import probability
from offermatch.services.web.lookup import look_up

GTIN = "4006381333931"
UNRELATED = [KETTLE, DRILL, "Valdoro extra virgin olive oil", "Nordby wool socks"]


@pytest.mark.parametrize("batch", [1, 100])
@pytest.mark.parametrize("policy", ["careful", "best-guess"])
def test_a_barcode_that_unrelated_offers_share_joins_nothing(open_harness, policy, batch):
    harness = open_harness(policy=policy)
    titles = ["Zenta Desire 530 phone", "Zenta Desire 310 phone", *UNRELATED]
    feed = [offer(shop, title, gtin=GTIN) for shop, title in zip("abcdef", titles, strict=True)]
    for start in range(0, len(feed), batch):
        harness.send(*feed[start : start + batch])
    assert harness.shops() == set("abcdef")
    assert not any(each["review_id"] for each in harness.decisions.values())


def test_an_offer_that_flips_between_two_titles_hides_neither_product(harness):
    flips = [offer("x", (DRILL, KETTLE)[turn % 2]) for turn in range(200)]
    decisions = harness.send(offer("a", DRILL), offer("b", KETTLE), *flips)
    assert len({each["product_id"] for each in decisions}) == 2
    assert harness.shops() == {"a", "bx"}


def test_a_vague_title_is_no_bridge_between_a_phone_and_its_case(open_harness):
    harness = open_harness(policy="best-guess")
    for shop, title in zip("abc", (PHONE, f"{PHONE} case", f"Case for {PHONE}"), strict=True):
        harness.send(offer(shop, title))
    assert harness.decisions["a/1"]["product_id"] != harness.decisions["c/1"]["product_id"]


@pytest.mark.parametrize("title", [DRILL, f"{DRILL} kit", f"{PHONE} 256GB", PHONE, "Nordby wool socks"])
@pytest.mark.parametrize("shop", ["a", "z"])
def test_look_up_says_what_adding_the_offer_then_does(harness, shop, title):
    harness.send(offer("a", DRILL), offer("b", DRILL), offer("c", f"{PHONE} 128GB"), offer("d", f"{PHONE} 256GB"))
    said = look_up(harness.matcher, {"shop": shop, "title": title})
    [done] = [each for each in harness.send(offer(shop, title, "2")) if each["offer_id"] == "2"]
    assert said.outcome == done["outcome"]
    ranked, named = [(each.product.product_id, each.probability) for each in said.products[:3]], done["candidates"]
    assert ranked[: len(named)] == [(each["product_id"], each["probability"]) for each in named]
    assert all(chance < 0.05 for _, chance in ranked[len(named) :])  # a decision leaves out the hopeless ones


def test_the_counts_belong_to_the_catalog(open_harness, monkeypatch):
    monkeypatch.setattr("offermatch.services.catalog.word_counts.MOST_ROWS", 2)
    harness, feed = open_harness(), made_up_feed(10)
    for start in range(0, len(feed), 6):
        harness.send(*feed[start : start + 6])
        counted = harness.matcher.statistics.current().counts
    assert counted[0] == len(feed)
    assert (open_harness().matcher.statistics.current().counts == counted).all()


def test_a_product_outlives_the_offers_that_its_later_members_were_compared_with(harness):
    shops = [f"s{number}" for number in range(20)]
    for shop in shops:
        harness.send(offer(shop, DRILL))
    assert not [each for each in harness.send(*map(deletion, shops[:8])) if each["outcome"] != "removed"]
    harness.send(offer("late", DRILL))
    assert len(groups(each for each in harness.decisions.values() if each["product_id"])) == 1


def test_another_policy_leaves_stored_products_and_reviews_as_they_are(open_harness):
    open_harness().send(offer("a", DRILL, price=120), offer("b", DRILL, price=12))
    harness = open_harness(policy="best-guess")
    assert [each["shop"] for each in harness.send(offer("c", DRILL, price=118))] == ["c"]
    assert harness.catalog.offers(["b/1"])["b/1"].review_id


@pytest.mark.parametrize("policy", ["careful", "best-guess"])
def test_a_barcode_does_not_join_titles_with_nothing_in_common(open_harness, policy):
    harness = open_harness(policy=policy)
    harness.send(offer("a", "Sofa", gtin="4012345000788"), offer("b", "Torch", gtin="4012345000788"))
    assert harness.shops() == {"a", "b"}


def test_a_hopeless_pair_has_next_to_no_probability(loaded):
    assert probability(loaded.judge.alone(-8.0)) < 0.01


@pytest.mark.parametrize("location", ["catalog.db"])
def test_where_colours_are_ignored_two_shops_that_list_each_colour_share_one_product(open_harness):
    harness = open_harness(rules={"colour": "ignored"})
    harness.send(*(offer(shop, f"{DRILL} {colour}", colour) for shop in "ab" for colour in ("black", "white")))
    assert len({each["product_id"] for each in harness.decisions.values()}) == 1


@pytest.mark.parametrize("location", ["catalog.db"])
def test_the_reasons_name_the_word_that_keeps_two_titles_apart(harness):
    card = "Gigabyte RTX 4080{} Gaming OC"
    *_, decision = harness.send(offer("a", card.format("")), offer("b", card.format(" Super")))
    assert decision["outcome"] != "match"
    assert any("super" in each["text"].lower() for each in decision["reasons"] if each["code"] == "other_words")

"""Variants, substitutes and groups."""

import json

import pytest
from support import deletion, made_up_feed, offer, run, verdict

from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import Offer
from offermatch.services.similarity.groups import group_products
from offermatch.services.similarity.neighbours import similar_products
from offermatch.services.similarity.variants import compare

PHONE = "Lumora Edge 7 smartphone 128GB black"
RANGE = {
    "a": PHONE,
    "b": "Lumora Edge 7 smartphone 256GB black",
    "c": "Lumora Edge 7 smartphone 128GB white",
    "d": "Novatel Spark 3 smartphone 128GB black",
    "e": "Case for Lumora Edge 7 smartphone",
    "f": "Aquaro KT7710 glass kettle 1.7 l",
}


@pytest.mark.parametrize(
    ("own", "other", "variation", "named"),
    [
        (PHONE, "Lumora Edge 7 128 GB, white", "variant", "colour: black / white"),
        (PHONE, "Lumora Edge 7 Pro smartphone 128GB black", "variant", "edition: - / pro"),
        (PHONE, "Lumora Edge 8 smartphone 256GB black", "substitute", "storage: 128 GB / 256 GB"),
        ("Brandwerk KX410T-B2 drill", "Brandwerk KX410T-B3 drill", "variant", "model: KX410TB2 / KX410TB3"),
        ("Brandwerk KX410T drill red", "Brandwerk PL7700 drill blue", "substitute", "colour: red / blue"),
        ("Lumora UE40M TV 3840 x 2160 grey", "Lumora G925F 2560 x 1440 red", "substitute", "colour: grey / red"),
        ("Valdoro olive oil 750 ml", "Valdoro olive oil 1 l", "variant", "volume: 750 ml / 1 l"),
        ("Valdoro olive oil 750 ml", "Pantrio olive oil 1 l", "substitute", "volume: 750 ml / 1 l"),
        ("Milko greek yoghurt mango", "Milko greek yoghurt vanilla", "variant", "wording: mango / vanilla"),
        (PHONE, "Case for Lumora Edge 7 smartphone", "companion", "part: - / case"),
    ],
)
def test_variation(loaded, own, other, variation, named):
    extractions = loaded.extractor.read([Offer("a", "1", own), Offer("b", "1", other)])
    found, differences = compare(*extractions, loaded.judge.contrast)
    assert found == variation == compare(*extractions[::-1], loaded.judge.contrast)[0]
    assert named in map(str, differences)


@pytest.mark.parametrize("indexed", [True, False])
def test_a_products_neighbours(harness, indexed):
    harness.send(*(offer(shop, title) for shop, title in RANGE.items()), index=indexed)
    ids = {shop: harness.decisions[f"{shop}/1"]["product_id"] for shop in RANGE}
    found = similar_products(harness.matcher, ids["a"])
    assert {each.product.title: list(map(str, each.differences)) for each in found.variants} == {
        RANGE["b"]: ["storage: 128 GB / 256 GB"],
        RANGE["c"]: ["colour: black / white"],
    }
    assert [each.product.title for each in found.substitutes] == [RANGE["d"]]

    harness.send(verdict("a", "c", True), deletion("b"))
    assert similar_products(harness.matcher, ids["c"]) == similar_products(harness.matcher, ids["a"])
    assert not similar_products(harness.matcher, ids["a"]).variants
    assert not similar_products(harness.matcher, ids["b"]).substitutes
    with pytest.raises(OffermatchError, match="no product p_0"):
        similar_products(harness.matcher, "p_0")


def test_groups_are_named_by_what_their_members_share(harness):
    assert group_products(harness.catalog) == []
    harness.send(*made_up_feed(140, shops=2))
    live = {own: each["title"].lower() for own, each in harness.products.items() if each["offer_count"]}
    groups = group_products(harness.catalog, 7)
    assert sorted(each for group in groups for each in group.product_ids) == sorted(live)
    assert {"cordless drill", "vacuum cleaner"} <= {group.name for group in groups}
    assert sum(group.name in live[each] for group in groups for each in group.product_ids) > 0.9 * len(live)
    assert sum(group.size for group in group_products(harness.catalog, 1_000)) == len(live)


@pytest.mark.parametrize("location", ["catalog.db"])
def test_the_commands_run_beside_the_owner(harness):
    harness.send(*(offer(shop, title) for shop, title in RANGE.items()))
    shown = run("catalog", "similar", "a/1", "--catalog", ".").stdout
    assert "storage: 128 GB / 256 GB" in shown.partition("Substitutes")[0]
    lines = run("catalog", "groups", "--count", 2, "--json", "--catalog", ".").stdout.splitlines()
    assert [json.loads(line)["size"] for line in lines] == [5, 1]

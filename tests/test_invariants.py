"""Whatever shops send, in whatever batches, the catalog agrees with a plain model of it and with its own events."""

import tempfile
from collections import Counter
from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st
from support import DRILL, KETTLE, PHONE, Harness, deletion, message, offer

from offermatch.services.deciding import membership
from offermatch.services.domain.offers import offer_key
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import open_matcher

SHOPS = st.sampled_from("abcde")
TIMES = st.none() | st.integers(1, 5)
TITLES = st.sampled_from([DRILL, DRILL.upper(), KETTLE, PHONE, f"{PHONE} 128GB", f"{PHONE} 256GB"])
OFFERS = st.builds(
    offer,
    SHOPS,
    TITLES,
    price=st.sampled_from([None, 10, 100]),
    description=st.sampled_from([None, "Good"]),
    updated_at=TIMES,
)
BATCHES = st.lists(
    st.lists(OFFERS | OFFERS.map(dict) | st.builds(deletion, SHOPS, updated_at=TIMES), min_size=1, max_size=8),
    min_size=1,
    max_size=6,
)


def expected_offers(batches):
    live, times = {}, {}
    for each in (each for batch in batches for each in batch):
        key, time = offer_key(each["shop"], "1"), each["updated_at"]
        if time is None or time >= times.get(key, 0):
            times[key] = time or times.get(key, 0)
            live[key] = None if each.get("deleted") else (each["title"], each["price"])
    return {key: state for key, state in live.items() if state}


@settings(max_examples=120)
@given(BATCHES, st.sampled_from(["careful", "best-guess"]), st.booleans())
def test_the_catalog_stays_true(batches, policy, index):
    usual, membership.REPRESENTATIVES = membership.REPRESENTATIVES, 2  # so that five shops outnumber them
    try:
        with tempfile.TemporaryDirectory() as folder, open_matcher(Settings(policy=policy), f"{folder}/db") as matcher:
            harness = Harness(matcher)
            for prepared in [matcher.prepare(list(map(message, batch))) for batch in batches]:
                harness.settle(prepared, index)
            check(harness, expected_offers(batches))
    finally:
        membership.REPRESENTATIVES = usual


def check(harness, expected):
    live = {key: each for key, each in harness.decisions.items() if each["outcome"] != "removed"}
    stored = harness.catalog.offers([offer_key(shop, "1") for shop in "abcde"])
    assert {key: (each["title"], each["price"]) for key, each in live.items()} == expected
    assert {key: (each.product_id, each.review_id) for key, each in stored.items()} == {
        key: (each["product_id"], each["review_id"]) for key, each in live.items()
    }
    assert all(a["sequence"] < b["sequence"] for (_, a), (_, b) in pairwise(harness.events))

    sizes = Counter(each.product_id for each in stored.values())
    assert {key: each["offer_count"] for key, each in harness.products.items() if each["status"] != "removed"} == sizes
    for product_id, summary in harness.catalog.products(sizes).items():
        members = [each for each in stored.values() if each.product_id == product_id]
        assert harness.products[product_id]["title"] in {each.offer.title for each in members}
        assert summary.representatives == sum(each.entry is not None for each in members) > 0
        assert set(summary.quotes) == {each.key for each in members if each.offer.price}
        assert len({each.reading.attributes.get("storage") for each in members} - {None}) <= 1
        assert (summary.status() == "provisional") == any(each.review_id for each in members)
    reviews = harness.catalog.reviews_against(harness.products)
    assert set(reviews) == {each.review_id for each in stored.values()} - {None}
    assert {review.other_product_id for review in reviews.values()} <= set(sizes)

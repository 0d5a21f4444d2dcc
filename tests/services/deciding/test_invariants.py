"""Whatever shops and reviewers send, the catalog agrees with a plain model of it and with its own events."""

import tempfile
from collections import Counter
from contextlib import ExitStack
from itertools import pairwise
from unittest import mock

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from support import DRILL, KETTLE, PHONE, Harness, deletion, message, offer, verdict

from offermatch.services.deciding import edges
from offermatch.services.domain.offers import offer_key
from offermatch.services.records import membership
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import LoadedModel, open_matcher

KEYS = [offer_key(shop, "1") for shop in "abcdef"]
SHOPS = st.sampled_from("abcdef")
TIMES = st.none() | st.integers(1, 5)
TITLES = st.sampled_from([DRILL, DRILL.upper(), f"{DRILL} kit", KETTLE, PHONE, f"{PHONE} 128GB", f"{PHONE} 256GB"])
OFFERS = st.builds(
    offer,
    SHOPS,
    TITLES,
    price=st.sampled_from([None, 10, 100]),
    description=st.sampled_from([None, "Good"]),
    updated_at=TIMES,
)
VERDICTS = st.builds(verdict, SHOPS, SHOPS, st.sampled_from([True, False, None]))
CONTENTS = OFFERS | OFFERS.map(dict) | st.builds(deletion, SHOPS, updated_at=TIMES) | VERDICTS
LOADED_MODELS = {policy: LoadedModel.load(Settings(policy=policy)) for policy in ("careful", "best-guess")}


class Catalogue(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.stack, self.in_flight = ExitStack(), []
        self.live, self.times, self.overruled = {}, {}, False

    @initialize(policy=st.sampled_from(sorted(LOADED_MODELS)), first=st.lists(OFFERS, min_size=3, max_size=8))
    def open(self, policy, first):
        for module in (membership, edges):  # so that six shops outnumber them
            self.stack.enter_context(mock.patch.object(module, "REPRESENTATIVES", 2))
        folder = self.stack.enter_context(tempfile.TemporaryDirectory())
        self.harness = Harness(
            self.stack.enter_context(open_matcher(Settings(), f"{folder}/db", loaded=LOADED_MODELS[policy]))
        )
        self.prepare(first)

    def teardown(self):
        self.stack.close()

    @precondition(lambda self: len(self.in_flight) < 3)
    @rule(batch=st.lists(CONTENTS, min_size=1, max_size=8))
    def prepare(self, batch):
        self.in_flight.append((batch, self.harness.matcher.prepare(list(map(message, batch)))))

    @precondition(lambda self: self.in_flight)
    @rule(index=st.booleans(), outage=st.booleans())
    def settle(self, index, outage):
        batch, prepared = self.in_flight.pop(0)
        if outage:
            self.harness.fail_to_commit(prepared)
        self.harness.settle(prepared, index)
        assert self.harness.outcomes.total() == len(batch)
        self.overruled |= any(each.get("same") for each in batch)
        for each in (each for each in batch if "shop" in each):
            key, time = offer_key(each["shop"], "1"), each["updated_at"]
            if time is None or time >= self.times.get(key, 0):
                self.times[key] = time or self.times.get(key, 0)
                self.live[key] = None if each.get("deleted") else (each["title"], each["price"])

    @invariant()
    def decisions_hold_the_state(self):
        live = {key: each for key, each in self.harness.decisions.items() if each["outcome"] != "removed"}
        assert {key: (each["title"], each["price"]) for key, each in live.items()} == {
            key: state for key, state in self.live.items() if state
        }
        assert {key: (each.product_id, each.review_id) for key, each in self.harness.catalog.offers(KEYS).items()} == {
            key: (each["product_id"], each["review_id"]) for key, each in live.items()
        }
        assert all(a["sequence"] < b["sequence"] for (_, a), (_, b) in pairwise(self.harness.events))

    @invariant()
    def products_follow_their_members(self):
        catalog, records = self.harness.catalog, self.harness.products
        stored = catalog.offers(KEYS).values()
        sizes = Counter(each.product_id for each in stored)
        assert {
            key: each["offer_count"] for key, each in records.items() if each["status"] in ("live", "provisional")
        } == sizes
        summaries = catalog.products(records)
        for product_id, summary in summaries.items():
            members = [each for each in stored if each.product_id == product_id]
            assert not summary.merged_into or summaries[summary.merged_into].born < summary.born
            assert summary.representatives == sum(each.entry is not None for each in members) >= bool(members)
            assert set(summary.quotes) == {each.key for each in members if each.offer.price}
            assert (summary.status() == "provisional") == any(each.review_id for each in members)
            assert not members or records[product_id]["title"] in {each.offer.title for each in members}
            assert self.overruled or len({each.extraction.attributes.get("storage") for each in members} - {None}) <= 1

    @invariant()
    def reviews_ask_about_another_live_product(self):
        stored = self.harness.catalog.offers(KEYS)
        reviews = self.harness.catalog.reviews_against(self.harness.products)
        assert set(reviews) == {each.review_id for each in stored.values()} - {None}
        for review in reviews.values():
            assert review.other_product_id in {each.product_id for each in stored.values()} - {
                stored[review.key].product_id
            }

    @invariant()
    def verdicts_are_obeyed(self):
        stored = self.harness.catalog.offers(KEYS)
        for each in self.harness.catalog.verdicts(KEYS):
            if stored.keys() >= set(each.keys):
                assert (stored[each.left_key].product_id == stored[each.right_key].product_id) == each.same


TestCatalogue = Catalogue.TestCase
TestCatalogue.settings = settings(max_examples=100, stateful_step_count=14)

"""Products are a function of the edges and the standing verdicts, so taking verdicts back restores them."""

import tempfile
from contextlib import ExitStack, suppress
from random import Random

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule
from support import ROOT, Harness, groups, offer

from offermatch.services.catalog.edit_log import edit_log
from offermatch.services.domain.offers import offer_key
from offermatch.services.review.objections import Consent
from offermatch.services.review.queue import EditRefused, ReviewQueue
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import LoadedModel, open_matcher
from offermatch.services.training.families import catalogs_of, read_families

FAMILIES = [family for _, family in read_families(ROOT / "knowledge/families/close/mixed-01.txt")]
LOADED = {policy: LoadedModel.load(Settings(policy=policy)) for policy in ("careful", "best-guess")}
REVIEWERS = st.sampled_from(["ann", "bob"])
PLACES = st.integers(0, 100)


class Reviewing(RuleBasedStateMachine):
    @initialize(policy=st.sampled_from(sorted(LOADED)), seed=st.integers(0, 1_000), batch=st.sampled_from([2, 5, 50]))
    def open(self, policy, seed, batch):
        self.stack = ExitStack()
        folder = self.stack.enter_context(tempfile.TemporaryDirectory())
        self.harness = Harness(
            self.stack.enter_context(open_matcher(Settings(), f"{folder}/db", loaded=LOADED[policy]))
        )
        [dataset] = catalogs_of([Random(seed).choice(FAMILIES)], "")
        feed = [offer(each.shop, each.title, each.offer_id) for each in dataset.offers]
        for start in range(0, len(feed), batch):
            self.harness.send(*feed[start : start + batch])
        self.keys = [offer_key(each.shop, each.offer_id) for each in dataset.offers]
        self.queue = ReviewQueue(self.harness.matcher, self.harness.settle)
        self.seen = {}

    def key(self, place):
        return self.keys[place % len(self.keys)]

    def product_of(self, place):
        return self.harness.decisions[self.key(place)]["product_id"]

    @rule(reviewer=REVIEWERS, same=st.booleans())
    def answer(self, reviewer, same):
        self.queue.refresh()
        if question := self.queue.next(reviewer):
            self.queue.answer({question.question_id: same}, reviewer)

    @rule(reviewer=REVIEWERS, left=PLACES, right=PLACES, same=st.booleans())
    def judge(self, reviewer, left, right, same):
        with suppress(EditRefused):
            self.queue.rule(self.key(left), self.key(right), same, reviewer)

    @rule(reviewer=REVIEWERS, place=PLACES)
    def split(self, reviewer, place):
        with suppress(EditRefused):
            self.queue.split([self.key(place)], reviewer)

    @rule(reviewer=REVIEWERS, places=st.lists(PLACES, min_size=2, max_size=4))
    def merge(self, reviewer, places):
        product_ids = {self.product_of(place) for place in places}
        members = [key for key in self.keys if self.harness.decisions[key]["product_id"] in product_ids]
        if len(product_ids) > 1:
            self.queue.merge(sorted(product_ids), reviewer, consent=Consent(lift="any"))
            assert len({self.harness.decisions[key]["product_id"] for key in members}) == 1

    @rule(reviewer=REVIEWERS, place=PLACES, to=PLACES)
    def move(self, reviewer, place, to):
        if self.product_of(place) != self.product_of(to):
            left = [at for at in range(len(self.keys)) if self.product_of(at) == self.product_of(place)]
            self.queue.move([self.key(place)], self.product_of(to), reviewer, consent=Consent(lift="any"))
            assert [self.key(at) for at in left if self.product_of(at) == self.product_of(to)] == [self.key(place)]

    @rule(reviewer=REVIEWERS, place=PLACES)
    def undo_any(self, reviewer, place):
        with edit_log(self.harness.catalog) as log:
            edits = sorted(log.by(None, 0, 100), key=lambda each: each.at)
        if edits:
            with suppress(EditRefused):
                self.queue.undo(reviewer, edit_id=edits[place % len(edits)].edit_id)

    @rule(reviewer=REVIEWERS)
    def undo(self, reviewer):
        with suppress(EditRefused):
            self.queue.undo(reviewer)

    @rule(reviewer=REVIEWERS, place=PLACES)
    def retract(self, reviewer, place):
        if standing := self.harness.catalog.verdicts(self.keys):
            self.queue.rule(*standing[place % len(standing)].keys, None, reviewer)

    @invariant()
    def the_same_verdicts_give_the_same_products_and_questions(self):
        catalog, decisions = self.harness.catalog, self.harness.decisions
        standing = frozenset((each.keys, each.same, each.leaver) for each in catalog.verdicts(self.keys))
        questions = {
            (review.key, frozenset(key for key in self.keys if decisions[key]["product_id"] == review.other_product_id))
            for review in catalog.reviews_against(self.harness.products).values()
        }
        state = groups(decisions.values()), questions
        assert self.seen.setdefault(standing, state) == state
        for (left, right), same, _ in standing:
            assert (decisions[left]["product_id"] == decisions[right]["product_id"]) == same

    def teardown(self):
        if hasattr(self, "stack"):
            with self.stack:
                while self.harness.catalog.verdicts(self.keys):
                    self.retract("cy", len(self.seen))
                    self.the_same_verdicts_give_the_same_products_and_questions()


TestReviewing = Reviewing.TestCase
TestReviewing.settings = settings(max_examples=40, stateful_step_count=12)

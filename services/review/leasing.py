"""Which question a reviewer gets. All of it runs under the queue's lock."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from offermatch.services.catalog.questions import Queue
from offermatch.services.domain.offers import StoredOffer
from offermatch.services.domain.questions import ANSWERED, MEASURING, Kind, Opinion, Query
from offermatch.services.review.answers import Clerk
from offermatch.services.review.asking import reading_as_asked

SAMPLE_EVERY = 5  # questions


class Question(NamedTuple):
    question_id: str
    kind: Kind
    left: StoredOffer
    right: StoredOffer
    probability: float  # that they are the same
    reasons: tuple[str, ...]  # the audit's
    duplicates: int  # further pairs that the answer settles

    @property
    def subject(self) -> str:
        """A review and a finding may name different offers of the same two products."""
        products = {self.left.product_id, self.right.product_id}
        return "\n".join(sorted(products if len(products) > 1 else (self.left.key, self.right.key)))


def seats(opinions: Sequence[Opinion], wanted: int) -> int:
    """How many more reviewers a waiting question needs. A tie needs one more."""
    votes = sum(each.stance in ANSWERED.values() for each in opinions)
    return max(wanted - votes, 1) - sum(each.stance == "leased" for each in opinions)


@dataclass
class Leases:
    queue: Queue
    clerk: Clerk
    wanted: int  # opinions
    now: float

    def lease_next(self, reviewer: str, category: str | None, shop: str | None, samples: bool) -> Question | None:
        leases = self.queue.leases()
        for own in (each for each in leases if each.reviewer == reviewer):
            queries, question = self.current(own.question_id)
            fitting = (each for each in queries if not category or each.category == category)
            fitting = (each for each in fitting if not samples or each.kind in MEASURING)
            if question and any(not shop or shop in (each.left_shop, each.right_shop) for each in fitting):
                return self.lease(question, reviewer)
            self.queue.withdraw(own)
        # A sample that is answered through a filter would no longer be random.
        due = self.queue.count_opinions(reviewer) % SAMPLE_EVERY == SAMPLE_EVERY - 1
        for sampled in [True] if samples else [False] if category or shop else [due, not due]:
            passed: list[str] = []
            while question_id := self.queue.best(reviewer, passed, category, shop, sampled):
                if seats(self.queue.opinions(question_id), self.wanted) > 0:
                    if not (found := self.current(question_id)[1]):
                        continue  # it has left the queue
                    others = (each for each in leases if each.reviewer != reviewer and each.question_id != question_id)
                    if all(each.subject != found.subject for each in others):
                        return self.lease(found, reviewer)
                passed.append(question_id)
        return None

    def lease(self, question: Question, reviewer: str) -> Question:
        """A reviewer holds one at a time."""
        for earlier in (each for each in self.queue.leases() if each.reviewer == reviewer):
            self.queue.withdraw(earlier)
        self.queue.hold(Opinion(question.question_id, reviewer, "leased", self.now, question.subject))
        return question

    def current(self, question_id: str) -> tuple[list[Query], Question | None]:
        """Its pairs that are still in doubt, and read as they did. The others leave the queue."""
        queries = self.queue.queries(question_id, live=True)
        verdicts, kept = self.clerk.verdicts(), []
        for each, left, right in reading_as_asked(self.clerk.catalog, queries):
            if each.kind == "review" or (same := verdicts.implied(left.key, right.key)) is None:
                kept.append((each, left, right))
            elif each.kind == "sample":
                # It counts only now that its turn has come, or the audit's findings would crowd the measure.
                each.state, each.since = ANSWERED[same], self.now
                self.queue.rewrite(question_id, [each])
        in_doubt = {id(each): each for each, *_ in kept}
        self.queue.drop([each for each in queries if id(each) not in in_doubt])
        if not kept:
            return [], None
        first, left, right = kept[0]
        reasons = tuple(first.reasons.splitlines())
        chance = 1.0 if first.kind == "sample" else first.probability  # the model's view would sway the measurement
        question = Question(question_id, first.kind, left, right, chance, reasons, len(kept) - 1)
        return [*in_doubt.values()], question

"""Which questions a reviewer gets. All of it runs under the queue's lock."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from offermatch.services.catalog.questions import Queue, queue_in
from offermatch.services.deciding.verdicts import Verdicts
from offermatch.services.domain.offers import StoredOffer
from offermatch.services.domain.questions import ANSWERED, MEASURING, Kind, Opinion, Query
from offermatch.services.matcher import Matcher
from offermatch.services.review.asking import reading_as_asked
from offermatch.services.review.objections import Side, conflicts_between, partings

SAMPLE_EVERY = 5  # questions
SKIP_SECONDS = 24 * 3600


class Question(NamedTuple):
    question_id: str
    kind: Kind
    left: StoredOffer
    right: StoredOffer
    probability: float  # that they are the same
    reasons: tuple[str, ...]  # the audit's
    duplicates: int  # further pairs that the answer settles
    others: tuple["Question", ...] = ()  # further candidates for the right one's product, to be answered with it

    @property
    def subject(self) -> str:
        """A review and a finding may name different offers of the same two products."""
        products = {self.left.product_id, self.right.product_id}
        return "\n".join(sorted(products if len(products) > 1 else (self.left.key, self.right.key)))


class Wanted(NamedTuple):
    category: str | None = None
    shop: str | None = None
    samples: bool = False
    candidates: int = 1  # at most, for one product

    def fits(self, query: Query) -> bool:
        in_shop = not self.shop or self.shop in (query.left_shop, query.right_shop)
        in_category = not self.category or query.category == self.category
        return in_shop and in_category and (not self.samples or query.kind in MEASURING)


def seats(opinions: Sequence[Opinion], wanted: int) -> int:
    """How many more reviewers a waiting question needs. A tie needs one more."""
    votes = sum(each.stance in ANSWERED.values() for each in opinions)
    return max(wanted - votes, 1) - sum(each.stance == "leased" for each in opinions)


@contextmanager
def leasing(matcher: Matcher, opinions: int, seconds: float, now: float) -> Iterator["Leases"]:
    with queue_in(matcher.catalog, locked=True) as queue:
        queue.expire("leased", now - seconds)
        queue.expire("skipped", now - SKIP_SECONDS)
        yield Leases(queue, matcher, opinions, now)


@dataclass
class Leases:
    queue: Queue
    matcher: Matcher
    opinions: int
    now: float

    def lease_next(self, reviewer: str, wanted: Wanted) -> Question | None:
        held = [each.question_id for each in self._release(reviewer)]
        taken = self.queue.leases()
        for question_id in held:
            if question := self._free(question_id, reviewer, wanted, taken=()):
                return self.lease(self._with_others(question, reviewer, wanted, taken), reviewer)
        # A sample that is answered through a filter would no longer be random.
        due = self.queue.count_opinions(reviewer) % SAMPLE_EVERY == SAMPLE_EVERY - 1
        for sampled in [True] if wanted.samples else [False] if wanted.category or wanted.shop else [due, not due]:
            passed: list[str] = []
            while best := self.queue.best(reviewer, passed, wanted.category, wanted.shop, sampled, self.opinions):
                if question := self._free(best, reviewer, wanted, taken):
                    return self.lease(self._with_others(question, reviewer, wanted, taken), reviewer)
                passed.append(best)
        return None

    def lease_again(self, question_ids: Sequence[str], reviewer: str) -> Question | None:
        """Just those, if they are open and free, whatever the reviewer's filter."""
        found = [question for each in question_ids if (question := self._free(each, reviewer, Wanted(), taken=()))]
        return self.lease(found, reviewer) if found else None

    def lease(self, questions: Sequence[Question], reviewer: str) -> Question:
        """In place of those that the reviewer held."""
        self._release(reviewer)
        for each in questions:
            self.queue.hold(Opinion(each.question_id, reviewer, "leased", self.now, each.subject))
        return questions[0]._replace(others=tuple(questions[1:]))

    def current(self, question_id: str) -> tuple[list[Query], Question | None]:
        """Its pairs that are still in doubt, and read as they did. The others leave the queue."""
        queries = self.queue.queries(question_id, live=True)
        verdicts, kept = Verdicts.of(self.matcher.catalog), []
        for each, left, right in reading_as_asked(self.matcher.catalog, queries):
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

    def _release(self, reviewer: str) -> list[Opinion]:
        held = self.queue.leases(reviewer)
        for each in held:
            self.queue.withdraw(each)
        return held

    def _free(self, question_id: str, reviewer: str, wanted: Wanted, taken: Sequence[Opinion]) -> Question | None:
        """If it has a seat for this reviewer, and nobody holds another about the same two products."""
        others = [
            each for each in self.queue.opinions(question_id) if (each.reviewer, each.stance) != (reviewer, "leased")
        ]
        if seats(others, self.opinions) < 1 or any(each.reviewer == reviewer for each in others):
            return None
        queries, found = self.current(question_id)
        if found and any(map(wanted.fits, queries)):
            rivals = (each for each in taken if each.question_id != question_id and each.subject == found.subject)
            return None if any(rivals) else found
        return None

    def _with_others(self, first: Question, reviewer: str, wanted: Wanted, taken: Sequence[Opinion]) -> list[Question]:
        """Only candidates that could all be one product, so that no choice among them crosses a conflict."""
        group, product_id = [first], first.right.product_id
        if first.kind != "review" or wanted.candidates < 2:
            return group
        for question_id in self.queue.against(product_id, 3 * wanted.candidates):
            if len(group) < wanted.candidates and question_id != first.question_id:
                other = self._free(question_id, reviewer, wanted, taken)
                if other and other.right.product_id == product_id and self._could_join(other, group):
                    group.append(other)
        return sorted(group, key=lambda each: (-each.probability, each.question_id))

    def _could_join(self, candidate: Question, group: Sequence[Question]) -> bool:
        catalog, offers = self.matcher.catalog, [each.left for each in (candidate, *group)]
        products = catalog.products({each.product_id for each in offers})
        own, *sides = (Side(products[each.product_id], each) for each in offers)
        conflicting = any(any(conflicts_between(self.matcher.judge, own, each)) for each in sides)
        judged = {key for each in products.values() for key in each.judged}
        return not (conflicting or partings(Verdicts.of(catalog), judged))

"""What the review pages do. Any number of threads and processes may share a catalog's queue."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from offermatch.services.catalog.questions import queue_in
from offermatch.services.domain.questions import ANSWERED, Opinion, Query
from offermatch.services.review.answers import Refused, checked_name, joint_name
from offermatch.services.review.asking import take_in_reviews
from offermatch.services.review.editing import Editor
from offermatch.services.review.leasing import Leases, Question, seats
from offermatch.services.review.sampling import reopen_retracted

__all__ = ["Facets", "Question", "Refused", "ReviewQueue"]

SKIP_SECONDS = 24 * 3600
LISTED_FACETS = 200
_GONE = ("That question has been settled, or its offers have changed", "Go on to the next.")


class Facets(NamedTuple):
    """How many pairs wait, for the commonest."""

    categories: dict[str, int]
    shops: dict[str, int]


@dataclass
class ReviewQueue(Editor):
    opinions: int = 1
    lease_seconds: float = 300
    _revision: int = field(default=-1, init=False)  # of the catalog, at the last refresh

    def refresh(self) -> None:
        """Brings the queue up to date with reviews and verdicts. It reads all of it, if anything has committed."""
        revision = self.catalog.head().revision
        if revision != self._revision:
            with queue_in(self.catalog) as queue:
                moot = queue.moot()
            if moot:
                with self._leases() as leases:
                    leases.queue.drop_unleased(moot)
            take_in_reviews(self.catalog, self.clock())
            reopen_retracted(self.catalog, self.clock())
            self._revision = revision

    def next(
        self, reviewer: str, category: str | None = None, shop: str | None = None, samples: bool = False
    ) -> Question | None:
        """The reviewer keeps it until they answer or skip, or the lease runs out. `samples` asks for those alone."""
        reviewer = checked_name(reviewer)
        if samples and (category or shop):
            raise Refused("A filtered sample would not be random", "Ask for samples with no category or shop.")
        if self._revision >= 0:
            with self._leases() as leases:
                if question := leases.lease_next(reviewer, category, shop, samples):
                    return question
        take_in_reviews(self.catalog, self.clock())
        self._revision = max(self._revision, 0)
        with self._leases() as leases:
            return leases.lease_next(reviewer, category, shop, samples)

    def answer(self, question_id: str, reviewer: str, same: bool) -> bool:
        """Whether it settled the question. If not, more opinions are wanted."""
        reviewer, stance = checked_name(reviewer), ANSWERED[same]
        with self._leases() as leases:
            queries, question = leases.current(question_id)
            others = [each for each in leases.queue.opinions(question_id) if each.reviewer != reviewer]
            if not question:
                raise Refused(*_GONE)
            if seats(others, self.opinions) < 1:
                raise Refused("That question has passed to another reviewer", "Go on to the next.")
            agreeing = [*(each.reviewer for each in others if each.stance == stance), reviewer]
            if not self._carries(len(agreeing)):
                leases.queue.hold(Opinion(question_id, reviewer, stance, leases.now))
                return False
            leases.lease(question, reviewer)
        # The verdict commits first: after a crash here the question is moot, and no answer is lost.
        ruled = self.clerk.rule(queries, same, joint_name(agreeing))
        with self._leases() as leases:
            for each in ruled:
                each.state, each.since = stance, leases.now
            if all(each.state == "open" for each in leases.queue.queries(question_id)):
                leases.queue.rewrite(question_id, ruled)
            leases.queue.hold(Opinion(question_id, reviewer, stance, leases.now))
        return True

    def skip(self, question_id: str, reviewer: str) -> None:
        """Others get it at once, and this reviewer again after a day."""
        reviewer = checked_name(reviewer)
        with self._leases() as leases:
            own = [each.stance for each in leases.queue.opinions(question_id) if each.reviewer == reviewer]
            # If it passed as a step, the undo that follows would take back an earlier one.
            if own not in ([], ["leased"], ["skipped"]) or not leases.queue.queries(question_id):
                raise Refused(*_GONE)
            leases.queue.hold(Opinion(question_id, reviewer, "skipped", leases.now))

    def latest_step(self, reviewer: str) -> str | None:
        """An id for what `undo` would take back now."""
        with queue_in(self.catalog) as queue:
            last = queue.latest(checked_name(reviewer))
        return last.question_id if last else None

    def undo(self, reviewer: str, step: str | None = None) -> Question | None:
        """Takes back their latest step, if it is the one named. Returns its question, if theirs to answer again."""
        reviewer = checked_name(reviewer)
        with queue_in(self.catalog) as queue:
            last = queue.latest(reviewer)
            if step and not (last and last.question_id == step):
                raise Refused("That change is undone already, or is no longer your latest", "Retract its verdict.")
            if not last:
                raise Refused(f"{reviewer} has nothing to undo", "Answer a question first.")
            queries = queue.queries(last.question_id)
            agreeing = sum(each.stance == last.stance for each in queue.opinions(last.question_id))
        edit = bool(queries) and queries[0].kind == "edit"
        falls = bool(queries) and queries[0].state == last.stance and (edit or not self._carries(agreeing - 1))
        if falls:
            self.clerk.undo(queries, reviewer)
        with self._leases() as leases:
            leases.queue.withdraw(last)
            if falls:
                leases.queue.rewrite(last.question_id, [] if edit else self._reopened(leases, queries))
            question = leases.current(last.question_id)[1]
            if question and seats(leases.queue.opinions(last.question_id), self.opinions) > 0:
                return leases.lease(question, reviewer)
        return None

    def facets(self) -> Facets:
        with queue_in(self.catalog) as queue:
            shops = sum(
                (Counter(queue.spread(side, LISTED_FACETS)) for side in ("left_shop", "right_shop")), Counter[str]()
            )
            return Facets(queue.spread("category", LISTED_FACETS), dict(shops.most_common(LISTED_FACETS)))

    def _carries(self, votes: int) -> bool:
        return 2 * votes > self.opinions

    def _reopened(self, leases: Leases, queries: Sequence[Query]) -> Sequence[Query]:
        """An undone review has a new id, and a refresh may already have asked about it."""
        offers = self.catalog.offers({each.left_key for each in queries})
        for each in queries:
            each.state, each.since, each.prior = "open", leases.now, None
            if each.review_id and each.left_key in offers:
                each.review_id = offers[each.left_key].review_id
        reviews = {each.review_id for each in queries if each.review_id}
        leases.queue.drop([each for each in leases.queue.waiting_like([queries[0].gist]) if each.review_id in reviews])
        return queries

    @contextmanager
    def _leases(self) -> Iterator[Leases]:
        with queue_in(self.catalog, locked=True) as queue:
            now = self.clock()
            queue.expire("leased", now - self.lease_seconds)
            queue.expire("skipped", now - SKIP_SECONDS)
            yield Leases(queue, self.clerk, self.opinions, now)

"""What the review pages do. Any number of threads and processes may share a catalog's queue."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from offermatch.services.catalog.questions import queue_in
from offermatch.services.domain.edits import Edit
from offermatch.services.domain.errors import EditRefused
from offermatch.services.review.asking import take_in_reviews
from offermatch.services.review.leasing import Question, Wanted
from offermatch.services.review.recording import checked_name
from offermatch.services.review.sampling import reopen_retracted
from offermatch.services.review.undoing import Undoing

__all__ = ["EditRefused", "Facets", "Question", "ReviewQueue"]

LISTED_FACETS = 200


class Facets(NamedTuple):
    """How many pairs wait, for the commonest."""

    categories: dict[str, int]
    shops: dict[str, int]


@dataclass
class ReviewQueue(Undoing):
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
        self,
        reviewer: str,
        category: str | None = None,
        shop: str | None = None,
        samples: bool = False,
        candidates: int = 1,
    ) -> Question | None:
        """The reviewer keeps it until they answer or skip, or the lease runs out. `samples` asks for those alone."""
        reviewer, wanted = checked_name(reviewer), Wanted(category, shop, samples, candidates)
        if samples and (category or shop):
            raise EditRefused("A filtered sample would not be random", "Ask for samples with no category or shop.")
        if self._revision >= 0:
            with self._leases() as leases:
                if question := leases.lease_next(reviewer, wanted):
                    return question
        take_in_reviews(self.catalog, self.clock())
        self._revision = max(self._revision, 0)
        with self._leases() as leases:
            return leases.lease_next(reviewer, wanted)

    def reopened(self, undo: Edit, reviewer: str) -> Question | None:
        """Leases the questions that an undo has opened again, if they are the reviewer's to answer."""
        with self._leases() as leases:
            return leases.lease_again(undo.questions, checked_name(reviewer))

    def count_waiting(self, category: str | None, shop: str | None) -> int:
        with queue_in(self.catalog) as queue:
            return queue.count_waiting(category, shop)

    def facets(self) -> Facets:
        with queue_in(self.catalog) as queue:
            shops = sum(
                (Counter(queue.spread(side, LISTED_FACETS)) for side in ("left_shop", "right_shop")), Counter[str]()
            )
            return Facets(queue.spread("category", LISTED_FACETS), dict(shops.most_common(LISTED_FACETS)))

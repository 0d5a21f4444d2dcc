"""The queue's rows, on either database."""

import threading
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

from msgspec.structs import astuple
from sqlalchemy import ColumnElement, Connection, Select, and_, case, delete, exists, func, or_, select, tuple_, update

from offermatch.services.catalog import tables
from offermatch.services.catalog.databases import Database
from offermatch.services.catalog.edit_log import EditLog
from offermatch.services.catalog.opened import explained
from offermatch.services.catalog.sql import SqlCatalog
from offermatch.services.catalog.tables.review import opinions, questions, queue_lock
from offermatch.services.catalog.writing import delete_rows
from offermatch.services.domain.ports import Catalog
from offermatch.services.domain.products import Review
from offermatch.services.domain.questions import Kind, Opinion, Query

_Q, _OPINION, _REVIEW, _VERDICT = questions.c, opinions.c, tables.reviews.c, tables.verdicts.c
_QUERIES = select(*(_Q[name] for name in Query.__struct_fields__))
_OPEN = _Q.state == "open"
_STILL_OPEN = _Q.state + "" == "open"  # the sum keeps SQLite off the index by state, where another is better
_ANSWERED_SAMPLE = and_(_Q.kind == "sample", _Q.state.in_(("same", "different")))
# Its holder reads through a second connection, so those who wait for it must not use up the pool.
_IN_THIS_PROCESS = threading.Lock()


def _product_of(key: ColumnElement[str]) -> ColumnElement[str]:
    return select(tables.offers.c.product_id).where(tables.offers.c.key == key).correlate(questions).scalar_subquery()


def _unjudged(*so: ColumnElement[bool]) -> ColumnElement[bool]:
    return and_(
        ~exists().where(_VERDICT.left_key == _Q.left_key, _VERDICT.right_key == _Q.right_key, *so),
        ~exists().where(_VERDICT.left_key == _Q.right_key, _VERDICT.right_key == _Q.left_key, *so),
    )


_LEFT, _RIGHT = _product_of(_Q.left_key), _product_of(_Q.right_key)
_LIVE = func.coalesce(
    case(
        (_Q.kind == "review", exists().where(_REVIEW.review_id == _Q.review_id, _REVIEW.other_product_id == _RIGHT)),
        (_Q.kind == "stray", and_(_LEFT == _RIGHT, _unjudged())),
        (_Q.kind == "twin", and_(_LEFT != _RIGHT, _unjudged())),
        # To drop a sampled match because it has been mended would flatter the measure.
        else_=and_(_LEFT.is_not(None), _RIGHT.is_not(None)),
    ),
    False,
)
OPEN_FINDINGS = (_OPEN, _Q.kind != "review", _LIVE)


def _filtered(category: str | None, shop: str | None) -> Iterator[ColumnElement[bool]]:
    if category:
        yield _Q.category == category
    if shop:
        yield or_(_Q.left_shop == shop, _Q.right_shop == shop)


@contextmanager
def queue_in(catalog: Catalog, *, locked: bool = False) -> Iterator["Queue"]:
    """One transaction. Only a locked one may write; it must not wait for a commit of the catalog."""
    assert isinstance(catalog, SqlCatalog)
    database = catalog._database
    with _IN_THIS_PROCESS if locked else nullcontext(), explained(database), database.engine.begin() as connection:
        if locked:
            connection.execute(update(queue_lock).values(turns=queue_lock.c.turns + 1))
        yield Queue(database, connection)


@dataclass
class Queue:
    database: Database
    connection: Connection

    def best(
        self,
        reviewer: str,
        passed: Collection[str],
        category: str | None,
        shop: str | None,
        sampled: bool | None,
        seats: int,
    ) -> str | None:
        """The id of the most useful live question that the reviewer has not seen, and that fewer than `seats` hold.

        Samples are those below zero.
        """
        seen = exists().where(_OPINION.question_id == _Q.question_id, _OPINION.reviewer == reviewer)
        held = select(func.count()).where(_OPINION.question_id == _Q.question_id, _OPINION.stance + "" == "leased")
        wanted = select(_Q.question_id).where(_OPEN, _Q.question_id.not_in(passed), held.scalar_subquery() < seats)
        wanted = wanted.where(*_filtered(category, shop))
        if sampled is not None:
            wanted = wanted.where(_Q.usefulness < 0 if sampled else _Q.usefulness >= 0)
        best: str | None = self.connection.scalar(wanted.where(~seen, _LIVE).order_by(_Q.usefulness.desc()).limit(1))
        return best

    @property
    def log(self) -> EditLog:
        """In this transaction."""
        return EditLog(self.database, self.connection)

    def against(self, product_id: str, count: int) -> list[str]:
        """The questions on offers that may belong to this product, the likeliest first."""
        reviews = select(_REVIEW.review_id).where(_REVIEW.other_product_id == product_id)
        wanted = select(_Q.question_id).where(_Q.review_id.in_(reviews), _STILL_OPEN)
        return list(dict.fromkeys(self.connection.scalars(wanted.order_by(_Q.probability.desc()).limit(count))))

    def count_waiting(self, category: str | None, shop: str | None) -> int:
        """The pairs that fit a filter."""
        live = or_(and_(_Q.kind == "review", exists().where(_REVIEW.review_id == _Q.review_id)), _Q.kind != "review")
        wanted = select(func.count()).where(_OPEN, _Q.usefulness >= 0, *_filtered(category, shop), live)
        return self.connection.scalar(wanted) or 0

    def queries(self, question_id: str, *, live: bool = False) -> list[Query]:
        """The most useful first."""
        wanted = _QUERIES.where(_Q.question_id == question_id).order_by(_Q.usefulness.desc(), _Q.left_key)
        return [Query(*row) for row in self.connection.execute(wanted.where(_OPEN, _LIVE) if live else wanted)]

    def unasked_reviews(self, after: str, count: int) -> list[Review]:
        asked = exists().where(_Q.review_id == _REVIEW.review_id, _STILL_OPEN)
        wanted = select(tables.reviews).where(_REVIEW.review_id > after, ~asked).order_by("review_id").limit(count)
        return [Review(*row) for row in self.connection.execute(wanted)]

    def waiting_like(self, gists: Collection[int]) -> list[Query]:
        wanted = _QUERIES.where(_Q.gist.in_(select(self.database.values(gists))), _STILL_OPEN)
        return [Query(*row) for row in self.connection.execute(wanted)]

    def waiting(self, kind: Kind) -> list[Query]:
        return [Query(*row) for row in self.connection.execute(_QUERIES.where(_Q.kind == kind, _OPEN))]

    def unbacked_samples(self, count: int) -> list[Query]:
        """Of the latest answered ones, those with no verdict on their very pair that says as they do."""
        latest = select(_Q.question_id).where(_ANSWERED_SAMPLE).order_by(_Q.since.desc()).limit(count).correlate(None)
        wanted = _QUERIES.where(_Q.question_id.in_(latest), _unjudged(_VERDICT.same == (_Q.state == "same")))
        return [Query(*row) for row in self.connection.execute(wanted)]

    def moot(self) -> list[Query]:
        return [Query(*row) for row in self.connection.execute(_QUERIES.where(_OPEN, ~_LIVE))]

    def add(self, queries: Sequence[Query]) -> None:
        if queries:
            self.database.insert(self.connection, questions, Query.__struct_fields__, list(map(astuple, queries)), "")

    def drop(self, queries: Sequence[Query]) -> None:
        """Only while they wait. A question's opinions go with its last pair."""
        for start in range(0, len(queries), 500):
            part = queries[start : start + 500]
            ids = {each.question_id for each in part}
            named = tuple_(_Q.question_id, _Q.left_key, _Q.right_key).in_([astuple(each)[:3] for each in part])
            self.connection.execute(delete(questions).where(_Q.question_id.in_(ids), named, _STILL_OPEN))
            left = set(self.connection.scalars(select(_Q.question_id).where(_Q.question_id.in_(ids))))
            delete_rows(self.database, self.connection, _OPINION.question_id, ids - left)

    def drop_unleased(self, queries: Sequence[Query]) -> None:
        """A leased one may be moot by the very answer that is about to be recorded."""
        leased = {each.question_id for each in self.leases()}
        self.drop([each for each in queries if each.question_id not in leased])

    def rewrite(self, question_id: str, queries: Sequence[Query]) -> None:
        self.connection.execute(delete(questions).where(_Q.question_id == question_id))
        self.add(queries)

    def opinions(self, question_id: str) -> list[Opinion]:
        return self._opinions(select(opinions).where(_OPINION.question_id == question_id).order_by("since"))

    def leases(self, reviewer: str | None = None) -> list[Opinion]:
        whose = [_OPINION.reviewer + "" == reviewer] if reviewer else []
        return self._opinions(select(opinions).where(_OPINION.stance == "leased", *whose))

    def count_opinions(self, reviewer: str) -> int:
        return self.connection.scalar(select(func.count()).where(_OPINION.reviewer == reviewer)) or 0

    def hold(self, opinion: Opinion) -> None:
        self.withdraw(opinion)
        self.connection.execute(opinions.insert().values(astuple(opinion)))

    def withdraw(self, opinion: Opinion) -> None:
        own = (_OPINION.question_id == opinion.question_id, _OPINION.reviewer == opinion.reviewer)
        self.connection.execute(delete(opinions).where(*own))

    def expire(self, stance: str, before: float) -> None:
        self.connection.execute(delete(opinions).where(_OPINION.stance == stance, _OPINION.since < before))

    def _opinions(self, wanted: Select[*tuple[Any, ...]]) -> list[Opinion]:
        return [Opinion(*row) for row in self.connection.execute(wanted)]

    def open_reviews(self) -> tuple[int, str | None]:
        """How many, and the lowest id."""
        first = self.connection.scalar(select(func.min(_REVIEW.review_id)))
        return self.connection.scalar(select(func.count()).select_from(tables.reviews)) or 0, first

    def open_findings(self, kind: Kind) -> tuple[int, float | None]:
        """How many, and when the first was asked."""
        count, first = self.connection.execute(
            select(func.count(), func.min(_Q.since)).where(_Q.kind == kind, _OPEN)
        ).one()
        return count, first

    def sampled_answers(self, count: int) -> list[bool]:
        """The latest."""
        answered = select(_Q.state).where(_ANSWERED_SAMPLE)
        return [state == "same" for state in self.connection.scalars(answered.order_by(_Q.since.desc()).limit(count))]

    def spread(self, column: str, count: int) -> dict[str, int]:
        """The commonest values among waiting questions."""
        value, size = _Q[column], func.count()
        counted = select(value, size).where(_OPEN, _Q.usefulness >= 0, value != "").group_by(value)
        if column == "right_shop":
            counted = counted.where(value != _Q.left_shop)
        return dict(self.connection.execute(counted.order_by(size.desc()).limit(count)).all())

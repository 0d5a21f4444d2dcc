"""The rows of a language model's answers, on either database. Each call is one transaction."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple
from sqlalchemy import ColumnElement, Connection, Select, Table, bindparam, delete, func, select, update

from offermatch.services.catalog import tables
from offermatch.services.catalog.opened import explained
from offermatch.services.catalog.sql import SqlCatalog
from offermatch.services.catalog.tables.model_review import model_answers, model_pairs, model_reviewers
from offermatch.services.catalog.writing import delete_rows
from offermatch.services.domain.model_answers import AskedPair, ModelAnswer, ModelStanding, Outcome
from offermatch.services.domain.ports import Catalog
from offermatch.services.domain.reviewers import MODEL_PREFIX

Said = tuple[AskedPair, ModelAnswer]

_A, _P, _M, _V = model_answers.c, model_pairs.c, model_reviewers.c, tables.verdicts.c
_ANSWER = [_A[name] for name in ModelAnswer.__struct_fields__]
_PAIR = [_P[name] for name in AskedPair.__struct_fields__]
_SAID = select(*_PAIR, *_ANSWER).join(model_answers, _A.question_id == _P.question_id)
_CALLED_SAME = _A.chosen.bitwise_rshift(_P.place).bitwise_and(1) == 1


class AnswerLog:
    def __init__(self, catalog: Catalog) -> None:
        assert isinstance(catalog, SqlCatalog)
        self.database = catalog._database

    def standings(self) -> list[ModelStanding]:
        return [ModelStanding(*row) for row in self._rows(select(model_reviewers).order_by("model"))]

    def models(self) -> list[str]:
        """Also those whose verdicts came with an import, or on the topic."""
        named = {each.removeprefix(MODEL_PREFIX) for each in self.verdict_counts()}
        return sorted(named | {each.model for each in self.standings()})

    def enrol(self, standing: ModelStanding, exam: Sequence[AskedPair]) -> None:
        """In place of its earlier exam. Answers stay, so that none is asked for again."""
        with self._transaction() as connection:
            own = update(model_reviewers).where(_M.model == standing.model)
            connection.execute(own.values(target=standing.target, exam=standing.exam))
            connection.execute(delete(model_pairs).where(_P.model == standing.model, _P.state == "exam"))
            self._insert(connection, model_reviewers, [standing])
            self._insert(connection, model_pairs, exam)

    def note_failing(self, model: str, failing: bool) -> None:
        with self._transaction() as connection:
            connection.execute(update(model_reviewers).where(_M.model == model).values(failing=failing))

    def answers(self, question_ids: Collection[str]) -> dict[str, ModelAnswer]:
        rows = self._rows(select(*_ANSWER).where(self._among(_A.question_id, question_ids)))
        return {row[0]: ModelAnswer(*row) for row in rows}

    def record(self, answers: Sequence[ModelAnswer], pairs: Sequence[AskedPair] = ()) -> None:
        with self._transaction() as connection:
            delete_rows(self.database, connection, _A.question_id, {each.question_id for each in answers})
            self._insert(connection, model_answers, answers)
            self._insert(connection, model_pairs, pairs)

    def forget(self, model: str, outcomes: Collection[Outcome]) -> None:
        """Their questions can be asked again."""
        self.forget_questions(
            [row[0] for row in self._rows(select(_A.question_id).where(_A.model == model, _A.outcome.in_(outcomes)))]
        )

    def forget_questions(self, question_ids: Collection[str]) -> None:
        with self._transaction() as connection:
            connection.execute(delete(model_pairs).where(self._among(_P.question_id, question_ids), _P.state != "exam"))
            delete_rows(self.database, connection, _A.question_id, question_ids)

    def about(self, keys: Collection[str]) -> list[Said]:
        """Outside exams, with one of these offers on the left. The latest comes last."""
        return self._said(_SAID.where(self._among(_P.left_key, keys), _P.state != "exam").order_by(_A.since))

    def exam(self, model: str) -> list[AskedPair]:
        return [AskedPair(*row) for row in self._rows(select(*_PAIR).where(_P.model == model, _P.state == "exam"))]

    def unapplied(self, model: str, count: int) -> list[Said]:
        """All the pairs of that many questions."""
        waiting = _SAID.where(_P.model == model, _P.state == "waiting", _A.outcome.in_(("match", "none")))
        first = waiting.with_only_columns(_P.question_id).distinct().order_by(_P.question_id).limit(count)
        return self._said(waiting.where(self._among(_P.question_id, [row[0] for row in self._rows(first)])))

    def matches(self, model: str, count: int) -> list[Said]:
        """Of the pairs that its answers have joined, those with the lowest draws."""
        joined = _SAID.where(_P.model == model, _P.state == "applied", _CALLED_SAME)
        return self._said(joined.order_by(_P.draw).limit(count))

    def checked(self, model: str, count: int) -> list[Said]:
        """The latest."""
        return self._said(_SAID.where(_P.model == model, _P.checked).order_by(_A.since.desc()).limit(count))

    def mark(self, pairs: Sequence[AskedPair], **values: object) -> None:
        names = ("left_key", "right_key", "question_id")
        named = update(model_pairs).where(*(_P[name] == bindparam(f"own_{name}") for name in names)).values(values)
        if pairs:
            with self._transaction() as connection:
                connection.execute(named, [{f"own_{name}": getattr(each, name) for name in names} for each in pairs])

    def withdraw(self, model: str) -> None:
        with self._transaction() as connection:
            own = update(model_pairs).where(_P.model == model, _P.state != "exam")
            connection.execute(own.values(state="withdrawn"))

    def remove(self, model: str) -> None:
        with self._transaction() as connection:
            for table in (model_pairs, model_answers, model_reviewers):
                connection.execute(delete(table).where(table.c.model == model))

    def totals(self, model: str) -> dict[Outcome, tuple[int, int, int]]:
        """Questions, input tokens and output tokens."""
        sums = select(_A.outcome, func.count(), func.sum(_A.input_tokens), func.sum(_A.output_tokens))
        rows = self._rows(sums.where(_A.model == model).group_by(_A.outcome))
        return {outcome: (count, int(read), int(written)) for outcome, count, read, written in rows}

    def verdict_counts(self) -> dict[str, int]:
        """The standing verdicts of each model, by its name as a reviewer."""
        own = select(_V.reviewer, func.count()).where(_is_model())
        return dict(self._rows(own.group_by(_V.reviewer)))

    def verdicts_by(self, reviewer: str | None) -> list[tuple[str, str, bool]]:
        """The standing ones of a reviewer, or else of all people."""
        whose = _V.reviewer == reviewer if reviewer else ~_is_model()
        return [tuple(row) for row in self._rows(select(_V.left_key, _V.right_key, _V.same).where(whose))]

    def reviews_by_reach(self) -> list[str]:
        """First those that would settle most offers, and of those the likeliest."""
        review, offers, ours, theirs = tables.reviews.c, tables.offers, tables.products.alias(), tables.products.alias()
        joined = (
            select(review.review_id)
            .join(offers, offers.c.key == review.key)
            .join(ours, ours.c.product_id == offers.c.product_id)
            .join(theirs, theirs.c.product_id == review.other_product_id)
        )
        order = ours.c.offer_count.desc(), theirs.c.offer_count.desc(), review.probability.desc(), review.key
        return [row[0] for row in self._rows(joined.order_by(*order))]

    def product_ids(self) -> list[str]:
        live = select(tables.products.c.product_id).where(tables.products.c.offer_count > 0)
        return [row[0] for row in self._rows(live.order_by("product_id"))]

    def _among(self, column: ColumnElement[str], values: Collection[str]) -> ColumnElement[bool]:
        return column.in_(select(self.database.values(values)) if values else [])

    def _insert(self, connection: Connection, table: Table, rows: Sequence[Struct]) -> None:
        if rows:
            names, values = rows[0].__struct_fields__, list(map(astuple, rows))
            self.database.insert(connection, table, names, values, "ON CONFLICT DO NOTHING")

    def _said(self, query: Select[*tuple[Any, ...]]) -> list[Said]:
        return [(AskedPair(*row[: len(_PAIR)]), ModelAnswer(*row[len(_PAIR) :])) for row in self._rows(query)]

    def _rows(self, query: Select[*tuple[Any, ...]]) -> Sequence[Any]:
        with self._transaction() as connection:
            return connection.execute(query).all()

    @contextmanager
    def _transaction(self) -> Iterator[Connection]:
        with explained(self.database), self.database.engine.begin() as connection:
            yield connection


def _is_model() -> ColumnElement[bool]:
    return func.substr(_V.reviewer, 1, len(MODEL_PREFIX)) == MODEL_PREFIX  # SQLite's LIKE ignores case

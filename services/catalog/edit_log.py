"""The edit log's rows, on either database."""

import time
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import msgspec
from sqlalchemy import Connection, Select, delete, func, select, update

from offermatch.services.catalog.databases import Database
from offermatch.services.catalog.opened import OpenCatalog
from offermatch.services.catalog.tables.edits import edit_subjects, edits, replies
from offermatch.services.domain.edits import MATCHER, Edit
from offermatch.services.domain.errors import EditRefused
from offermatch.services.domain.packing import pack
from offermatch.services.domain.ports import Catalog

REPLY_SECONDS = 24 * 3600

_E, _REPLY = edits.c, replies.c
_LATEST_FIRST = select(_E.entry, _E.undone_by).order_by(_E.at.desc(), _E.edit_id.desc())
_edit = msgspec.msgpack.Decoder(Edit).decode


@contextmanager
def edit_log(catalog: Catalog) -> Iterator["EditLog"]:
    """One transaction."""
    assert isinstance(catalog, OpenCatalog)
    with catalog.reading() as connection:
        yield EditLog(catalog._database, connection)


@dataclass
class EditLog:
    database: Database
    connection: Connection

    def add(self, entries: Sequence[Edit]) -> None:
        """Fails if an id is taken, or if somebody else has undone the same edit."""
        if not entries:
            return
        rows = [(each.edit_id, each.at, each.reviewer, each.action, each.request, None, pack(each)) for each in entries]
        self.database.insert(self.connection, edits, _E.keys(), rows, "")
        if subjects := [(subject, each.edit_id) for each in entries for subject in _subjects(each)]:
            self.database.insert(self.connection, edit_subjects, edit_subjects.c.keys(), subjects, "")
        for each in entries:
            standing = update(edits).where(_E.edit_id == each.undoes, _E.undone_by.is_(None))
            if each.undoes and not self.connection.execute(standing.values(undone_by=each.edit_id)).rowcount:
                raise EditRefused("That edit is undone already", "Nothing has changed.")
            if each.restores:
                self.connection.execute(update(edits).where(_E.edit_id == each.restores).values(undone_by=None))

    def named(self, edit_ids: Collection[str]) -> dict[str, Edit]:
        found = self._read(_LATEST_FIRST.where(_E.edit_id.in_(edit_ids))) if edit_ids else []
        return {each.edit_id: each for each in found}

    def about(self, subjects: Collection[str], start: int, count: int) -> list[Edit]:
        """Those in the history of any of these products and offers. Every list here has the latest first."""
        own = select(edit_subjects.c.edit_id).where(edit_subjects.c.subject.in_(select(self.database.values(subjects))))
        return self._read(_LATEST_FIRST.where(_E.edit_id.in_(own)).offset(start).limit(count))

    def by(self, reviewer: str | None, start: int, count: int) -> list[Edit]:
        """With no name, those of all people and models."""
        whose = _E.reviewer == reviewer if reviewer else _E.reviewer != MATCHER
        return self._read(_LATEST_FIRST.where(whose).offset(start).limit(count))

    def latest_step(self, reviewer: str) -> Edit | None:
        """Of those made in `serve` that stand."""
        wanted = _standing(_LATEST_FIRST, reviewer).where(_E.request.is_not(None))
        return next(iter(self._read(wanted.limit(1))), None)

    def standing(self, reviewer: str, since: float, until: float, start: int, count: int) -> list[Edit]:
        wanted = _standing(_LATEST_FIRST, reviewer).where(_E.at.between(since, until))
        return self._read(wanted.offset(start).limit(count))

    def count_standing(self, reviewer: str, since: float, until: float) -> int:
        return self.connection.scalar(_standing(select(func.count()), reviewer).where(_E.at.between(since, until))) or 0

    def reply(self, write_id: str) -> tuple[str, bytes] | None:
        """The digest of the request that had this id, and what it was answered."""
        row = self.connection.execute(select(_REPLY.request, _REPLY.body).where(_REPLY.write_id == write_id)).first()
        return (row.request, zlib.decompress(row.body)) if row else None

    def keep_reply(self, write_id: str, request: str, body: bytes) -> None:
        self.connection.execute(delete(replies).where(_REPLY.at < time.time() - REPLY_SECONDS))
        row = (write_id, time.time(), request, zlib.compress(body, 1))
        self.database.insert(self.connection, replies, _REPLY.keys(), [row], "ON CONFLICT (write_id) DO NOTHING")

    def _read(self, wanted: Select[*tuple[Any, ...]]) -> list[Edit]:
        rows = self.connection.execute(wanted)
        return [msgspec.structs.replace(_edit(entry), undone_by=undone_by) for entry, undone_by in rows]


def _standing(wanted: Select[*tuple[Any, ...]], reviewer: str) -> Select[*tuple[Any, ...]]:
    return wanted.where(_E.reviewer == reviewer, _E.undone_by.is_(None), _E.action != "undo")


def _subjects(edit: Edit) -> set[str]:
    if edit.action == "regroup":  # the offers' own histories show it where they have gone
        return {move.source for move in edit.moves}
    moved = (subject for move in edit.moves for subject in (move.source, move.target, *move.keys))
    changed = edit.given or edit.lifted or edit.action == "add"
    return {*edit.offers, *edit.products, *moved} if changed else set()

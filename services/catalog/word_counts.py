"""The log of word counts. A commit adds a short row, so that no worker reads or writes all counts for a batch."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sqlalchemy import Connection, bindparam, delete, func, insert, select

from offermatch.services.catalog import tables
from offermatch.services.domain.statistics import Increments, LoggedCounts, summed

MOST_ROWS, MOST_BYTES = 512, 4_000_000  # past either, the rows are summed

_LOG = tables.word_counts.c
_AFTER = select(tables.word_counts).where(_LOG.revision > bindparam("revision")).order_by(_LOG.revision)
_SIZE = select(func.count(), func.sum(func.length(_LOG.increments))).where(~_LOG.whole)
_ADD = insert(tables.word_counts)


def counts_after(connection: Connection, revision: int) -> LoggedCounts | None:
    rows = connection.execute(_AFTER, {"revision": revision}).all()
    return LoggedCounts(rows[-1].revision, _joined(rows), rows[0].whole) if rows else None


def log_counts(connection: Connection, revision: int, increments: Increments) -> None:
    """Under the catalog lock."""
    rows, size = connection.execute(_SIZE).one()
    if whole := rows >= MOST_ROWS or (size or 0) >= MOST_BYTES:
        increments = summed(np.vstack([_joined(connection.execute(_AFTER, {"revision": 0}).all()), increments]))
        connection.execute(delete(tables.word_counts))
    connection.execute(_ADD, {"revision": revision, "whole": whole, "increments": increments.astype("<u4").tobytes()})


def _joined(rows: Sequence[Any]) -> Increments:
    return np.frombuffer(b"".join([row.increments for row in rows]), "<u4").reshape(-1, 2)

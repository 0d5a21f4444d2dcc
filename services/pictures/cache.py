"""What has been seen, by link and by content. Pictures themselves are not kept, and losing the file costs only time."""

import hashlib
import logging
import sqlite3
import threading
import time
from pathlib import Path

import msgspec

from offermatch.services.domain.errors import OffermatchError

MOST_ROWS = 1_000_000

log = logging.getLogger("offermatch.pictures")


class Sight(msgspec.Struct, frozen=True, array_like=True):
    """A picture's hash and the network's features, or why there are none."""

    phash: int | None = None
    features: bytes = b""  # half precision
    problem: str | None = None
    passing: bool = False  # the problem may go away


class SightCache:
    """Processes may share one. The oldest rows give way."""

    def __init__(self, path: Path) -> None:
        self._lock = threading.Lock()
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._rows = sqlite3.connect(path, timeout=30, isolation_level=None, check_same_thread=False)
            self._rows.executescript(
                "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL;"
                "CREATE TABLE IF NOT EXISTS sights (key BLOB UNIQUE, expires REAL, sight BLOB)"
            )
        except (OSError, sqlite3.Error) as error:
            cause = f"The picture cache {path} cannot be opened: {error}"
            raise OffermatchError(
                cause, "Remove it, or set image_cache to a folder that this user may write."
            ) from None

    def get(self, key: object) -> Sight | None:
        found = self._run("SELECT sight FROM sights WHERE key = ? AND expires > ?", _digest(key), time.time())
        return msgspec.msgpack.decode(found[0][0], type=Sight) if found else None

    def put(self, key: object, sight: Sight, seconds: float = float("inf")) -> None:
        packed = msgspec.msgpack.encode(sight)
        self._run("REPLACE INTO sights VALUES (?, ?, ?)", _digest(key), time.time() + seconds, packed)
        self._run("DELETE FROM sights WHERE rowid <= last_insert_rowid() - ?", MOST_ROWS)

    def _run(self, statement: str, *values: object) -> list[tuple[bytes]]:
        try:
            with self._lock:
                return self._rows.execute(statement, values).fetchall()
        except sqlite3.Error as error:
            log.warning(
                "The picture cache failed, so pictures may be fetched again: %s. Check the disk of image_cache.", error
            )
            return []


def _digest(key: object) -> bytes:
    return hashlib.sha256(ascii(key).encode()).digest()[:16]

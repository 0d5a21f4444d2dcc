"""The latest result of work that reads the whole catalog, kept for the pages that follow."""

import threading
import time
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from offermatch.services.domain.ports import Catalog

Result = TypeVar("Result")

QUICK, REST = 1.0, 10  # one that took more seconds than the first serves so many times as long, even if outdated
LONGEST_SECONDS = 3_600


class Kept(Generic[Result]):
    def __init__(self, catalog: Catalog) -> None:
        self._catalog, self._lock = catalog, threading.Lock()
        self._kept: dict[Hashable, Result] = {}  # at most one
        self._revision, self._made_at, self._serves_until = 0, 0.0, 0.0

    def get(self, key: Hashable, make: Callable[[float], Result]) -> Result:
        """`make` is given the time."""
        with self._lock:
            revision, now = self._catalog.head().revision, time.time()
            current = revision == self._revision and now < self._made_at + LONGEST_SECONDS
            if key not in self._kept or not (current or now < self._serves_until):
                self._kept.clear()
                self._kept[key] = make(now)
                spent = time.time() - now
                self._revision, self._made_at = revision, now
                self._serves_until = now + REST * spent if spent > QUICK else 0
            return self._kept[key]

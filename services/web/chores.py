"""Work that follows the catalog in the background, so that no request waits for it."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from offermatch.services.domain.errors import OffermatchError

PAUSE_SECONDS = 1.0
LONGEST_PAUSE = 60.0

log = logging.getLogger("offermatch.serve")


class Chore:
    def __init__(self, name: str, advance: Callable[[], object], rest: float = 0) -> None:
        """`advance` does one round, and returns whether more is waiting. It rests `rest` times as long as it works."""
        self._name, self._advance, self._rest = name, advance, rest
        self._lock, self._woken = threading.Lock(), threading.Event()
        self._trouble: str | None = None
        self.stopping = False

    def wake(self) -> None:
        self._woken.set()

    def catch_up(self) -> None:
        """A failure is logged once, and the next round tries again."""
        with self._lock:
            try:
                while self._advance() and not self.stopping:
                    pass
            except Exception as error:
                if self._trouble != str(error):
                    log.warning("%s waits: %s", self._name, error, exc_info=not isinstance(error, OffermatchError))
                self._trouble = str(error)
            else:
                if self._trouble:
                    log.warning("%s goes on", self._name)
                self._trouble = None

    def run(self) -> None:
        while not self.stopping:
            self._woken.clear()
            started = time.monotonic()
            self.catch_up()
            if not self.stopping:
                self._woken.wait(min(PAUSE_SECONDS + self._rest * (time.monotonic() - started), LONGEST_PAUSE))


@contextmanager
def running(chores: Mapping[str, Chore]) -> Iterator[None]:
    threads = [threading.Thread(target=chore.run, name=name) for name, chore in chores.items()]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        for chore in chores.values():
            chore.stopping = True
            chore.wake()
        for thread in threads:
            thread.join()

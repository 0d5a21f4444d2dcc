"""The interpreter's settings that batches run fastest with."""

import gc
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_in_use = threading.Lock()


def tune_for_batches() -> None:
    # A batch makes thousands of short-lived objects and no cycles; by default they set off full collections.
    gc.set_threshold(700_000)
    # Threads that return from numpy or faiss have little to do in Python, and should not wait 5 ms to do it.
    sys.setswitchinterval(0.0003)


@contextmanager
def tuned_for_batches() -> Iterator[None]:
    """Inside another's program, whose settings come back afterwards. Of several threads, the first sees to both."""
    if not _in_use.acquire(blocking=False):
        yield
        return
    threshold, interval = gc.get_threshold(), sys.getswitchinterval()
    try:
        tune_for_batches()
        yield
    finally:
        gc.set_threshold(*threshold)
        sys.setswitchinterval(interval)
        _in_use.release()

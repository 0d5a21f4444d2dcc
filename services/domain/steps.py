"""The steps of the path, and the time that each takes."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, get_args

Step = Literal["validate", "sort_out", "extract", "encode", "find", "score", "decide", "commit", "relay", "index"]


class Stopwatch:
    """Adds up wall time and work by step. Steps that run on different threads overlap."""

    def __init__(self) -> None:
        self.seconds: dict[Step, float] = dict.fromkeys(get_args(Step), 0.0)
        self.batches: dict[Step, int] = dict.fromkeys(get_args(Step), 0)
        self.items: dict[Step, int] = dict.fromkeys(get_args(Step), 0)

    @contextmanager
    def __call__(self, step: Step, items: int = 0) -> Iterator[None]:
        started = time.perf_counter()
        try:
            yield
            self.count(step, items)
        finally:
            self.seconds[step] += time.perf_counter() - started

    def count(self, step: Step, items: int) -> None:
        """For a step that learns its batch's size on the way. An empty batch is none."""
        self.batches[step] += bool(items)
        self.items[step] += items


class Waits:
    """Adds up the time spent in its blocks."""

    seconds = 0.0

    @contextmanager
    def __call__(self) -> Iterator[None]:
        started = time.perf_counter()
        try:
            yield
        finally:
            self.seconds += time.perf_counter() - started


lock_wait = Waits()  # of this process, for the catalog lock

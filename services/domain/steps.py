"""The steps of the path, and the time that each takes."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, get_args

Step = Literal["validate", "sort_out", "extract", "encode", "find", "score", "decide", "commit", "relay", "index"]


class Stopwatch:
    """Adds up wall time by step. Steps that run on different threads overlap."""

    def __init__(self) -> None:
        self.seconds: dict[Step, float] = dict.fromkeys(get_args(Step), 0.0)

    @contextmanager
    def __call__(self, step: Step) -> Iterator[None]:
        started = time.perf_counter()
        try:
            yield
        finally:
            self.seconds[step] += time.perf_counter() - started

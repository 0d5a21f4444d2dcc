"""Extraction and scoring on spare cores. With no process ready, this one does the work, and gets the same results."""

import gc
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager

from offermatch.services.domain.offers import Extraction, Offer, Profile
from offermatch.services.domain.packing import pack, unpack_extraction
from offermatch.services.matcher import Matcher
from offermatch.services.pipeline import tasks
from offermatch.services.pipeline.processes import WorkerProcess, spare_cores
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import warm_up
from offermatch.services.scoring.pair_model import StackedModel
from offermatch.services.scoring.statistics import Statistics

WORTH_SENDING = 200  # offers in a batch
WORTH_STARTING = 1_000  # offers in such batches
MOST_PROCESSES = 2  # one extracts and one scores; deciding, which is in order, then takes longest


class WorkerPool:
    def __init__(self, matcher: Matcher, settings: Settings) -> None:
        self._matcher, self._extractor, self._settings = matcher, matcher.extractor, settings
        self.processes: list[WorkerProcess] = []
        self._extracted = 0

    def warm_up(self) -> None:
        """For a command that knows its input to be large: all is loaded before the first batch."""
        self._start(MOST_PROCESSES)
        warm_up(self._matcher)
        gc.freeze()  # what is loaded by now stays, and need not be walked again
        for process in self.processes:
            process.is_ready(wait=True)

    def read(self, offers: Sequence[Offer]) -> list[Extraction]:
        if len(offers) >= WORTH_SENDING:
            self._extracted += len(offers)
            if self._extracted >= WORTH_STARTING:
                self._start(1)
            if (process := self._ready(0)) and (packed := process.result(process.submit(tasks.extract, pack(offers)))):
                return list(map(unpack_extraction, packed))
        return self._extractor.read(offers)

    def score(
        self, profiles: Sequence[Profile], found: tasks.Found, statistics: Statistics
    ) -> Callable[[], tasks.Scores]:
        """Returns at once. The call that it returns waits for the scores."""

        def here() -> tasks.Scores:
            model = self._matcher.scorer.model
            assert isinstance(model, StackedModel)
            return tasks.score(model, profiles, found, statistics)

        if self.processes:
            self._start(MOST_PROCESSES)
        if not (process := self._ready(-1) or self._ready(0)):
            return here
        future = process.submit(tasks.score_packed, tasks.pack_found(profiles, found), statistics)
        return lambda: process.result(future) or here()

    def close(self) -> None:
        for process in self.processes:
            process.close()

    def _start(self, wanted: int) -> None:
        for _ in range(len(self.processes), min(spare_cores(), wanted)):
            self.processes.append(WorkerProcess(tasks.load, self._settings, self._matcher.judge.model))

    def _ready(self, place: int) -> WorkerProcess | None:
        return self.processes[place] if self.processes and self.processes[place].is_ready() else None


@contextmanager
def worker_pool(matcher: Matcher, settings: Settings) -> Iterator[WorkerPool]:
    """Until the block ends, the matcher extracts through it."""
    own = matcher.extractor
    with closing(WorkerPool(matcher, settings)) as pool:
        matcher.extractor = pool
        try:
            yield pool
        finally:
            matcher.extractor = own

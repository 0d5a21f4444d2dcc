"""Lends a matcher a worker process."""

import gc
from collections.abc import Iterator
from contextlib import closing, contextmanager

from offermatch.services.matcher import Matcher
from offermatch.services.pipeline.worker_process import ProcessSetup, WorkerProcess
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import warm_up


@contextmanager
def using_two_cores(matcher: Matcher, settings: Settings, ahead: str | None = None) -> Iterator[WorkerProcess]:
    """For a caller that prepares one batch on a thread while it settles another.

    Given the catalog's location, all is made ready at once, and the second process ranks too where it can.
    """
    own, plain = matcher.extractor, not (matcher.encode.pictures or matcher.scorer.second_opinion)
    needed = settings.model_dump(mode="json", include={"model", "vocabulary", "rules", "category_rules"})
    setup = ProcessSetup(needed, ahead if plain else None)
    with closing(WorkerProcess(own, setup)) as second:
        if ahead:
            starting = second.start()
            warm_up(matcher)
            gc.freeze()  # what is loaded by now stays, and need not be walked again
            starting.join()
        matcher.extractor = second
        try:
            yield second
        finally:
            matcher.extractor = own

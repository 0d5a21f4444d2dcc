"""A worker whose model the catalog is being built for waits for the switch: alive, and not ready."""

import signal
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from offermatch.services.catalog.fence import Standby
from offermatch.services.domain.steps import Stopwatch
from offermatch.services.matcher import Matcher
from offermatch.services.runtime.settings import Settings
from offermatch.services.runtime.wiring import LoadedModel, open_matcher
from offermatch.streams.topics import log
from offermatch.streams.watching.endpoint import served
from offermatch.streams.watching.watch import Watch

ASK_EVERY = 1.0  # seconds


@contextmanager
def matcher_once_switched(settings: Settings, catalog: str, team: str | None) -> Iterator[Matcher]:
    loaded, watch = LoadedModel.load(settings), Watch(Stopwatch())
    with ExitStack() as opened:
        with ExitStack() as waiting:
            while True:
                try:
                    matcher = opened.enter_context(open_matcher(settings, catalog, team, loaded))
                    break
                except Standby as reason:
                    if not watch.health.excuse:
                        waiting.enter_context(_standing_by(settings, watch, reason))
                watch.health.beat()
                time.sleep(ASK_EVERY)
        yield matcher


@contextmanager
def _standing_by(settings: Settings, watch: Watch, reason: Standby) -> Iterator[None]:
    watch.health.excuse = "it stands by until the catalog switches to its model"
    watch.metrics.leading.forget()
    with ExitStack() as stack:
        # A container's first process ignores a signal for which it has no handler.
        stack.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, lambda *_: sys.exit()))
        if settings.metrics != "off":
            stack.enter_context(served(settings.metrics, watch.metrics, watch.health))
        log.info("stands by: %s", reason)
        yield

"""Step 8: events leave the outbox in order, and only once the sink has them."""

import logging
from collections.abc import Callable
from dataclasses import dataclass

from offermatch.services.domain.ports import Catalog, Sink
from offermatch.services.domain.steps import Stopwatch

EVENTS_AT_ONCE = 4_096

log = logging.getLogger("offermatch.relay")


@dataclass
class Relay:
    catalog: Catalog
    sink: Sink
    step: Stopwatch
    fence: Callable[[], None] = lambda: None  # stops every earlier relay from sending
    highest_sent: Callable[[], int] | None = None  # if the sink can be read back

    def advance(self) -> bool:
        """One round. Returns whether more may be waiting."""
        with self.step("relay"):
            # First, or a relay that froze after reading would wake, fence its successor, and send old events last.
            self.fence()
            events = self.catalog.outbox(EVENTS_AT_ONCE)
            if self.highest_sent and self.catalog.lost_in_failover(self.highest_sent):
                log.error("the catalog lost its last commits in a failover: run `offermatch catalog republish`")
            if events:
                self.sink.send(events)
                self.catalog.mark_sent(events[-1].sequence)
                self.step.count("relay", len(events))
            return bool(events)

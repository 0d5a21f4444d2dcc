"""Step 8: events leave the outbox in order, and only once the sink has them."""

from dataclasses import dataclass

from offermatch.services.domain.ports import Catalog, Sink
from offermatch.services.domain.steps import Stopwatch

EVENTS_AT_ONCE = 4_096


@dataclass
class Relay:
    catalog: Catalog
    sink: Sink
    step: Stopwatch

    def advance(self) -> bool:
        """One round. Returns whether more is waiting."""
        with self.step("relay"):
            if events := self.catalog.outbox(EVENTS_AT_ONCE):
                self.sink.send(events)
                self.catalog.mark_sent(events[-1].sequence)
            return len(events) == EVENTS_AT_ONCE

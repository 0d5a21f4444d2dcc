"""What the app reports to."""

from offermatch.services.domain.steps import Stopwatch
from offermatch.streams.metrics import Metrics
from offermatch.streams.watching.health import Health
from offermatch.streams.watching.tally import Tally


class Watch:
    def __init__(self, stopwatch: Stopwatch) -> None:
        self.metrics = Metrics(stopwatch)
        self.health = Health(self.metrics)
        self.tally = Tally(self.metrics)
        self.roles = dict.fromkeys(("relay", "index", "census"), False)
        self.metrics.leading.set_each(self.roles)

"""Every metric, and the endpoint that serves them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector, start_http_server
from prometheus_client.core import CounterMetricFamily
from prometheus_client.registry import Collector

from offermatch.schemas.events import Outcome
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.steps import Stopwatch


class _Steps(Collector):
    def __init__(self, stopwatch: Stopwatch) -> None:
        self._stopwatch = stopwatch

    def collect(self) -> Iterator[CounterMetricFamily]:
        family = CounterMetricFamily("offermatch_step_seconds", "Wall time spent in each step.", labels=["step"])
        for step, seconds in self._stopwatch.seconds.items():
            family.add_metric([step], seconds)
        yield family


class Metrics:
    def __init__(self, stopwatch: Stopwatch) -> None:
        self.registry = registry = CollectorRegistry()
        registry.register(_Steps(stopwatch))
        ProcessCollector(registry=registry)
        self.messages = Counter(
            "offermatch_messages", "Messages, by what became of them.", ["outcome"], registry=registry
        )
        self.batch_size = Histogram(
            "offermatch_batch_size", "Messages in a batch.", buckets=(1, 4, 16, 64, 256, 1024), registry=registry
        )
        self.waiting = Gauge(
            "offermatch_waiting", "1 while an agent waits for a dependency.", ["agent"], registry=registry
        )
        self.on_duty = Gauge(
            "offermatch_on_duty", "1 while this worker is the relay or the indexer.", ["duty"], registry=registry
        )
        for outcome in (*get_args(Outcome), "repeat", "stale", "dead_letter"):
            self.messages.labels(outcome)

    @contextmanager
    def served(self, address: str) -> Iterator[None]:
        if address == "off":
            yield
            return
        host, _, port = address.rpartition(":")
        try:
            server, _ = start_http_server(int(port), host.strip("[]"), self.registry)
        except (OSError, OverflowError) as error:
            raise OffermatchError(f"/metrics cannot be served on {address}: {error}", "Set --metrics.") from None
        try:
            yield
        finally:
            server.shutdown()
            server.server_close()

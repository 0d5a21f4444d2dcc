"""Two kinds of metric that prometheus-client lacks. Neither costs a call for each offer."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Literal, TypeVar

import numpy as np
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

Label = TypeVar("Label", bound=str)
Readings = Mapping[tuple[str, ...], float]  # by label values


class Sampled(Collector):
    """Read at each scrape from where it is kept anyway. What is not known has no series."""

    def __init__(self, kind: Literal["counter", "gauge"], name: str, meaning: str, labels: Sequence[str] = ()) -> None:
        self._family = CounterMetricFamily if kind == "counter" else GaugeMetricFamily
        self._name, self._meaning, self.labels = name, meaning, labels
        self.read: Callable[[], Readings] = dict

    def set(self, value: float) -> None:
        self.read = lambda: {(): value}

    def forget(self) -> None:
        self.read = dict

    def set_each(self, values: Mapping[Label, float]) -> None:
        """By its one label."""
        self.read = lambda: {(label,): value for label, value in values.items()}

    def collect(self) -> Iterator[Metric]:
        family = self._family(self._name, self._meaning, labels=self.labels)
        for labels, value in self.read().items():
            family.add_metric(labels, value)
        yield family


class Spread(Collector):
    """A histogram that takes a batch of values at once, from one thread."""

    labels: Sequence[str] = ()

    def __init__(self, name: str, meaning: str, bounds: Sequence[float]) -> None:
        self._name, self._meaning, self._bounds = name, meaning, np.array([*bounds, np.inf])
        self._seen = np.zeros(len(self._bounds), np.int64), 0.0  # replaced as one, so that a scrape sees one moment

    def observe(self, values: Sequence[float]) -> None:
        counts, total = self._seen
        added = np.bincount(np.searchsorted(self._bounds, values), minlength=len(counts))
        self._seen = counts + added, total + sum(values)

    def collect(self) -> Iterator[Metric]:
        counts, total = self._seen
        buckets = list(zip(map(floatToGoString, self._bounds), counts.cumsum().tolist(), strict=True))
        yield HistogramMetricFamily(self._name, self._meaning, buckets=buckets, sum_value=total)


class Counts(Sampled):
    """A counter with one label. The values that are known start at zero, so that a first event shows in a rate."""

    def __init__(self, name: str, meaning: str, label: str, known: Sequence[str]) -> None:
        super().__init__("counter", name, meaning, [label])
        self._counts = dict.fromkeys(known, 0)
        self.set_each(self._counts)

    def add(self, counts: Mapping[Label, int]) -> None:
        self._counts = {**self._counts, **{each: self._counts.get(each, 0) + count for each, count in counts.items()}}
        self.set_each(self._counts)

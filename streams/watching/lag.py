"""How far the workers' group is behind. It asks Kafka alone, so it is known while the other servers are down."""

import time
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from confluent_kafka import KafkaException

from offermatch.streams.logs import Logs
from offermatch.streams.metrics import Metrics
from offermatch.streams.topics import Partition

TIMEOUT_SECONDS = 2


@dataclass
class Lag:
    logs: Logs
    metrics: Metrics
    clock: Callable[[], float] = time.monotonic
    _open_since: dict[tuple[Partition, int], float] = field(default_factory=dict)  # by where a transaction begins

    def measure(self, partitions: Collection[Partition]) -> None:
        logs = self.logs
        try:
            # The ends first, so that a message that comes in between does not look like an open transaction.
            ends, stable, starts = logs.ends(partitions), logs.stable_ends(partitions), logs.starts(partitions)
            read = logs.group_offsets(partitions) if partitions else {}
        except KafkaException:
            self.metrics.lag.forget()
            self.metrics.open_transaction.forget()
            return
        now, still_open = self.clock(), [(each, stable[each]) for each in partitions if stable[each] < ends[each]]
        self._open_since = {each: self._open_since.get(each, now) for each in still_open}
        self.metrics.open_transaction.set(now - min(self._open_since.values(), default=now))
        self.metrics.lag.set(sum(max(0, ends[each] - max(starts[each], read[each])) for each in partitions))

"""Records from a Kafka consumer, bounded by bytes. The client's own call counts only records."""

import time
from collections.abc import Iterator

import confluent_kafka as kafka

from offermatch.services.domain.batches import BATCH_BYTES

RECORDS_AT_ONCE = 64


def consume(consumer: kafka.Consumer, size: int, wait: float) -> Iterator[kafka.Message]:
    """A rebalance may come between two records that it yields."""
    deadline, room = time.monotonic() + wait, BATCH_BYTES
    for start in range(0, size, RECORDS_AT_ONCE):
        asked = min(RECORDS_AT_ONCE, size - start)
        records = consumer.consume(asked, max(0.0, deadline - time.monotonic()))
        yield from records
        room -= sum(map(len, records))
        if len(records) < asked or room <= 0:
            return

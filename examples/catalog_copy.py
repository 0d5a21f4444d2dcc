"""Keeps a copy of the catalog from the `decisions` and `products` topics. It needs only confluent-kafka.

python examples/catalog_copy.py localhost:9092 [TOPIC_PREFIX]
"""

import json
import sys
from typing import Any

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaException, TopicPartition

Event = dict[str, Any]


class CatalogCopy:
    def __init__(self, kafka: str, prefix: str = "offermatch.") -> None:
        # The latest event of each key. Removals stay, or an older event that comes again would revive the key.
        self.latest: dict[str, dict[str, Event]] = {"decisions": {}, "products": {}}
        self._prefix = prefix
        options = {"group.id": "catalog-copy", "enable.auto.commit": False, "isolation.level": "read_committed"}
        self._consumer = Consumer({"bootstrap.servers": kafka, **options})
        # This copy lives in memory, so it reads from the start. One in a database would store its offsets there too.
        starts = []
        for topic in (prefix + name for name in self.latest):
            found = self._consumer.list_topics(topic, timeout=30).topics[topic]
            if found.error:
                self.close()
                raise LookupError(f"{topic}: {found.error.str()}")
            starts += [TopicPartition(topic, partition, OFFSET_BEGINNING) for partition in found.partitions]
        self._consumer.assign(starts)

    def poll(self, seconds: float = 1.0) -> int:
        """Takes in what has come, and returns how many events that was."""
        records = self._consumer.consume(1_000, seconds)
        for record in records:
            if record.error():
                raise KafkaException(record.error())
            latest = self.latest[record.topic().removeprefix(self._prefix)]
            value = record.value()
            key, event = record.key().decode(), json.loads(value[5:] if value[0] == 0 else value)  # after a schema's id
            # The one rule: the highest sequence wins. It covers repeats, any order, and a republish.
            if key not in latest or event["sequence"] > latest[key]["sequence"]:
                latest[key] = event
        return len(records)

    def offers(self) -> dict[str, Event]:
        """By `shop/offer_id`, each with its `product_id` and price."""
        return {key: each for key, each in self.latest["decisions"].items() if each["outcome"] != "removed"}

    def products(self) -> dict[str, Event]:
        """The topics are not ordered against each other, so for a moment an offer's product may be missing."""
        return {key: each for key, each in self.latest["products"].items() if each["status"] in ("live", "provisional")}

    def close(self) -> None:
        self._consumer.close()


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    copy = CatalogCopy(*sys.argv[1:])
    try:
        while True:
            if copy.poll():
                print(f"{len(copy.offers()):,} offers in {len(copy.products()):,} products", flush=True)
    except KeyboardInterrupt:
        copy.close()

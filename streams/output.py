"""Reads back what consumers were sent, to tell how far a restored catalog is behind them."""

from collections.abc import Iterator
from contextlib import closing

import confluent_kafka as kafka

from offermatch.schemas.events import Decision, Product
from offermatch.services.catalog.bulk import WholeCatalog
from offermatch.services.domain.errors import OffermatchError, Refused
from offermatch.services.domain.steps import Stopwatch
from offermatch.services.maintenance.republishing import as_event
from offermatch.services.relay import Relay
from offermatch.streams.clients import TIMEOUT_SECONDS
from offermatch.streams.registry.framing import without_prefix
from offermatch.streams.sink import KafkaSink
from offermatch.streams.topics import Cluster

_NEWEST = 32  # offsets of each partition; the very last are the marks of transactions
# An aborted event has its sequence all the same, and an open transaction must not hide the end.
_READER = {"enable.partition.eof": True, "enable.auto.commit": False, "isolation.level": "read_uncommitted"}


def published(cluster: Cluster, newest: int | None = None) -> Iterator[Decision | Product]:
    """Up to the ends that the topics have now."""
    kinds: dict[str, type[Decision] | type[Product]] = {
        cluster.topic("decisions"): Decision,
        cluster.topic("products"): Product,
    }
    own = {"group.id": cluster.group, "auto.offset.reset": "earliest", "fetch.wait.max.ms": 10}  # it never joins
    with cluster.explained(), closing(kafka.Consumer(cluster.client_config() | _READER | own)) as consumer:
        starts, ends = [], {}
        for topic in cluster.topic_ids(kinds):
            for partition in consumer.list_topics(topic, TIMEOUT_SECONDS).topics[topic].partitions:
                first, end = consumer.get_watermark_offsets(kafka.TopicPartition(topic, partition), TIMEOUT_SECONDS)
                # An empty partition too, so that a missing right shows at the first start.
                starts.append(kafka.TopicPartition(topic, partition, max(first, end - (newest or end))))
                ends[topic, partition] = end
        consumer.assign(starts)
        while ends:
            if (record := consumer.poll(3 * TIMEOUT_SECONDS)) is None:
                raise cluster.explain("the output topics cannot be read to their end")
            place, error = (record.topic() or "", record.partition() or 0), record.error()
            if error and error.code() != kafka.KafkaError._PARTITION_EOF:
                raise cluster.explain(error)
            if error or (record.offset() or 0) >= ends.get(place, 0):
                ends.pop(place, None)
            elif event := as_event(without_prefix(record.value()), kinds[place[0]]):
                yield event


def highest_sent(cluster: Cluster) -> int:
    try:
        return max((event.sequence for event in published(cluster, _NEWEST)), default=0)
    except Refused as error:
        # Not `Refused`, for which a worker would wait.
        raise OffermatchError(
            f"The output topics cannot be read, so an empty or restored catalog would go unnoticed. {error.cause}",
            f"Give this user Read on {cluster.topic('decisions')} and {cluster.topic('products')}; "
            "see docs/security.md.",
        ) from None


def send_outbox(cluster: Cluster, catalog: WholeCatalog) -> bool:
    """Unless there are workers, whose relay does. Returns whether it has."""
    if cluster.members():
        return False
    with closing(KafkaSink(cluster)) as sink:
        relay = Relay(catalog, sink, Stopwatch(), sink.fence)
        while relay.advance():
            pass
    return True

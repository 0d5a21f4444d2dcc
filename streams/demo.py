"""The real app on a small made-up feed, through the broker that librdkafka can run in this process.

That broker keeps nothing and drops a long backlog, so it never carries a user's data.
"""

import tempfile
import time
from collections.abc import Callable, Collection
from pathlib import Path

import msgspec
from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition

from offermatch.schemas.events import DeadLetter, Decision
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.feeds.files import Feed
from offermatch.services.runtime.settings import Settings
from offermatch.streams.clients import TIMEOUT_SECONDS
from offermatch.streams.topics import Cluster
from offermatch.streams.worker import run_worker

FEED = Path(__file__).with_name("demo_feed.jsonl")
PATIENCE_SECONDS = 60


class _InProcessCluster(Cluster):
    """It has no admin API. No topic of it is ever made again, and no other worker can join."""

    def topic_ids(self, topics: Collection[str]) -> dict[str, str]:
        return {topic: topic for topic in topics}

    def members(self) -> list[str]:
        return []


def run_demo(settings: Settings, show: Callable[[Decision | DeadLetter], None]) -> None:
    broker = Producer({"test.mock.num.brokers": 1, "log_level": 0})
    [address] = broker.list_topics(timeout=TIMEOUT_SECONDS).brokers.values()
    cluster = _InProcessCluster(f"{address.host}:{address.port}", settings.topic_prefix)
    # This broker makes a topic when asked about it.
    partitions = {
        topic: broker.list_topics(topic, timeout=TIMEOUT_SECONDS).topics[topic].partitions for topic in cluster.topics
    }
    kinds: dict[str, type[Decision | DeadLetter]] = {
        cluster.topic("decisions"): Decision,
        cluster.topic("dead-letters"): DeadLetter,
    }
    reader = Consumer(
        cluster.client_config() | {"group.id": "demo", "fetch.wait.max.ms": 10, "enable.auto.commit": False}
    )
    reader.assign([TopicPartition(topic, number, OFFSET_BEGINNING) for topic in kinds for number in partitions[topic]])

    def send_and_show() -> None:
        """One offer at a time, so that each decision prints below the one that it refers to."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        for _, line in Feed(FEED).lines():
            broker.produce(cluster.topic("offers"), line, partition=0)
            record = reader.poll(max(0, deadline - time.monotonic()))
            if record is None or record.error():
                raise OffermatchError("The demo got no decision in time", "Run `offermatch doctor`.")
            show(msgspec.json.decode(record.value() or b"", type=kinds[record.topic() or ""]))

    try:
        with tempfile.TemporaryDirectory() as folder:
            run_worker(settings, cluster, str(Path(folder, "catalog.db")), send_and_show)
    finally:
        reader.close()

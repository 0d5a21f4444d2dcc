"""A shop's feed onto Kafka."""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass

import orjson
from confluent_kafka import KafkaError, KafkaException, Producer

from offermatch.schemas.events import DeadLetter
from offermatch.services.domain.changes import Refusal
from offermatch.services.domain.offers import Message, split_key
from offermatch.services.feeds.files import explained
from offermatch.services.feeds.validation import validate
from offermatch.streams.sink import PRODUCER
from offermatch.streams.topics import Cluster

DELIVERY_SECONDS = 60
LARGEST_RECORD = 990_000  # brokers take about 1 MB unless told otherwise


@dataclass
class Published:
    sent: int = 0
    bad: int = 0  # of those sent: they will come out as dead letters
    too_large: int = 0  # not sent


def publish(
    cluster: Cluster,
    messages: Iterable[Message],
    shop_topics: bool,
    refused: Callable[[DeadLetter], None],
    progress: Callable[[int], None],
) -> Published:
    """Returns once the broker has all that was sent. Each offer has its key, so its versions stay in order."""
    failures: list[KafkaError] = []
    reports = {"delivery.report.only.error": True, "on_delivery": lambda error, _: failures.append(error)}
    limits = {"delivery.timeout.ms": DELIVERY_SECONDS * 1000, "queue.buffering.max.kbytes": 65_536}
    result, now = Published(), time.time()
    with cluster.explained():
        producer = Producer(cluster.client_config(PRODUCER | limits) | reports)
        try:
            for message in messages:
                checked = validate(message, now)
                own_topic = cluster.shop_topic(message.shop) if shop_topics and message.shop else None
                value = (message.value or b"") if own_topic else _naming_its_shop(message)
                if len(value) > LARGEST_RECORD:
                    result.too_large += 1
                    refused(_too_large(message))
                    continue
                key = None
                if isinstance(checked, Refusal):
                    result.bad += 1
                    refused(explained(message, checked))
                else:
                    key = split_key(checked.key)[1] if own_topic else checked.key
                _produce(producer, own_topic or cluster.topic("offers"), key, value)
                result.sent += 1
                if result.sent % 1_000 == 0:
                    producer.poll(0)
                    progress(result.sent)
                if failures:
                    break
        finally:
            producer.flush()
        if failures:
            raise KafkaException(failures[0])
    return result


def _produce(producer: Producer, topic: str, key: str | None, value: bytes) -> None:
    while True:
        with suppress(BufferError):
            return producer.produce(topic, value, key)
        producer.poll(0.05)


def _naming_its_shop(message: Message) -> bytes:
    value = message.value or b""
    if message.shop:
        with suppress(orjson.JSONDecodeError, orjson.JSONEncodeError):
            if isinstance(fields := orjson.loads(value), dict):
                return orjson.dumps(fields | {"shop": message.shop})
    return value


def _too_large(message: Message) -> DeadLetter:
    detail = f"it was not sent, being larger than {LARGEST_RECORD:,} bytes"
    return DeadLetter(
        origin=message.origin, cause="too_large", detail=detail, preview="", original=None, truncated=True
    )

"""Topic names, their creation, and what every Kafka client shares."""

import logging
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from confluent_kafka import KafkaError, KafkaException, TopicCollection
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic

from offermatch.services.domain.errors import OffermatchError, Unavailable

TIMEOUT_SECONDS = 10
_COMPACTED = {"cleanup.policy": "compact"}
_CONFIGS = {"offers": {}, "verdicts": {}, "decisions": _COMPACTED, "products": _COMPACTED, "dead-letters": {}}
_TOPIC_NAME = re.compile(r"[A-Za-z0-9._-]{1,249}")

log = logging.getLogger("offermatch.worker")


@dataclass(frozen=True)
class Cluster:
    address: str
    prefix: str

    def client_config(self) -> dict[str, Any]:
        # librdkafka logs every failed connection; the errors that matter are raised.
        return {"bootstrap.servers": self.address, "client.id": "offermatch", "log_level": 0}

    def topic(self, name: str) -> str:
        return self.prefix + name

    @property
    def topics(self) -> list[str]:
        return [self.topic(name) for name in _CONFIGS]

    @property
    def offers_pattern(self) -> str:
        return "^" + self.topic("offers").replace(".", r"\.") + r"(\..+)?$"

    def shop_topic(self, shop: str) -> str:
        topic = self.topic(f"offers.{shop}")
        if not _TOPIC_NAME.fullmatch(topic):
            raise OffermatchError(
                f"The shop {shop!r} cannot name a topic", "Use ASCII letters, digits, dots and dashes."
            )
        return topic

    def shop_of(self, topic: str) -> str | None:
        return topic[len(self.topic("offers.")) :] or None

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except KafkaException as error:
            detail = error.args[0].str() if isinstance(error.args[0], KafkaError) else error
            raise Unavailable(f"Kafka at {self.address}", detail, "Check --kafka, and that the broker is up.") from None

    @cached_property
    def _admin(self) -> AdminClient:
        return AdminClient(self.client_config())

    def topic_id(self, topic: str) -> str:
        with self.explained():
            asked = self._admin.describe_topics(TopicCollection([topic]), request_timeout=TIMEOUT_SECONDS)
            return str(asked[topic].result().topic_id)

    def missing(self, topics: Iterable[str]) -> list[str]:
        with self.explained():
            present = self._admin.list_topics(timeout=TIMEOUT_SECONDS).topics
        return [topic for topic in topics if topic not in present]

    def create_missing(self, topics: Iterable[str], partitions: int) -> None:
        wanted = [
            NewTopic(topic, partitions, config=_CONFIGS.get(topic.removeprefix(self.prefix), {}))
            for topic in self.missing(topics)
        ]
        if not wanted:
            return
        for topic, creation in self._admin.create_topics(wanted, request_timeout=TIMEOUT_SECONDS).items():
            with self.explained():
                try:
                    creation.result()
                    log.info("created the topic %s", topic)
                except KafkaException as error:
                    if error.args[0].code() in _REFUSALS:
                        cause = f"The topic {topic} is missing, and Kafka will not create it: {error.args[0].str()}"
                        raise OffermatchError(cause, "Create the topics that docs/messages.md lists.") from None
                    if error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
                        raise


_REFUSALS = (
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.CLUSTER_AUTHORIZATION_FAILED,
    KafkaError.POLICY_VIOLATION,
    KafkaError.TOPIC_EXCEPTION,
    KafkaError.INVALID_PARTITIONS,
    KafkaError.INVALID_REPLICATION_FACTOR,
)

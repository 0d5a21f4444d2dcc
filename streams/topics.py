"""Topic names, their creation, and what the brokers know of them."""

import logging
import re
import warnings
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, Self

from confluent_kafka import KafkaError, KafkaException, TopicCollection
from confluent_kafka.cimpl import NewTopic

from offermatch.services.domain.errors import OffermatchError
from offermatch.services.runtime.settings import Settings
from offermatch.streams.clients import TIMEOUT_SECONDS, Clients
from offermatch.streams.oauth import tokens_of
from offermatch.streams.producers import Producers

Partition = tuple[str, int]

_COMPACTED = {"cleanup.policy": "compact"}
_CONFIGS = {"offers": {}, "verdicts": {}, "decisions": _COMPACTED, "products": _COMPACTED, "dead-letters": {}}
_TOPIC_NAME = re.compile(r"[A-Za-z0-9._-]{1,249}")

log = logging.getLogger("offermatch.worker")


@dataclass(frozen=True)
class Cluster(Clients):
    prefix: str
    producers: Producers = field(default_factory=Producers, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        for topic in self.producers.mappings:
            if topic in self.topics and topic != self.topic("offers"):
                raise OffermatchError(f"The setting topics names {topic}, which holds no offers", "Remove it.")
            if self.producers.ignores(topic):
                raise OffermatchError(f"Both topics and ignored_topics name {topic}", "Remove it from one.")

    @classmethod
    def of(cls, settings: Settings) -> Self:
        if not settings.kafka:
            raise OffermatchError("No Kafka is set", "Give --kafka HOST:PORT, or use `offermatch match` on files.")
        options = {name: value.get_secret_value() for name, value in settings.kafka_options.items()}
        if password := settings.secret("kafka_password"):
            options["sasl.password"] = password
        if "sasl.password" in options and not options.get("security.protocol", "").lower().startswith("sasl"):
            raise OffermatchError(
                "A Kafka password is set, but would not be used",
                'Set security.protocol to "SASL_SSL" in kafka_options.',
            )
        if tokens := tokens_of(settings):
            options = {"security.protocol": "SASL_SSL", "sasl.mechanism": "OAUTHBEARER"} | options
            mechanism = options.get("sasl.mechanisms", options["sasl.mechanism"])
            if mechanism != "OAUTHBEARER" or not options["security.protocol"].lower().startswith("sasl"):
                remedy = "Remove security.protocol and sasl.mechanism from kafka_options."
                raise OffermatchError("A Kafka token is set, but would not be used", remedy)
        return cls(
            settings.kafka, settings.topic_prefix, options=options, tokens=tokens, producers=Producers.of(settings)
        )

    @property
    def group(self) -> str:
        return self.topic("worker")

    def topic(self, name: str) -> str:
        return self.prefix + name

    @property
    def topics(self) -> list[str]:
        return [self.topic(name) for name in _CONFIGS]

    @property
    def subscription(self) -> list[str]:
        """Patterns, so that a topic that is missing for a while is no error."""
        prefix = "^" + self.prefix.replace(".", r"\.")
        mapped = ["^" + topic.replace(".", r"\.") + "$" for topic in self.producers.mappings]
        return [prefix + r"offers(\..+)?$", prefix + "verdicts$", *mapped]

    def is_input(self, topic: str) -> bool:
        return any(re.match(pattern, topic) for pattern in self.subscription) and not self.producers.ignores(topic)

    def shop_topic(self, shop: str) -> str:
        topic = self.topic(f"offers.{shop}")
        if not _TOPIC_NAME.fullmatch(topic):
            raise OffermatchError(
                f"The shop {shop!r} cannot name a topic", "Use ASCII letters, digits, dots and dashes."
            )
        return topic

    def shop_of(self, topic: str) -> str | None:
        start = self.topic("offers.")
        return self.producers.shops.get(topic) or (topic.removeprefix(start) if topic.startswith(start) else None)

    def topic_ids(self, topics: Collection[str]) -> dict[str, str]:
        """Of those that exist. A topic that is made again has another id."""
        return {topic: str(each.topic_id) for topic, each in self._described(topics).items()}

    def allowed_operations(self, topics: Collection[str]) -> dict[str, set[str]]:
        """On those that exist, where the broker tells. As "Read" and "Write"."""
        found = {topic: each.authorized_operations for topic, each in self._described(topics, True).items()}
        return {topic: {each.name.title() for each in allowed} for topic, allowed in found.items() if allowed}

    def _described(self, topics: Collection[str], rights: bool = False) -> dict[str, Any]:
        if not topics:
            return {}
        found = {}
        with self._asking() as admin:
            names = TopicCollection(list(topics))
            asked = admin.describe_topics(names, include_authorized_operations=rights, request_timeout=TIMEOUT_SECONDS)
            for topic, request in asked.items():
                try:
                    found[topic] = self._answer(admin, request)
                except KafkaException as error:
                    if error.args[0].code() != KafkaError.UNKNOWN_TOPIC_OR_PART:
                        raise
        return found

    def cluster_id(self) -> str:
        with self._asking() as admin:
            return str(self._answer(admin, admin.describe_cluster(request_timeout=TIMEOUT_SECONDS)).cluster_id)

    def members(self) -> list[str]:
        """The client ids in the workers' group."""
        # describe_consumer_groups, like every admin call to a coordinator, can abort the process if that broker dies.
        with self._asking() as admin, warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            groups = admin.list_groups(self.group, timeout=TIMEOUT_SECONDS)
            for group in groups:
                if group.error:
                    raise KafkaException(group.error)
            return [str(member.client_id) for group in groups for member in group.members]

    def missing(self, topics: Collection[str]) -> list[str]:
        present = self.topic_ids(topics)
        return [topic for topic in topics if topic not in present]

    def create_missing(self, topics: Collection[str], partitions: int) -> None:
        wanted = [
            NewTopic(topic, partitions, config=_CONFIGS.get(topic.removeprefix(self.prefix), {}))
            for topic in self.missing(topics)
        ]
        if not wanted:
            return
        with self._asking() as admin:
            for topic, creation in admin.create_topics(wanted, request_timeout=TIMEOUT_SECONDS).items():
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

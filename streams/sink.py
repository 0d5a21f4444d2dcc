"""Events to Kafka, a transaction at a time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import get_args

from confluent_kafka import KafkaException, Producer

from offermatch.services.domain.changes import Outgoing, Topic
from offermatch.services.domain.errors import Unavailable
from offermatch.streams.clients import TIMEOUT_SECONDS
from offermatch.streams.registry.framing import prefix
from offermatch.streams.topics import Cluster

COMMIT_SECONDS = 30
# The Java client's partitioner, so that a key lands in one partition whoever writes it.
PRODUCER = {"partitioner": "murmur2_random", "compression.type": "lz4", "enable.idempotence": True}
_RELAY = {"queue.buffering.max.kbytes": 2**31 - 1, "retry.backoff.ms": 10}


class KafkaSink:
    """Its transactional id fences an older relay: with two, compaction could keep an older value."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._producer: Producer | None = None
        self._has_failed = False
        self._prefixes: dict[Topic, bytes] | None = None

    def fence(self) -> None:
        """Makes this sink the one that may send, until it fails or closes. Read what to send only afterwards."""
        if self._prefixes is None:
            self._prefixes = self._register_schemas()
        if self._producer is None:
            if self._has_failed:
                self._require_topics()
            own = {"transactional.id": self._cluster.topic("relay")}
            with self._closing_on_failure():
                self._producer = Producer(self._cluster.client_config(PRODUCER | _RELAY) | own)
                self._producer.init_transactions(TIMEOUT_SECONDS)
        self._producer.poll(0)  # or its reports would pile up through an outage

    def send(self, events: Sequence[Outgoing]) -> None:
        if self._producer is None or self._prefixes is None:
            raise Unavailable(
                "The relay", "it may have been fenced", "The unsent events are sent again; you need do nothing."
            )
        with self._closing_on_failure():
            self._producer.begin_transaction()
            for event in events:
                value = self._prefixes.get(event.topic, b"") + event.value
                self._producer.produce(self._cluster.topic(event.topic), value, event.key)
            self._producer.commit_transaction(COMMIT_SECONDS)

    def _register_schemas(self) -> dict[Topic, bytes]:
        """Returns what goes before each topic's events."""
        registry, wanted = self._cluster.producers.registry, self._cluster.producers.output_schemas
        if not registry or wanted == "off":
            return {}
        prefixes = {kind: prefix(registry.register(self._cluster.topic(kind), kind)) for kind in get_args(Topic)}
        return prefixes if wanted == "framed" else {}

    def _require_topics(self) -> None:
        """The client would only time out, and name no topic."""
        if missing := self._cluster.missing(list(map(self._cluster.topic, get_args(Topic)))):
            cause = f"the topic {missing[0]} is missing"
            raise Unavailable(f"Kafka at {self._cluster.address}", cause, "Run `offermatch catalog republish`.")
        self._has_failed = False

    @contextmanager
    def _closing_on_failure(self) -> Iterator[None]:
        try:
            yield
        except KafkaException as error:
            self._has_failed = True
            self.close()  # the next producer ends this one's transaction as it starts
            raise self._cluster.explain(error.args[0]) from None

    def close(self) -> None:
        if self._producer is not None:
            self._producer.purge(blocking=False)
            self._producer = None

"""Events to Kafka, a transaction at a time."""

from collections.abc import Sequence

from confluent_kafka import KafkaError, KafkaException, Producer

from offermatch.services.domain.changes import Outgoing
from offermatch.services.domain.errors import OffermatchError
from offermatch.streams.topics import TIMEOUT_SECONDS, Cluster

COMMIT_SECONDS = 30
# The Java client's partitioner, so that a key lands in one partition whoever writes it.
PRODUCER = {"partitioner": "murmur2_random", "compression.type": "lz4", "enable.idempotence": True}


class KafkaSink:
    """Its transactional id fences an older relay: with two, compaction could keep an older value."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._producer: Producer | None = None

    def send(self, events: Sequence[Outgoing]) -> None:
        with self._cluster.explained():
            try:
                self._transact(events)
            except KafkaException as error:
                self.close()  # the next producer ends this one's transaction as it starts
                if error.args[0].code() == KafkaError._FENCED:
                    cause = f"Another worker has taken over writing to the {self._cluster.prefix}* topics"
                    raise OffermatchError(cause, "Run one worker for each --topic-prefix.") from None
                raise

    def _transact(self, events: Sequence[Outgoing]) -> None:
        if self._producer is None:
            own = {"transactional.id": self._cluster.topic("relay"), "queue.buffering.max.kbytes": 2**31 - 1}
            self._producer = Producer(self._cluster.client_config() | PRODUCER | own | {"retry.backoff.ms": 10})
            self._producer.init_transactions(TIMEOUT_SECONDS)
        self._producer.begin_transaction()
        for event in events:
            self._producer.produce(self._cluster.topic(event.topic), event.value, event.key)
        self._producer.commit_transaction(COMMIT_SECONDS)

    def close(self) -> None:
        if self._producer is not None:
            self._producer.purge()
            self._producer = None

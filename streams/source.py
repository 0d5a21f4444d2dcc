"""Messages from Kafka. The catalog, not the consumer group, knows where to carry on.

Each partition is read in one unbroken run that starts at the catalog's position, and the app settles every batch
that it is given, in order. So whatever comes before a message is committed or ahead of it in line, even on a worker
that has since lost the partition. Where a run might break, what was fetched is dropped and a new run starts.
"""

import threading
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress

import confluent_kafka as kafka

from offermatch.schemas.events import Origin
from offermatch.services.catalog.restoring import move_past
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import Message
from offermatch.services.domain.ports import Catalog
from offermatch.streams.member import Member, Partition
from offermatch.streams.output import highest_sent
from offermatch.streams.topics import Cluster, log

BATCH_BYTES = 8 * 1024 * 1024
PAUSE_AFTER = 3.0  # seconds without a read
CONFIRM_EVERY = 3.0  # seconds, while no message comes


class KafkaSource:
    def __init__(self, cluster: Cluster, catalog: Catalog, badge: str = "") -> None:
        """Every member of the group must wear the same `badge`, at the end of its client id."""
        self._cluster, self._catalog, self._badge = cluster, catalog, badge
        self.admitted = False  # it has joined the group, and found no stranger there
        self._topic_ids: dict[str, str | None] = {}  # as this member first saw each; None if it was missing
        self._ready: deque[Message] = deque()
        self._last_read = self._last_confirmed = time.monotonic()
        self._reading, self._replacing, self._closed = threading.Lock(), threading.Lock(), threading.Event()
        with cluster.explained():
            self._member = Member(cluster, badge)
        threading.Thread(target=self._stay_in_the_group, daemon=True).start()

    def _stay_in_the_group(self) -> None:
        """While the app waits for a server and reads nothing, somebody must still poll."""
        while not self._closed.wait(0.5):
            with self._reading, suppress(kafka.KafkaException):
                if time.monotonic() - self._last_read > PAUSE_AFTER and not self._closed.is_set():
                    self._member.idle()

    def read(self, size: int, wait: float) -> list[Message] | None:
        with self._reading, self._cluster.explained():
            try:
                if not self._ready:
                    self._fetch(size, wait)
                    self._confirm()
            finally:
                self._last_read = time.monotonic()
            batch: list[Message] = []
            room = BATCH_BYTES
            while self._ready and len(batch) < size and room > 0:
                batch.append(self._ready.popleft())
                room -= len(batch[-1].value or b"")
            return batch

    def _fetch(self, size: int, wait: float) -> None:
        member = self._member
        if member.assigned is not None and member.offsets is None and self._topics_are_the_same():
            member.offsets = self._stored_positions(member.assigned)
        if self._member.fetched:  # and not confirmed, since Kafka is down
            self._member.idle()
        else:
            self._member.fetch(size, wait)

    def _stored_positions(self, partitions: list[Partition]) -> dict[Partition, int]:
        if not self.admitted:
            self._refuse_strangers()
            # Before the relay starts, so that no new event is sent with a sequence that consumers have passed.
            if (highest := highest_sent(self._cluster)) and not self._catalog.head().sequence:
                raise OffermatchError(
                    "The catalog is empty, but the topics hold another's products, whose ids would all change",
                    "Check --catalog and --topic-prefix, or restore a backup. "
                    "To start anew, run `offermatch catalog republish --force` first.",
                )
            if move_past(self._catalog, highest):
                log.warning(
                    "the catalog is behind its consumers, as after a restore: run `offermatch catalog republish`"
                )
            self.admitted = True
        names = {place: self._source(*place) for place in partitions if self._topic_ids[place[0]]}
        stored = self._catalog.positions(names.values())
        return {
            place: stored[name].offset if name in stored else kafka.OFFSET_BEGINNING for place, name in names.items()
        }

    def _refuse_strangers(self) -> None:
        """Only after joining: by then a killed worker is out of the group, and one that started with us is in."""
        if any(not member.endswith(self._badge) for member in self._cluster.members()):
            raise OffermatchError(
                f"The group {self._cluster.group} has a member that does not share this worker's catalog",
                "Give all workers one PostgreSQL catalog and one Milvus, or give this one another --topic-prefix.",
            )

    def _confirm(self) -> None:
        """A record does not say which topic of that name it is from, and the client reads on into a new one."""
        if not self._member.fetched and time.monotonic() - self._last_confirmed > CONFIRM_EVERY:
            self._catalog.head()  # an idle worker must meet the fence too, and leave its partitions
        if self._member.fetched or time.monotonic() - self._last_confirmed > CONFIRM_EVERY:
            if self._topics_are_the_same():
                self._ready.extend(map(self._message, self._member.fetched))
            self._member.fetched, self._last_confirmed = [], time.monotonic()

    def _topics_are_the_same(self) -> bool:
        # It asks even with nothing assigned, since the client itself is silent while the brokers are down.
        topics = {self._cluster.topic("offers"), *(topic for topic, _ in self._member.assigned or ())}
        now = self._cluster.topic_ids(topics)
        if all(self._topic_ids.setdefault(topic, now.get(topic)) == now.get(topic) for topic in topics):
            return True
        log.info("a topic was deleted or made again")
        # A client that knew the old topic can take the new one's leader for outdated, and never fetch from it.
        with self._replacing:
            old, self._member, self._topic_ids = self._member, Member(self._cluster, self._badge), {}
        old.leave()
        return False

    def _source(self, topic: str, partition: int) -> str:
        """By topic id, since a topic that is made again counts its offsets from zero."""
        return f"kafka:{self._topic_ids[topic]}:{partition}"

    def _message(self, record: kafka.Message) -> Message:
        topic, partition, offset = record.topic() or "", record.partition() or 0, record.offset() or 0
        origin, source = Origin(topic, partition, offset), self._source(topic, partition)
        shop, verdict = self._cluster.shop_of(topic), topic == self._cluster.topic("verdicts")
        sent_at = max(record.timestamp()[1], 0) / 1000
        return Message(record.value(), origin, source, offset, record.key(), shop, verdict=verdict, sent_at=sent_at)

    def assigned(self) -> list[Partition]:
        return self._member.assigned or []

    def acknowledge(self, messages: Sequence[Message]) -> None:
        ends = {(each.origin.topic or "", each.origin.partition or 0): each.offset + 1 for each in messages}
        with self._replacing:
            self._member.commit(ends)

    def close(self) -> None:
        self._closed.set()
        with self._reading:
            self._member.leave()

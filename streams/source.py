"""Messages from Kafka. The catalog, not the consumer group, knows where to carry on.

Each partition is read in one unbroken run that starts at the catalog's position, and the app settles every batch
that it is given, in order. So whatever comes before a message is committed or ahead of it in line, even on a worker
that has since lost the partition. Where a run might break, what was fetched is dropped and a new run starts.
"""

import threading
import time
from collections import Counter, deque
from collections.abc import Sequence
from contextlib import closing, suppress

import confluent_kafka as kafka

from offermatch.services.domain.batches import BATCH_BYTES, message_bytes
from offermatch.services.domain.offers import Message
from offermatch.services.domain.ports import Catalog
from offermatch.streams.admission import admit
from offermatch.streams.cursor import Cursor
from offermatch.streams.gaps import LogCheck
from offermatch.streams.logs import Logs
from offermatch.streams.member import Member
from offermatch.streams.positions import move, stored_positions
from offermatch.streams.records import NO_TOPIC_ID, as_message, partition_of, source_name
from offermatch.streams.topics import Cluster, Partition, log

PAUSE_AFTER = 3.0  # seconds without a read
CONFIRM_EVERY = 3.0  # seconds, while no message comes
NOTE_EVERY = 3.0  # seconds


class KafkaSource:
    def __init__(self, cluster: Cluster, catalog: Catalog, badge: str = "") -> None:
        """Every member of the group must wear the same `badge`, at the end of its client id."""
        self._cluster, self._catalog, self._badge = cluster, catalog, badge
        self.admitted = False  # it has joined the group, and found no stranger there
        self._topic_ids: dict[str, str | None] = {}  # as this member first saw each; None if it was missing
        self._ready: deque[Message] = deque()
        self._unsettled = Counter[str | None]()  # messages read and not yet acknowledged, by source
        self._broken: set[Partition] = set()  # their logs do not lead up to where the runs stood
        self._last_read = self._last_confirmed = self._last_noted = time.monotonic()
        self._reading, self._acknowledging, self._closed = threading.Lock(), threading.Lock(), threading.Event()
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
                    self._note_ends()
                    self._fetch(size, wait)
                    self._confirm()
            finally:
                self._last_read = time.monotonic()
            batch: list[Message] = []
            room = BATCH_BYTES
            while self._ready and len(batch) < size and room > 0:
                batch.append(self._ready.popleft())
                room -= message_bytes(batch[-1])
            with self._acknowledging:
                self._unsettled.update(each.source for each in batch)
            return batch

    def _fetch(self, size: int, wait: float) -> None:
        member = self._member
        # Moving a position past messages that are still in line would make repeats of them.
        may_start = member.cursors is None and not (self._broken and self._unsettled)
        if member.assigned is not None and may_start and self._topics_are_the_same():
            member.cursors = self._start_runs(member.assigned)
        if self._member.fetched:  # and not confirmed, since Kafka is down
            self._member.idle()
        else:
            self._member.fetch(size, wait)

    def _start_runs(self, partitions: list[Partition]) -> dict[Partition, Cursor]:
        if not self.admitted:
            admit(self._cluster, self._catalog, self._badge)
            self.admitted = True
        names = {each: source_name(each, topic_id) for each in partitions if (topic_id := self._topic_ids[each[0]])}
        if broken := {names[each]: each for each in self._broken if each in names}:
            with closing(Logs(self._cluster)) as logs:
                before = stored_positions(self._catalog, list(broken)).items()
                move(self._catalog, {name: (old, *self._check(logs, broken[name])(old)) for name, old in before})
        self._broken.clear()
        stored = stored_positions(self._catalog, list(names.values()))
        return {each: Cursor(name, stored[name]) for each, name in names.items()}

    def _check(self, logs: Logs, partition: Partition) -> LogCheck:
        return LogCheck(self._cluster, logs, partition, self._topic_ids[partition[0]] != NO_TOPIC_ID)

    def _confirm(self) -> None:
        """A record does not say which topic of that name it is from, and the client reads on into a new one."""
        if not self._member.fetched and time.monotonic() - self._last_confirmed > CONFIRM_EVERY:
            self._catalog.head()  # an idle worker must meet the fence too, and leave its partitions
        if self._member.fetched or time.monotonic() - self._last_confirmed > CONFIRM_EVERY:
            if self._topics_are_the_same():
                self._take_fetched()
            self._last_confirmed = time.monotonic()

    def _take_fetched(self) -> None:
        """After an error, the rest stays fetched."""
        fetched, cursors = self._member.fetched, self._member.cursors or {}
        with closing(Logs(self._cluster)) as logs:
            while fetched:
                partition = partition_of(fetched[0])
                if partition not in self._broken and not self._take(fetched[0], cursors[partition], logs):
                    self._broken.add(partition)
                fetched.popleft()
        if self._broken:
            self._member.end_runs()

    def _take(self, record: kafka.Message, cursor: Cursor, logs: Logs) -> bool:
        """Returns whether the run can go on."""
        if error := record.error():
            cursor.end = record.offset() or 0
            return error.code() == kafka.KafkaError._PARTITION_EOF
        message = as_message(record, cursor.source, self._cluster)
        if not cursor.expects(message):
            position = cursor.position
            if self._check(logs, partition_of(record))(position)[0] != position:
                return False
        message.unframed = self._cluster.producers.unframe(record)  # first, since it may have to be tried again
        if cursor.take(message):
            self._ready.append(message)
        return True

    def _note_ends(self) -> None:
        """Aborted messages and the markers of transactions take offsets too. They are neither lag nor a loss."""
        if time.monotonic() - self._last_noted < NOTE_EVERY:
            return
        self._last_noted = time.monotonic()
        at_rest = {at: each for at, each in (self._member.cursors or {}).items() if each.source not in self._unsettled}
        if ahead := {each.source: each for each in at_rest.values() if each.end > max(each.offset, each.noted)}:
            stored = stored_positions(self._catalog, list(ahead)).items()
            due = {name: old for name, old in stored if old.offset == ahead[name].offset}
            move(self._catalog, {name: (old, old._replace(passed=ahead[name].end), None) for name, old in due.items()})
            for each in ahead.values():
                each.noted = each.end
        self._member.commit({at: max(each.offset, each.noted) for at, each in at_rest.items()})

    def _topics_are_the_same(self) -> bool:
        # It asks even with nothing assigned, since the client itself is silent while the brokers are down.
        topics = {self._cluster.topic("offers"), *(topic for topic, _ in self._member.assigned or ())}
        now = self._cluster.topic_ids(topics)
        if all(self._topic_ids.setdefault(topic, now.get(topic)) == now.get(topic) for topic in topics):
            return True
        log.info("an input topic was deleted or made again; the worker subscribes again")
        # A client that knew the old topic can take the new one's leader for outdated, and never fetch from it.
        with self._acknowledging:
            old, self._member, self._topic_ids = self._member, Member(self._cluster, self._badge), {}
        old.leave()
        return False

    def trouble(self) -> str | None:
        return self._member.trouble()

    def assigned(self) -> list[Partition]:
        return self._member.assigned or []

    def acknowledge(self, messages: Sequence[Message]) -> None:
        ends = {(each.origin.topic or "", each.origin.partition or 0): each.offset + 1 for each in messages}
        with self._acknowledging:
            self._member.commit(ends)
            self._unsettled -= Counter(each.source for each in messages)

    def close(self) -> None:
        self._closed.set()
        with self._reading:
            self._member.leave()

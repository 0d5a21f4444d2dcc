"""A source and a catalog, driven as the app drives them, with no matcher in between."""

from contextlib import suppress

from kafka_support import produce
from support import eventually

from offermatch.services.catalog.databases import connect
from offermatch.services.catalog.gaps import positions_and_gaps
from offermatch.services.domain.changes import Changes, Refusal
from offermatch.services.domain.errors import Unavailable
from offermatch.services.ingest.change_detection import detect_changes
from offermatch.streams.source import KafkaSource
from offermatch.streams.topics import Cluster


class WithoutTopicIds(Cluster):
    """As the client reports a broker before Kafka 2.8."""

    def topic_ids(self, topics):
        return dict.fromkeys(super().topic_ids(topics), "AAAAAAAAAAAAAAAAAAAAAA")


def values(word, count):
    return [f"{word} {number}".encode() for number in range(count)]


def send(cluster, word, count, topic="offers"):
    produce(cluster, topic, [(None, value) for value in values(word, count)])


class Reader:
    def __init__(self, cluster, catalog, location="catalog.db"):
        self.cluster, self.catalog, self._location = cluster, catalog, location
        self.source, self.decided = None, []

    def start(self):
        self.source = KafkaSource(self.cluster, self.catalog)
        return self

    def close(self):
        if self.source:
            self.source.close()
        self.source = None

    def settle(self, batch):
        revision, positions = self.catalog.head().revision, self.catalog.positions({each.source for each in batch})
        work = detect_changes([(each, Refusal(each.value, None)) for each in batch], revision, positions, {})
        self.catalog.commit(Changes(positions=work.positions), revision)
        self.decided += [each.key for each in work.refusals]
        self.source.acknowledge(batch)

    def until(self, condition):
        def step():
            with suppress(Unavailable):
                if batch := self.source.read(512, 0.02):
                    self.settle(batch)
            return condition()

        eventually(step, 60)

    def up_to(self, value):
        """What was decided since the last call."""
        self.until(lambda: value in self.decided)
        decided, self.decided = self.decided, []
        return decided

    def gaps(self):
        return [(each.cause, each.first_offset, each.end_offset) for each in self._stored()[1]]

    def _stored(self):
        database = connect(self._location)
        try:
            return positions_and_gaps(database)
        finally:
            database.close()

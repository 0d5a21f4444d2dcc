"""What `doctor` and a worker say of a Kafka that nobody has used yet."""

from unittest import mock

import confluent_kafka as kafka
import pytest

from offermatch.services.domain.errors import OffermatchError
from offermatch.services.runtime.settings import Settings
from offermatch.streams.logs import Logs
from offermatch.streams.mapped_topics import check_mapped_topics, missing_mapped_topics
from offermatch.streams.topics import Cluster

CLUSTER = Cluster.of(Settings(kafka="unused:1", topics={"volt.products": {}, "offermatch.offers": {}}))


def group_offsets(monkeypatch, code, timeout):
    """The broker gives that error once."""
    answers = [kafka.KafkaException(kafka.KafkaError(code)), [kafka.TopicPartition("offers", 0, 7)]]
    monkeypatch.setattr(Logs, "_open", lambda *_: mock.Mock(**{"committed.side_effect": answers}))
    return Logs(CLUSTER, timeout).group_offsets([("offers", 0)])


def test_only_a_missing_coordinator_is_waited_for_and_only_until_the_timeout(monkeypatch):
    assert group_offsets(monkeypatch, kafka.KafkaError.NOT_COORDINATOR, 10) == {("offers", 0): 7}
    with pytest.raises(kafka.KafkaException):
        group_offsets(monkeypatch, kafka.KafkaError.NOT_COORDINATOR, 0)
    with pytest.raises(kafka.KafkaException):
        group_offsets(monkeypatch, kafka.KafkaError.GROUP_AUTHORIZATION_FAILED, 10)


def test_a_missing_topic_is_named_and_the_broker_is_not_blamed(monkeypatch):
    monkeypatch.setattr(Cluster, "topic_ids", lambda *_: {})
    assert missing_mapped_topics(CLUSTER) == ["volt.products"]
    with pytest.raises(OffermatchError, match=r"volt\.products does not exist\. Create it"):
        check_mapped_topics(CLUSTER)
    assert "Check that the topic exists" in str(
        CLUSTER.explain(kafka.KafkaError(kafka.KafkaError.UNKNOWN_TOPIC_OR_PART))
    )

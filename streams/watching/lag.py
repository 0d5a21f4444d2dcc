"""How far the workers' group is behind. It asks Kafka alone, so it is known while the other servers are down."""

from collections.abc import Collection

from confluent_kafka import OFFSET_BEGINNING, OFFSET_END, Consumer, TopicPartition

from offermatch.streams.member import Partition
from offermatch.streams.topics import Cluster

TIMEOUT_SECONDS = 2


def open_onlooker(cluster: Cluster) -> Consumer:
    """It never joins the group. The admin client's calls for offsets can abort the process while a broker is down."""
    return Consumer(cluster.client_config() | {"group.id": cluster.group, "enable.auto.commit": False})


def lag(onlooker: Consumer, partitions: Collection[Partition]) -> int:
    """Raises KafkaException."""
    if not partitions:
        return 0
    onlooker.poll(0)  # or its reports would pile up through an outage
    starts, ends = (
        _offsets(onlooker.offsets_for_times([TopicPartition(*each, end) for each in partitions], TIMEOUT_SECONDS))
        for end in (OFFSET_BEGINNING, OFFSET_END)
    )
    read = _offsets(onlooker.committed([TopicPartition(*each) for each in partitions], TIMEOUT_SECONDS))
    return sum(max(0, ends[each] - max(starts[each], read[each], 0)) for each in partitions)


def _offsets(answers: list[TopicPartition]) -> dict[Partition, int]:
    """Below zero where there is none."""
    return {(each.topic, each.partition): each.offset for each in answers}

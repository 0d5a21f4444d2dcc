"""Whether Kafka gives this user a worker's rights, as far as it tells without being used."""

from contextlib import closing
from typing import get_args

from offermatch.services.domain.changes import Topic
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.wording import counted
from offermatch.streams.logs import Logs
from offermatch.streams.topics import Cluster


def check_rights(cluster: Cluster) -> str:
    """Not on the transactional id: to try it would fence the relay."""
    with cluster.explained(), closing(Logs(cluster)) as logs:
        partitions = logs.input_partitions()
        logs.group_offsets(partitions[:1] or [(cluster.topic("offers"), 0)])
    read = sorted({topic for topic, _ in partitions} | {cluster.topic("decisions"), cluster.topic("products")})
    needed = [("Read", topic) for topic in read] + [("Write", cluster.topic(name)) for name in get_args(Topic)]
    allowed = cluster.allowed_operations({topic for _, topic in needed})
    if lacking := [
        f"{right} on {topic}" for right, topic in needed if topic in allowed and right not in allowed[topic]
    ]:
        raise OffermatchError(f"This user lacks {', '.join(lacking)}", "Grant the rights that docs/security.md lists.")
    granted = counted(len(allowed), "topic")
    return f"Kafka grants a worker's rights on {granted}; those on the transactional id are not tried"

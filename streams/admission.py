"""What a worker must find true once it has joined the group, before it reads or sends anything."""

from offermatch.services.catalog.restoring import move_past
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.ports import Catalog
from offermatch.streams.output import highest_sent
from offermatch.streams.topics import Cluster, log


def admit(cluster: Cluster, catalog: Catalog, badge: str) -> None:
    # Only after joining: by then a killed worker is out of the group, and one that started with us is in.
    if any(not member.endswith(badge) for member in cluster.members()):
        raise OffermatchError(
            f"The group {cluster.group} has a member that does not share this worker's catalog",
            "Give all workers one PostgreSQL catalog and one Milvus, or give this one another --topic-prefix.",
        )
    # Before the relay starts, so that no new event is sent with a sequence that consumers have passed.
    if (highest := highest_sent(cluster)) and not catalog.head().sequence:
        raise OffermatchError(
            "The catalog is empty, but the topics hold another catalog's products, whose ids would all change",
            "Check --catalog and --topic-prefix, or restore a backup. "
            "To start anew, run `offermatch catalog republish --force` first.",
        )
    if move_past(catalog, highest):
        log.warning("the catalog is behind its consumers, as after a restore: run `offermatch catalog republish`")

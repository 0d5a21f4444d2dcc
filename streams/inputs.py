"""What `doctor` says of the input topics: what they have lost, and what an open transaction holds back."""

import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from datetime import UTC, datetime

from offermatch.services.catalog.databases import connect
from offermatch.services.catalog.gaps import positions_and_gaps
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.positions import Gap, Position
from offermatch.services.operations.checks import is_absent
from offermatch.streams.gaps import expired
from offermatch.streams.logs import Logs
from offermatch.streams.positions import START
from offermatch.streams.records import source_name
from offermatch.streams.topics import Cluster, Partition

FAILS_FOR_SECONDS = 24 * 3600


def check_inputs(cluster: Cluster, location: str) -> str:
    # Kafka first: workers go on meanwhile, and that only moves the positions further from the starts.
    with cluster.explained(), closing(Logs(cluster)) as logs:
        partitions = logs.input_partitions()
        starts, ends, stable = logs.starts(partitions), logs.ends(partitions), logs.stable_ends(partitions)
    with closing(connect(location)) as database:
        positions, gaps = ({}, []) if is_absent(location) else positions_and_gaps(database)
    gaps = [*_unnoticed(cluster, starts, positions), *gaps]
    if recent := [each for each in gaps if each.noticed_at > time.time() - FAILS_FOR_SECONDS]:
        raise OffermatchError(
            f"Input was lost: {_described(recent)}",
            "Ask the shops for full feeds; see docs/runbook.md. This check fails for a day after a worker notices.",
        )
    found = f"nothing lost in the last day; before that, {_described(gaps)}" if gaps else "nothing lost"
    if waiting := [each for each in partitions if stable[each] < ends[each]]:
        (topic, number), count = waiting[0], sum(ends[each] - stable[each] for each in waiting)
        others = f", and on {len(waiting) - 1} more" * (len(waiting) > 1)
        found += f"; {count:,} messages wait for an open transaction on partition {number} of {topic}{others}"
    return found


def _unnoticed(cluster: Cluster, starts: Mapping[Partition, int], positions: Mapping[str, Position]) -> list[Gap]:
    """What has expired while no worker ran. A catalog that has never read from Kafka has missed nothing yet."""
    if not any(source.startswith("kafka:") for source in positions):
        return []
    ids = cluster.topic_ids({topic for topic, _ in starts})
    stored = {each: positions.get(source_name(each, ids[each[0]]), START) for each in starts if each[0] in ids}
    return [gap for each, position in stored.items() if (gap := expired(each, position, starts[each]))]


def _described(gaps: Sequence[Gap]) -> str:
    noticed = datetime.fromtimestamp(gaps[0].noticed_at, UTC).strftime("%Y-%m-%dT%H:%MZ")
    others = f"; and {sum(each.size for each in gaps[1:]):,} messages in {len(gaps) - 1:,} more gaps" * (len(gaps) > 1)
    return f"{gaps[0]}, noticed at {noticed}{others}"

"""What `doctor` says of the topics that the settings describe: whether their newest messages are read as offers."""

import time
from contextlib import closing

from offermatch.services.domain.changes import Refusal
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import Message, Offer, Update
from offermatch.services.feeds.field_mapping import ATTRIBUTE
from offermatch.services.feeds.validation import validate
from offermatch.streams.logs import Logs
from offermatch.streams.records import as_message
from offermatch.streams.topics import Cluster

NEWEST = 10  # offsets of one partition
_REMEDY = "Check its table below `topics` in the settings; see docs/producers.md."
CREATE_IT = "Create it, or correct its name below `topics` in the settings; see docs/producers.md."


def missing_mapped_topics(cluster: Cluster) -> list[str]:
    """Less offermatch's own, which a worker creates."""
    return [each for each in cluster.missing(cluster.producers.mappings) if each not in cluster.topics]


def check_mapped_topics(cluster: Cluster) -> str:
    topics = list(cluster.producers.mappings)
    if missing := missing_mapped_topics(cluster):
        raise OffermatchError(f"The topic {missing[0]} does not exist", CREATE_IT)
    with cluster.explained(), closing(Logs(cluster)) as logs:
        return "; ".join(f"{topic}: {_found(cluster, topic, _newest(cluster, logs, topic))}" for topic in topics)


def _newest(cluster: Cluster, logs: Logs, topic: str) -> list[Message]:
    partitions = [each for each in logs.input_partitions() if each[0] == topic]
    starts, ends = logs.starts(partitions), logs.ends(partitions)
    if not partitions:
        return []
    fullest = max(partitions, key=lambda each: ends[each] - starts[each])
    offset, messages = max(starts[fullest], ends[fullest] - NEWEST), []
    while offset < ends[fullest] and (record := logs.record_from(fullest, offset)) is not None:
        messages.append(message := as_message(record, None, cluster))
        message.unframed, offset = cluster.producers.unframe(record), message.offset + 1
    return messages


def _found(cluster: Cluster, topic: str, messages: list[Message]) -> str:
    checked = [validate(each, time.time()) for each in messages]
    updates, refusals = [e for e in checked if isinstance(e, Update)], [e for e in checked if isinstance(e, Refusal)]
    if refusals and not updates:
        raise OffermatchError(f"The newest messages of {topic} are dead letters: {refusals[-1].letter.detail}", _REMEDY)
    found = f"{len(updates)} of the newest {len(checked)} messages are valid"
    # A misspelt column is no error in any one message.
    offers, mapped = [each.offer for each in updates if each.offer], cluster.producers.mappings[topic].columns
    empty = [name for name, column in mapped.items() if column and offers and all(_lacks(e, name) for e in offers)]
    return found + (f", but none has {', '.join(empty)}" if empty else "")


def _lacks(offer: Offer, field: str) -> bool:
    if field.startswith(ATTRIBUTE):
        return field.removeprefix(ATTRIBUTE) not in offer.attributes
    return not getattr(offer, field, True)

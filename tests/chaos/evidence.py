"""What the checker looks at. Neither this file nor the checker's others import anything of offermatch."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple
from urllib.parse import unquote

import msgspec
import psycopg
import sqlalchemy


class Record(NamedTuple):
    topic: str  # without the prefix
    source: str  # the partition, as the catalog names it
    partition: int
    offset: int
    key: bytes | None
    value: bytes | None


def split(key):
    shop, _, offer_id = key.partition("/")
    return unquote(shop), offer_id


def named(fields):
    return fields["shop"], str(fields["offer_id"])


@dataclass
class CatalogState:
    sequence: int
    unsent: int
    positions: dict
    offers: dict  # live ones, by (shop, offer_id)
    products: dict  # the sequence of each one's latest event
    verdicts: dict  # by the set of their two offers
    skipped: list  # the ranges of sequences that failovers left out


def read_catalog(location):
    url, driver = f"sqlite:///{location}", {}
    if "://" in location:
        url, driver = "postgresql+psycopg://", {"creator": lambda: psycopg.connect(location)}
    with sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool, **driver).connect() as connection:
        rows = connection.exec_driver_sql
        live = rows("select key, offer, product_id, review_id from offers where offer is not null").all()
        has_verdicts = sqlalchemy.inspect(connection).has_table("verdicts")
        verdicts = rows("select left_key, right_key, same from verdicts").all() if has_verdicts else []
        return CatalogState(
            rows("select sequence from state").scalar(),
            rows("select count(*) from outbox").scalar(),
            dict(rows("select source, next_offset from positions").all()),
            {
                split(key): msgspec.msgpack.decode(offer) | {"product_id": product_id, "review_id": review_id}
                for key, offer, product_id, review_id in live
            },
            dict(rows("select product_id, sequence from products").all()),
            {frozenset(map(split, pair)): bool(same) for *pair, same in verdicts},
            rows("select sequence + 1, sequence + skipped + 1 from failovers order by timeline").all(),
        )


@dataclass
class Evidence:
    """Taken at rest, before compaction. All versions of an offer, and all verdicts on a pair, share a partition."""

    inputs: list[Record]  # each partition's in order, a deleted topic's before its successor's
    outputs: list[Record]  # likewise
    catalog: CatalogState
    together: list = field(default_factory=list)  # groups of offers that are plainly one product
    apart: list = field(default_factory=list)  # pairs that plainly conflict

    @cached_property
    def delivered(self):
        return [(record, json.loads(record.value)) for record in self.outputs]

    @cached_property
    def events(self):
        """By topic: each event once, in the order of `sequence`."""
        by_topic = defaultdict(list)
        for _, (topic, event) in sorted(
            {each["sequence"]: (record.topic, each) for record, each in self.delivered}.items()
        ):
            by_topic[topic].append(event)
        return by_topic

    @cached_property
    def histories(self):
        """Each offer's decisions, in order."""
        by_offer = defaultdict(list)
        for decision in self.events["decisions"]:
            by_offer[named(decision)].append(decision)
        return by_offer

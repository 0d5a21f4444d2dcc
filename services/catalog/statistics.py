"""Figures about a whole catalog, at a cost that does not grow with its offers."""

import random
from collections import Counter
from typing import NamedTuple

from sqlalchemy import func, select

from offermatch.services.catalog import migrations, tables
from offermatch.services.catalog.databases import Database
from offermatch.services.catalog.opened import explained
from offermatch.services.domain.offers import REFERENCE_SHOP, split_key

MOST_COUNTED = 1_000_000
SAMPLE = 4_096


class Backlog(NamedTuple):
    sequence: int  # of the latest event
    oldest_unsent: int | None
    unsent: int
    tail: int


def backlog(database: Database) -> Backlog:
    state, box = tables.state.c, tables.outbox.c
    oldest = select(func.min(box.sequence)).scalar_subquery()
    unsent = select(func.count()).select_from(select(box.sequence).limit(MOST_COUNTED).subquery()).scalar_subquery()
    with explained(database), database.engine.connect() as connection:
        query = select(state.sequence, oldest, unsent, state.last_entry - state.watermark)
        return Backlog(*connection.execute(query).one())


def largest_shops(database: Database, count: int) -> dict[str, float]:
    """With their shares of a sample of the index's entries."""
    offers = tables.offers.c
    with explained(database), database.engine.connect() as connection:
        if not (last := connection.scalar(select(tables.state.c.last_entry))):
            return {}
        entries = random.Random(0).sample(range(1, last + 1), min(last, SAMPLE))
        keys = connection.scalars(select(offers.key).where(offers.entry.in_(select(database.values(entries))))).all()
    shops = Counter(shop for shop, _ in map(split_key, keys) if shop != REFERENCE_SHOP)
    return {shop: sampled / shops.total() for shop, sampled in shops.most_common(count)}


class Standing(NamedTuple):
    sequence: int = 0  # of the latest event
    awaits_republishing: bool = False
    next_encoder: str | None = None


def standing(database: Database) -> Standing:
    """Of a catalog in any format, or in none yet."""
    state = tables.state.c
    with explained(database), database.engine.connect() as connection:
        if not migrations.version_of(connection):
            return Standing()
        return Standing(*connection.execute(select(state.sequence, state.restored, state.next_encoder)).one())

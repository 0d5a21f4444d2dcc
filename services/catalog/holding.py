"""Blocked shops, held letters and the mark of a restore, as a commit reads and writes them."""

import time
from collections.abc import Collection

import msgspec
from sqlalchemy import Connection, delete, exists, insert, select, update

from offermatch.services.catalog import tables
from offermatch.services.catalog.databases import Database
from offermatch.services.catalog.tables.repair import blocked_shops, held_letters
from offermatch.services.domain.changes import OUTDATED_INDEX, Changes, Held, Holds
from offermatch.services.domain.offers import split_key

_H = held_letters.c


def read_holds(database: Database, connection: Connection, keys: Collection[str]) -> Holds:
    blocked = frozenset(connection.scalars(select(blocked_shops.c.shop)))
    if not keys:
        return Holds(blocked, {})
    query = select(_H.key, _H.held_at, _H.updated_at).where(_H.key.in_(select(database.values(keys))))
    return Holds(blocked, {key: Held(held_at, updated_at) for key, held_at, updated_at in connection.execute(query)})


def write_holds(database: Database, connection: Connection, changes: Changes) -> None:
    if changes.restored:
        connection.execute(update(tables.state).values(restored=True, index_id=OUTDATED_INDEX, watermark=0))
    for shop, blocked in changes.blocks.items():
        connection.execute(delete(blocked_shops).where(blocked_shops.c.shop == shop))
        if blocked:
            connection.execute(insert(blocked_shops).values(shop=shop, since=time.time()))
    if changes.held:
        connection.execute(delete(held_letters).where(_H.key.in_(select(database.values(changes.held)))))
    if rows := [
        (key, split_key(key)[0], held.held_at, held.updated_at, msgspec.msgpack.encode(held.message))
        for key, held in changes.held.items()
        if held
    ]:
        database.insert(connection, held_letters, _H.keys(), rows, "")
    if changes.blocks or changes.held:
        connection.execute(update(tables.state).values(holding=exists(blocked_shops) | exists(held_letters)))

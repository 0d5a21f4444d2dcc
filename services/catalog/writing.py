"""One commit: state, events and input positions, all or nothing."""

import secrets
import time
from collections import defaultdict
from collections.abc import Sequence

import msgspec
from sqlalchemy import Column, Connection, Table, bindparam, delete, select, update

from offermatch.schemas.events import Event, Product, to_json
from offermatch.services.catalog import history, tables
from offermatch.services.catalog.closing import hide_unmatched
from offermatch.services.catalog.databases import Database, Rows, Values
from offermatch.services.catalog.edit_log import EditLog
from offermatch.services.catalog.holding import write_holds
from offermatch.services.catalog.overlap import log_commit, overlaps
from offermatch.services.catalog.past_offers import write_past_offers
from offermatch.services.catalog.price_history import follow_prices, write_prices
from offermatch.services.catalog.tables import plain
from offermatch.services.catalog.unbuilt import note_unbuilt
from offermatch.services.catalog.word_counts import log_counts
from offermatch.services.domain.changes import Changes, Footprint, Outgoing, Topic, place_of
from offermatch.services.domain.errors import Overtaken
from offermatch.services.domain.offers import UNNUMBERED, LastSeen, StoredOffer, offer_key
from offermatch.services.domain.packing import pack, pack_extraction
from offermatch.services.domain.products import StandingVerdict
from offermatch.services.domain.statistics import ShopCounts
from offermatch.services.domain.steps import lock_wait
from offermatch.services.domain.vertices import Vertex

_PRICE = ("key", "offer", "price_status", *plain.OF_OFFER)
_PLACE = ("product_id", "placement", "review_id", "entry", "reading", "vector", "arrived_at")
_REPRICED = (*_PRICE, *history.COLUMNS)
_WHOLE: tuple[str, ...] = (*_PRICE, *_PLACE, *history.COLUMNS)
_REMOVED: tuple[object, ...] = (None,) * (len(_PRICE) + len(_PLACE) - 1)
_SET_STATE = update(tables.state)
_LOCK = _SET_STATE.values(revision=tables.state.c.revision + 1).returning(tables.state)


class Commit:
    def __init__(self, database: Database, connection: Connection, changes: Changes) -> None:
        self._database, self._connection, self._changes = database, connection, changes
        self._rearranged = False
        self._revised = set[str]()  # products with an offer that has changed in what it says it sells
        self.events: list[Outgoing] = []
        self.revision = 0

    def write(self, read_at: int, footprint: Footprint | None) -> None:
        with lock_wait():
            locked = self._connection.execute(_LOCK)
        counters = locked.one()
        self.revision, revision = counters.revision, counters.revision - 1
        if revision != read_at and (
            not footprint or overlaps(self._connection, read_at, revision, self._changes, footprint)
        ):
            raise Overtaken
        if self._database.team:
            log_commit(self._connection, revision + 1, self._changes)
        if counters.next_encoder:
            note_unbuilt(self._database, self._connection, self._changes, revision + 1)
        write_holds(self._database, self._connection, self._changes)
        if counters.closed:
            hide_unmatched(self._database, self._connection, self._changes)
        steps = follow_prices(self._changes.decisions, self._changes.seen)
        sequence = self._write_events(max(counters.sequence, self._changes.after_sequence))
        now, days = time.time(), counters.price_history_days
        write_prices(self._database, self._connection, steps, now, days)
        kept_from = write_past_offers(self._database, self._connection, self._changes, now, days)
        last_entry = self._write_offers(counters.last_entry)
        self._write_products(sequence)
        self._write_reviews()
        self._write_verdicts()
        EditLog(self._database, self._connection).add(self._changes.edits)
        self._write_graph(revision + 1)
        moved = [(source, *each._replace(revision=revision + 1)) for source, each in self._changes.positions.items()]
        self._upsert(tables.positions, tables.positions.c.keys(), moved)
        self._insert(tables.gaps, tables.gaps.c.keys(), self._changes.gaps)
        rearranged = self._rearranged or any(record for _, record in self._changes.products)
        stamp = {"arrangement": secrets.token_hex(8)} if rearranged else {}
        ends = {"sequence": sequence, "last_entry": last_entry, "history_from": max(counters.history_from, kept_from)}
        self._connection.execute(_SET_STATE, ends | stamp)

    def _write_events(self, sequence: int) -> int:
        changes = self._changes
        events: list[tuple[Topic, bytes | None, Event]] = [
            *(("dead-letters", key, letter) for key, letter in changes.refusals),
            *(("products", record.product_id.encode(), record) for record in _sent_records(changes)),
            *(("decisions", offer_key(each.shop, each.offer_id).encode(), each) for each in changes.decisions),
        ]
        # The random part keeps ids apart even if a restored backup hands out a sequence again.
        stamp = secrets.token_hex(8)
        for topic, key, event in events:
            sequence += 1
            event.sequence, event.event_id = sequence, f"e_{stamp}{sequence:x}"
            self.events.append(Outgoing(sequence, topic, key, to_json(event)))
        self._insert(tables.outbox, Outgoing._fields, self.events)
        return sequence

    def _write_offers(self, last_entry: int) -> int:
        changes = self._changes
        written: dict[tuple[str, ...], list[tuple[object, ...]]] = defaultdict(list)  # by their columns
        traces, keys, now = history.traces(changes.decisions), list[tuple[int, int]](), time.time()
        for key, stored in changes.offers.items():
            columns, row = _WHOLE, (key, *_REMOVED)
            if stored and changes.as_read.get(key) == place_of(stored):
                # Naming an indexed column would rewrite its index too, although it is the same.
                columns, row = _REPRICED, (key, *_listing(stored))
            elif stored:
                entry = stored.entry
                if entry == UNNUMBERED:
                    entry = last_entry = last_entry + 1
                    keys += ((exact_key, entry) for exact_key in stored.extraction.keys)
                row = (key, *_listing(stored), stored.product_id, stored.placement)
                row += (stored.review_id, entry, pack_extraction(stored.extraction), stored.vector, now)
            if stored and (columns is _WHOLE or _is_reworded(stored, changes.seen.get(key))):
                self._revised.add(stored.product_id)
            row += traces.get(key, history.NO_TRACE)
            if seen := changes.seen.get(key):
                written[*columns, "updated_at"].append((*row, seen.updated_at))
            else:
                written[columns].append(row)
        for columns, rows in written.items():
            self._rearranged |= "product_id" in columns
            self._upsert(tables.offers, columns, rows, keep=("arrived_at",))
        repeats = [(key, seen.updated_at) for key, seen in changes.seen.items() if key not in changes.offers]
        self._upsert(tables.offers, ("key", "updated_at"), repeats)

        self._insert(tables.exact_keys, ("hash", "entry"), keys)
        self._insert(tables.retired, ("entry",), [(entry,) for entry in changes.retired])
        if hashes := {exact_key for each in changes.retired.values() for exact_key in each}:
            known = tables.exact_keys.c
            entries = select(self._database.values(changes.retired))
            self._connection.execute(
                delete(tables.exact_keys).where(
                    known.hash.in_(select(self._database.values(hashes))),
                    (known.entry + 0).in_(entries),  # the sum stops SQLite from trying every hash with every entry
                )
            )
        return last_entry

    def _write_products(self, sequence: int) -> None:
        columns, unchanged = ("product_id", "born", "sequence", "event_id", "summary"), ("born", "sequence", "event_id")
        announced, silent, repriced = [], [], []
        for product, record in self._changes.products:
            if record:
                born = product.born or record.sequence or sequence
                row = (product.product_id, born, record.sequence, record.event_id, pack(product), self.revision)
                announced.append(row + plain.product_cells(record))
            elif product.product_id in self._revised:
                silent.append((product.product_id, 0, 0, "", pack(product), self.revision))
            else:
                repriced.append((product.product_id, 0, 0, "", pack(product)))
        self._upsert(tables.products, (*columns, "revised", *plain.OF_PRODUCT), announced, keep=("born",))
        self._upsert(tables.products, (*columns, "revised"), silent, keep=unchanged)
        self._upsert(tables.products, columns, repriced, keep=unchanged)

    def _write_reviews(self) -> None:
        reviews = self._changes.reviews
        opened = [msgspec.structs.astuple(review) for review in reviews.values() if review]
        self._upsert(tables.reviews, ("review_id", "key", "other_product_id", "probability"), opened)
        closed = [review_id for review_id, review in reviews.items() if review is None]
        delete_rows(self._database, self._connection, tables.reviews.c.review_id, closed)

    def _write_verdicts(self) -> None:
        if changed := self._changes.verdicts:
            known, names = tables.verdicts.c, StandingVerdict.__struct_fields__
            named = (known.left_key == bindparam("left")) & (known.right_key == bindparam("right"))
            self._connection.execute(
                delete(tables.verdicts).where(named), [{"left": a, "right": b} for a, b in changed]
            )
            standing = [
                (
                    *each.keys,
                    each.same,
                    each.reviewer,
                    pack(each.left_item),
                    pack(each.right_item),
                    each.leaver,
                    each.stamp,
                    each.edit_id,
                )
                for each in filter(None, changed.values())
            ]
            self._insert(tables.verdicts, names, standing)

    def _write_graph(self, revision: int) -> None:
        changes = self._changes
        delete_rows(self._database, self._connection, tables.vertices.c.key, changes.dropped_vertices)
        vertices = sorted(map(msgspec.structs.astuple, changes.vertices.values()))
        self._upsert(tables.vertices, Vertex.__struct_fields__, vertices, keep=("key", "stamp"))
        added = ", ".join(f"{name} = shop_counts.{name} + excluded.{name}" for name in ShopCounts._fields)
        shops = [(shop, *counts) for shop, counts in changes.shops.items()]
        self._insert(
            tables.shop_counts, ("shop", *ShopCounts._fields), shops, f"ON CONFLICT (shop) DO UPDATE SET {added}"
        )
        if len(changes.increments):
            log_counts(self._connection, revision, changes.increments)

    def _insert(self, table: Table, columns: Sequence[str], rows: Rows, suffix: str = "") -> None:
        if rows:
            self._database.insert(self._connection, table, columns, rows, suffix)

    def _upsert(self, table: Table, columns: Sequence[str], rows: Rows, keep: Sequence[str] = ()) -> None:
        """The first column is the key."""
        special = history.ASSIGNMENTS if table is tables.offers else {}
        changed = (name for name in columns[1:] if name not in keep)
        assignments = ", ".join(f"{name} = {special.get(name, f'excluded.{name}')}" for name in changed)
        self._insert(table, columns, rows, f"ON CONFLICT ({columns[0]}) DO UPDATE SET {assignments}")


def _listing(stored: StoredOffer) -> tuple[object, ...]:
    return (pack(stored.offer), stored.price_status, *plain.offer_cells(stored.offer))


def _sent_records(changes: Changes) -> list[Product]:
    return [record for product, record in changes.products if record and not product.unmatched]


def _is_reworded(stored: StoredOffer, seen: LastSeen | None) -> bool:
    return not (seen and seen.before) or seen.before.item() != stored.offer.item()


def delete_rows(database: Database, connection: Connection, column: Column[object], values: Values) -> None:
    if values:
        connection.execute(delete(column.table).where(column.in_(select(database.values(values)))))

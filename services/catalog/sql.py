"""The `Catalog` port, written once for both databases."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from itertools import starmap
from typing import Any

import msgspec
import numpy as np
from sqlalchemy import bindparam, delete, select, update

from offermatch.schemas.events import Product
from offermatch.services.catalog import queries, tables
from offermatch.services.catalog.closing import SHOWN_OUTCOME, UNSENT, shown_id
from offermatch.services.catalog.holding import read_holds, write_holds
from offermatch.services.catalog.opened import explained
from offermatch.services.catalog.postings import PostingsCatalog
from offermatch.services.catalog.word_counts import counts_after
from offermatch.services.catalog.writing import Commit, delete_rows
from offermatch.services.domain.changes import Changes, Footprint, Holds, Outgoing
from offermatch.services.domain.offers import (
    REFERENCE_SHOP,
    Extraction,
    LastSeen,
    StoredOffer,
    Vectors,
    split_key,
    unpack_vectors,
)
from offermatch.services.domain.packing import unpack_extraction, unpack_offer
from offermatch.services.domain.ports import Entries
from offermatch.services.domain.positions import Position
from offermatch.services.domain.products import ProductSummary, Review, StandingVerdict
from offermatch.services.domain.statistics import LoggedCounts, ShopCounts
from offermatch.services.domain.steps import lock_wait
from offermatch.services.domain.vertices import Vertex

_summary = msgspec.msgpack.Decoder(ProductSummary).decode
_O, _P, _STATE = tables.offers.c, tables.products.c, tables.state.c
_SENT = delete(tables.outbox).where(tables.outbox.c.sequence <= bindparam("sent"))


def _stored(row: Sequence[Any]) -> StoredOffer:
    key, offer, extraction, vector, product_id, placement, price_status, review_id, entry = row
    return StoredOffer(
        key,
        unpack_offer(offer),
        unpack_extraction(extraction),
        vector,
        product_id=product_id,
        placement=placement,
        price_status=price_status,
        review_id=review_id,
        entry=entry,
    )


class SqlCatalog(PostingsCatalog):
    _latest_events: Sequence[Outgoing] = ()  # of this process's last commit
    _checked_timeline = 0

    def holds(self, keys: Collection[str]) -> Holds:
        with self._transaction() as connection:
            return read_holds(self._database, connection, keys)

    def positions(self, sources: Collection[str]) -> dict[str, Position]:
        rows = self._among(queries.POSITIONS, tables.positions.c.source, sources)
        found = {source: Position(*rest) for source, *rest in rows}
        self._has_seen(max((each.revision for each in found.values()), default=0))
        return found

    def has_read(self, source_prefix: str) -> bool:
        return bool(self._rows(select(tables.positions).where(tables.positions.c.source.startswith(source_prefix))))

    def last_seen(self, keys: Collection[str]) -> dict[str, LastSeen]:
        rows = self._among(queries.LAST_SEEN, _O.key, keys)
        return {key: LastSeen(offer and unpack_offer(offer), updated_at) for key, offer, updated_at in rows}

    def offers(self, keys: Collection[str]) -> dict[str, StoredOffer]:
        return {row[0]: _stored(row) for row in self._among(queries.LIVE, _O.key, keys)}

    def representatives(self, entries: Collection[int]) -> dict[int, StoredOffer]:
        return {row[-1]: _stored(row) for row in self._among(queries.live_of(self._encoder), _O.entry, entries)}

    def representatives_of(self, product_ids: Collection[str]) -> dict[str, StoredOffer]:
        return {row[0]: _stored(row) for row in self._among(queries.REPRESENTATIVES, _O.product_id, product_ids)}

    def entries_with(self, exact_keys: Collection[int], count: int) -> dict[int, list[int]]:
        holders: dict[int, list[int]] = {}
        if exact_keys:
            query = queries.latest_holders(type(self._database), count)
            for exact_key, entry in self._tuples(query, values=self._database.packed(exact_keys)):
                holders.setdefault(exact_key, []).append(entry)
        return holders

    def members(self, product_ids: Collection[str], count: int | None) -> dict[str, StoredOffer]:
        if not (product_ids and count):
            return {row[0]: _stored(row) for row in self._among(queries.MEMBERS, _O.product_id, product_ids)}
        found: dict[str, StoredOffer] = {}
        for product_id in product_ids:  # two short index ranges each, however large the product is
            own = queries.LIVE.where(_O.product_id == product_id).limit(count)
            rows = [row for part in (_O.entry.is_not(None), _O.entry.is_(None)) for row in self._rows(own.where(part))]
            found |= {row[0]: _stored(row) for row in rows[:count]}
        return found

    def products(self, product_ids: Collection[str]) -> dict[str, ProductSummary]:
        rows = self._among(queries.SUMMARIES, _P.product_id, product_ids)
        found = {}
        for product_id, packed, born in rows:
            found[product_id] = product = _summary(packed)
            product.born = born
        return found

    def reviews(self, review_ids: Collection[str]) -> dict[str, Review]:
        rows = self._among(queries.REVIEWS, tables.reviews.c.review_id, review_ids)
        return {row[0]: Review(*row) for row in rows}

    def reviews_against(self, product_ids: Collection[str]) -> dict[str, Review]:
        rows = self._among(queries.REVIEWS, tables.reviews.c.other_product_id, product_ids)
        return {row[0]: Review(*row) for row in rows}

    def latest_extractions(self, count: int) -> list[Extraction]:
        query = select(_O.reading).where(_O.entry > 0).order_by(_O.entry.desc()).limit(count)
        return [unpack_extraction(extraction) for (extraction,) in self._page(query)]

    def verdicts(self, keys: Collection[str]) -> list[StandingVerdict]:
        if not (keys and self._tuples(queries.ANY_VERDICT)):
            return []
        sides = (tables.verdicts.c.left_key, tables.verdicts.c.right_key)
        rows = {row[:2]: row for side in sides for row in self._among(queries.VERDICTS, side, keys)}
        return [
            StandingVerdict(*row[:4], *map(unpack_extraction, row[4:6]), *row[6:]) for _, row in sorted(rows.items())
        ]

    def vertices(self, keys: Collection[str]) -> list[Vertex]:
        return list(starmap(Vertex, self._among(queries.VERTICES, tables.vertices.c.key, keys)))

    def vertices_numbered(self, nodes: Collection[int]) -> list[Vertex]:
        return list(starmap(Vertex, self._among(queries.VERTICES, tables.vertices.c.node, nodes)))

    def counts_after(self, revision: int) -> LoggedCounts | None:
        with explained(self._database), self._database.reader.connect() as connection:
            return counts_after(connection, revision)

    def shop_counts(self, shops: Collection[str]) -> dict[str, ShopCounts]:
        rows = self._among(queries.SHOP_COUNTS, tables.shop_counts.c.shop, shops)
        return {shop: ShopCounts(*counts) for shop, *counts in rows}

    def commit(self, changes: Changes, revision: int, footprint: Footprint | None = None) -> None:
        turn = self._turn.get()
        with explained(self._database), nullcontext(turn) if turn else self._database.engine.connect() as connection:
            (commit := Commit(self._database, connection, changes)).write(revision, footprint)
            connection.commit()
        self._latest_events = commit.events
        self._has_seen(commit.revision)

    def lost_in_failover(self, highest_sent: Callable[[], int]) -> bool:
        if not self._guard or (timeline := self._guard.timeline) == self._checked_timeline:
            return False
        known, lost = tables.repair.failovers.c, False
        unchecked = ~known.checked & (known.timeline <= timeline)
        if self._rows(select(known.timeline).where(unchecked)):
            highest = highest_sent()
            with self._transaction() as connection:
                connection.execute(update(tables.state).values(revision=_STATE.revision))  # the locks' usual order
                was_skipped = (known.sequence < highest) & (known.sequence + known.skipped >= highest)
                found = update(tables.repair.failovers).where(unchecked, ~known.lost, was_skipped).values(lost=True)
                if lost := bool(connection.execute(found).rowcount):
                    write_holds(self._database, connection, Changes(restored=True))
                connection.execute(update(tables.repair.failovers).where(unchecked).values(checked=True))
        self._checked_timeline = timeline
        return lost

    @contextmanager
    def turn(self) -> Iterator[None]:
        with explained(self._database), self._database.engine.connect() as connection:
            with lock_wait():
                connection.execute(update(tables.state).values(revision=_STATE.revision))
            token = self._turn.set(connection)
            try:
                yield
            finally:
                self._turn.reset(token)

    def entries_after(self, watermark: int, count: int) -> tuple[Entries, Vectors]:
        rows = self._tuples(queries.entries_after(self._encoder, count), watermark=watermark)
        return np.array([row[0] for row in rows], np.int64), unpack_vectors([row[1] for row in rows])

    def retired_entries(self, count: int) -> list[int]:
        return [entry for (entry,) in self._tuples(queries.RETIRED, count=count)]

    def mark_indexed(self, index_id: str, watermark: int, removed: Collection[int] = (), indexed_at: int = 0) -> None:
        with explained(self._database), self._database.unsynced() as connection:
            own = update(tables.state).where(_STATE.encoder == self._encoder) if self._encoder else update(tables.state)
            if connection.execute(own.values(index_id=index_id, watermark=watermark, indexed_at=indexed_at)).rowcount:
                delete_rows(self._database, connection, tables.retired.c.entry, removed)

    def outbox(self, count: int) -> list[Outgoing]:
        """The last commit's events are not read back. Their ids are random, so an equal one is of that commit."""
        if not (oldest := self._tuples(queries.OLDEST_EVENT)):
            return []
        latest = self._latest_events
        if latest and 0 <= (at := oldest[0][0] - latest[0].sequence) < len(latest) and latest[at] == tuple(oldest[0]):
            return list(latest[at : at + count])
        return [Outgoing(*row) for row in self._rows(queries.oldest_events(count))]

    def mark_sent(self, sequence: int) -> None:
        with explained(self._database), self._database.unsynced() as connection:
            connection.execute(_SENT, {"sent": sequence})

    def arrangement(self) -> str | None:
        stamp: str | None = self._rows(select(_STATE.arrangement))[0][0]
        return stamp

    def assignments(self) -> Iterator[Mapping[str, Any]]:
        query = select(_O.key, shown_id(_O.product_id), SHOWN_OUTCOME).where(_O.offer.is_not(None))
        for key, product_id, outcome in self._stream(query, _O.key):
            shop, offer_id = split_key(key)
            if shop != REFERENCE_SHOP:
                yield {"shop": shop, "offer_id": offer_id, "product_id": product_id, "outcome": outcome}

    def product_records(self) -> Iterator[Product]:
        query = select(_P.product_id, _P.summary, _P.sequence, _P.event_id).where(~UNSENT)
        for _, summary, sequence, event_id in self._stream(query, _P.product_id):
            record = _summary(summary).record()
            record.sequence, record.event_id = sequence, event_id
            yield record

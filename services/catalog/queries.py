"""What every batch asks of the catalog. Building a statement takes longer than running it, so each is built once."""

from functools import lru_cache, reduce
from operator import add
from typing import Any

from sqlalchemy import Column, LargeBinary, and_, bindparam, func, select

from offermatch.services.catalog import fence, tables
from offermatch.services.catalog.databases import Database
from offermatch.services.catalog.databases.port import Query as Query
from offermatch.services.domain.changes import Head

OUTBOX_BYTES = 32 * 1024 * 1024  # at once; a dead letter can be near a megabyte

_O, _P, _STATE = tables.offers.c, tables.products.c, tables.state.c
_STORED = ("key", "offer", "reading", "vector", "product_id", "placement", "price_status", "review_id", "entry")

HEAD = select(_STATE.owner, _STATE.encoder, *(_STATE[name] for name in Head._fields))
LAST_SEEN = select(_O.key, _O.offer, _O.updated_at)
LIVE = select(*(_O[name] for name in _STORED)).where(_O.offer.is_not(None))
REPRESENTATIVES = LIVE.where(_O.entry.is_not(None)).order_by(_O.product_id, _O.entry)
MEMBERS = LIVE.order_by(_O.key)
SUMMARIES = select(_P.product_id, _P.summary, _P.born)
OLDEST_EVENT = select(tables.outbox).order_by(tables.outbox.c.sequence).limit(1)
ANY_VERDICT = select(tables.verdicts.c.left_key).limit(1)
RETIRED = select(tables.retired).limit(bindparam("count"))
VERTICES, SHOP_COUNTS = select(tables.vertices), select(tables.shop_counts)
POSITIONS, REVIEWS, VERDICTS = map(select, (tables.positions, tables.reviews, tables.verdicts))


@lru_cache(maxsize=64)
def among(kind: type[Database], query: Query, column: Column[Any], numbers: bool) -> Query:
    return query.where(column.in_(select(kind.table_of(bindparam("values"), numbers))))


@lru_cache(maxsize=64)
def large_columns(query: Query) -> list[int]:
    """The places of those whose size a shop decides."""
    columns = enumerate(query.selected_columns)
    return [
        at for at, each in columns if isinstance(each.type, LargeBinary) and not each.name.endswith(("vector", "edges"))
    ]


@lru_cache(maxsize=64)
def first_bytes(query: Query) -> Query:
    """Its rows up to the one that reaches the parameter `most_bytes`."""
    rows = query.subquery()
    size = reduce(add, (func.coalesce(func.length(rows.c[at]), 0) for at in large_columns(query)))
    sized = select(rows, (func.sum(size).over(rows=(None, 0)) - size).label("earlier")).subquery()
    return select(*list(sized.c)[:-1]).where(sized.c.earlier < bindparam("most_bytes"))


@lru_cache(maxsize=8)
def live_of(encoder: str | None) -> Query:
    return LIVE.where(fence.still_of(encoder))


@lru_cache(maxsize=8)
def vectors_of(encoder: str | None) -> Query:
    return select(_O.entry, _O.vector).where(fence.still_of(encoder)).order_by(_O.entry)


@lru_cache(maxsize=8)
def entries_after(encoder: str | None, count: int) -> Query:
    return vectors_of(encoder).where(_O.entry > bindparam("watermark")).limit(count)


@lru_cache(maxsize=8)
def latest_holders(kind: type[Database], count: int) -> Query:
    """Two short index ranges for each exact key, however many offers share it."""
    wanted, keys, later = kind.table_of(bindparam("values"), True), tables.exact_keys, tables.exact_keys.alias()
    cut = select(later.c.entry).where(later.c.hash == wanted.c.value).order_by(later.c.entry.desc())
    oldest = func.coalesce(cut.offset(count - 1).limit(1).correlate(wanted).scalar_subquery(), 0)
    return select(keys).select_from(wanted.join(keys, and_(keys.c.hash == wanted.c.value, keys.c.entry >= oldest)))


@lru_cache(maxsize=8)
def oldest_events(count: int) -> Query:
    box = tables.outbox.c
    oldest = select(box.sequence, func.length(box.value).label("size")).order_by("sequence").limit(count).subquery()
    before = func.sum(oldest.c.size).over(order_by=oldest.c.sequence) - oldest.c.size
    sized = select(oldest.c.sequence, before.label("earlier")).subquery()
    last = select(func.max(sized.c.sequence)).where(sized.c.earlier < OUTBOX_BYTES).scalar_subquery()
    return select(tables.outbox).where(box.sequence <= last).order_by("sequence")

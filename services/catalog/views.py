"""The catalog as plain columns. These queries are the SQL views, and also the exports' tables."""

from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Double,
    FromClause,
    Select,
    Text,
    cast,
    func,
    literal,
    null,
    select,
    union_all,
)

from offermatch.services.catalog import tables
from offermatch.services.catalog.closing import SHOWN_OUTCOME, UNSENT, is_hidden, shown_id
from offermatch.services.catalog.databases.functions import Moment, SlashAt
from offermatch.services.catalog.questions import OPEN_FINDINGS
from offermatch.services.catalog.tables import plain

Value = ColumnElement[Any]
View = Select[*tuple[Any, ...]]

_OFFERS, _PAST = tables.offers, tables.prices.past_prices
_O = _OFFERS.c


def _names(key: Value, prefix: str = "") -> list[Value]:
    """As `split_key`."""
    shop = func.substr(key, 1, SlashAt(key) - 1)
    shop = func.replace(func.replace(shop, "%2F", "/"), "%25", "%", type_=Text)
    return [shop.label(f"{prefix}shop"), func.substr(key, SlashAt(key) + 1, type_=Text).label(f"{prefix}offer_id")]


def _is_reference(offers: FromClause) -> Value:
    return func.substr(offers.c.key, 1, 1) == "/"


_LISTED = (_O.product_id.is_not(None), ~_is_reference(_OFFERS))


def _offers() -> View:
    """In two parts, so that a filter on the product's id still uses its index."""
    hidden = is_hidden(_O.product_id)
    return select(
        union_all(_placed(_O.product_id).where(~hidden), _placed(cast(null(), Text)).where(hidden)).subquery("placed")
    )


def _placed(product_id: Value) -> View:
    imported = _O.placement == "confirmed"
    return select(
        *_names(_O.key),
        product_id.label("product_id"),
        SHOWN_OUTCOME,
        _O.probability,
        imported.label("imported"),
        *(_O[name] for name in plain.OF_OFFER),
        _O.price_status,
        *(Moment(_O[name]).label(name) for name in ("arrived_at", "updated_at")),
        _O.key.label("offer_key"),
    ).where(*_LISTED)


def _products() -> View:
    return select(*(tables.products.c[name] for name in ("product_id", *plain.OF_PRODUCT))).where(~UNSENT)


def _questions() -> View:
    """Matching writes only reviews, and `serve` may never have run, so the queue gives only an audit's findings."""
    review, finding = tables.reviews.c, tables.review.questions.c
    members = select(_O.key).where(_O.product_id == review.other_product_id, _O.entry.is_not(None))
    first = members.order_by(_is_reference(_OFFERS), _O.entry).limit(1).scalar_subquery()
    asked = union_all(
        select(literal("review", Text).label("kind"), review.probability, review.key, first.label("other_key")),
        select(finding.kind, finding.probability, finding.left_key, finding.right_key).where(*OPEN_FINDINGS),
    ).subquery("asked")
    left, right = _OFFERS.alias("own"), _OFFERS.alias("other")
    sides = [
        column
        for side, prefix in ((left, ""), (right, "other_"))
        for column in (
            *_names(side.c.key, prefix),
            shown_id(side.c.product_id).label(f"{prefix}product_id"),
            *(side.c[name].label(prefix + name) for name in ("title", "price", "currency", "url")),
        )
    ]
    pairs = asked.join(left, left.c.key == asked.c.key).join(right, right.c.key == asked.c.other_key)
    return select(asked.c.kind, asked.c.probability, *sides).select_from(pairs)


def _prices() -> View:
    """A past row says how an offer stood until it ended. It began when the row before it ended."""
    past, rest = _PAST.c, _PAST.alias("rest").c

    def began(key: Value, *earlier: Value) -> Value:
        # The sum keeps PostgreSQL on the index by offer: by the time's, it would read the table for each row.
        return select(func.max(rest.ended_at + 0)).where(rest.key == key, *earlier).scalar_subquery()

    def of_its_item(name: str) -> Value:
        """Only the row that ends an item names it."""
        ends = select(rest[name]).where(rest.key == past.key, rest.sequence >= past.sequence, rest.title.is_not(None))
        return func.coalesce(ends.order_by(rest.sequence).limit(1).scalar_subquery(), _O[name]).label(name)

    item, terms = ("product_id", "title"), ("price", "currency", "availability")
    spans = union_all(
        select(
            past.key,
            *map(of_its_item, item),
            *(past[name] for name in terms),
            began(past.key, rest.sequence < past.sequence).label("valid_from"),
            past.ended_at.label("valid_to"),
        )
        .outerjoin_from(_PAST, _OFFERS, _O.key == past.key)
        .where(past.listed),
        select(_O.key, *(_O[name] for name in item + terms), began(_O.key), cast(null(), Double)).where(*_LISTED),
    ).subquery("spans")
    times = (Moment(spans.c[name]).label(name) for name in ("valid_from", "valid_to"))
    named = (shown_id(spans.c.product_id).label("product_id"), *(spans.c[name] for name in ("title", *terms)))
    return select(*_names(spans.c.key), *named, *times, spans.c.key.label("offer_key"))


VIEWS = {"offers": _offers(), "products": _products(), "questions": _questions(), "prices": _prices()}


def in_order(name: str) -> View:
    """Questions come likeliest first, and an offer's prices oldest first."""
    columns = VIEWS[name].selected_columns
    if name == "questions":
        return VIEWS[name].order_by(columns.probability.desc(), columns.shop, columns.offer_id)
    key = columns.product_id if name == "products" else columns.offer_key
    return VIEWS[name].order_by(key, *([columns.valid_to.nulls_last()] if name == "prices" else []))


def create_views(connection: Connection) -> None:
    for name, query in VIEWS.items():
        sql = query.compile(connection, compile_kwargs={"literal_binds": True})
        connection.exec_driver_sql(f"CREATE VIEW v_{name} AS {sql}")

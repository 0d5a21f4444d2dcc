"""A closed catalog shows its imported products only.

Its other offers are still grouped, so that one answer or one good title brings a whole group to its product. Those
groups are stored as products, but no event names them.
"""

import msgspec
from sqlalchemy import ColumnElement, Connection, and_, case, exists, select, update

from offermatch.schemas.events import Decision
from offermatch.services.catalog import tables
from offermatch.services.catalog.databases import Database
from offermatch.services.domain.changes import Changes
from offermatch.services.domain.errors import OffermatchError
from offermatch.services.domain.offers import offer_key
from offermatch.services.domain.products import ProductSummary

_O, _P, _STATE = tables.offers.c, tables.products.c, tables.state.c
UNSENT = _P.event_id == ""  # of a product that no event has named


def is_hidden(product_id: ColumnElement[str]) -> ColumnElement[bool]:
    """The first half spares an open catalog the second."""
    own = tables.products.alias()
    unsent = exists().where(own.c.product_id == product_id, own.c.event_id == "").correlate_except(own)
    return and_(select(_STATE.closed).correlate(None).scalar_subquery(), unsent)


def shown_id(product_id: ColumnElement[str]) -> ColumnElement[str]:
    return case((~is_hidden(product_id), product_id))


SHOWN_OUTCOME = case(
    (_O.placement == "review", "review"),
    (is_hidden(_O.product_id), "unmatched"),
    (_O.placement == "confirmed", "match"),
    else_=_O.placement,
).label("outcome")  # of an offer


def set_closed(connection: Connection, closed: bool) -> None:
    """Only while it would change nothing that consumers have been told."""
    if connection.scalar(select(_STATE.closed)) == closed:
        return
    # A new revision that is in no log of commits makes every batch under way start again.
    connection.execute(update(tables.state).values(closed=closed, revision=_STATE.revision + 1))
    with connection.execute(select(_P.summary).execution_options(yield_per=256)) as summaries:
        if not all(msgspec.msgpack.decode(packed, type=ProductSummary).imported for (packed,) in summaries):
            was = "open, and has made products of its own" if closed else "closed, and has had unmatched offers"
            flag = "--closed" if closed else "--open"
            remedy = f"Export it, and give the export to `catalog import --from DIR {flag}` with a new --catalog."
            raise OffermatchError(f"The catalog is {was}", remedy)


def hide_unmatched(database: Database, connection: Connection, changes: Changes) -> None:
    """In place: the decisions lose the ids of products that were not imported, and say `unmatched`."""
    for at, (product, record) in enumerate(changes.products):
        product.in_closed_catalog = True
        changes.products[at] = product, record and product.record()
    hidden = {product.product_id for product, _ in changes.products if product.unmatched}
    named = {
        each for decision in changes.decisions for each in (decision.product_id, decision.previous_product_id) if each
    }
    if unread := named - {product.product_id for product, _ in changes.products}:
        wanted = _P.product_id.in_(select(database.values(unread)))
        hidden.update(connection.scalars(select(_P.product_id).where(wanted, UNSENT)))
    changes.decisions[:] = [each for each in changes.decisions if not _is_regrouping(each, hidden, changes)]
    for decision in changes.decisions:
        if decision.previous_product_id in hidden:
            decision.previous_product_id = None
        if decision.product_id in hidden:
            decision.product_id = None
            if decision.outcome in ("match", "new", "moved"):
                decision.outcome = "unmatched"


def _is_regrouping(decision: Decision, hidden: set[str], changes: Changes) -> bool:
    """A move between two groups, which changes nothing that a consumer holds."""
    if decision.outcome != "moved" or not hidden.issuperset((decision.product_id, decision.previous_product_id)):
        return False
    key = offer_key(decision.shop, decision.offer_id)
    return key not in changes.seen and key not in changes.reviewed

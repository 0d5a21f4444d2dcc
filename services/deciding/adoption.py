"""Offers with no edges by today's model: those of an import, an earlier release, or another model, policy or rules.

Each is anchored to its product, and each open review becomes an edge. So nothing moves until a rematch frees it.
"""

from collections.abc import Sequence

from offermatch.services.clustering.graph import ASKED
from offermatch.services.clustering.link_model import log_odds_of
from offermatch.services.deciding.unit_of_work import UnitOfWork
from offermatch.services.domain.offers import StoredOffer
from offermatch.services.domain.vertices import Hold
from offermatch.services.scoring.scorer import Candidate


def adopt(unit: UnitOfWork, members: Sequence[StoredOffer], stamp: int) -> list[str]:
    """Their vertices have been recalled. Returns the other offers that have been given one meanwhile."""
    asked: list[tuple[StoredOffer, StoredOffer, float]] = []
    for stored in members:
        if stored.review_id and not _has_vertex(unit, stored, stamp):
            review = unit.reviews[stored.review_id]
            unit.recall_products([review.other_product_id])
            unit.recall_representatives([review.other_product_id])
            asked += [(stored, other, review.probability) for other in unit.members(review.other_product_id)[:1]]
    others = [other for _, other, _ in asked]
    unit.graph.recall(other.key for other in others)
    # An other product's own review must become an edge too, so it is adopted through its asker.
    chained = [each for each in others if each.review_id and not _has_vertex(unit, each, stamp) and each not in members]
    if chained:
        unit.recall_reviews([each.review_id for each in chained if each.review_id])
        return [*(each.key for each in chained), *adopt(unit, [*members, *chained], stamp)]

    by_product: dict[str, list[StoredOffer]] = {}
    for stored in (*members, *others):
        by_product.setdefault(stored.product_id, []).append(stored)
    unknown = {each.product_id for each in (*members, *others) if not _has_vertex(unit, each, stamp)}
    for product in sorted(map(unit.products.__getitem__, unknown), key=unit.age):  # the younger is the one that asks
        _anchor(unit, sorted(by_product[product.product_id], key=lambda each: (not each.review_id, each.key)), stamp)
    for stored, other, probability in asked:
        unit.graph.connect(stored, [Candidate(other, log_odds_of(probability), [])], [ASKED], stamp)
    for product_id in [each for each in by_product if unit.products[each].imported]:
        _hold_imported_id(unit, product_id)
    return [other.key for other in others]


def _has_vertex(unit: UnitOfWork, stored: StoredOffer, stamp: int) -> bool:
    return (vertex := unit.graph.vertices.get(stored.key)) is not None and vertex.stamp == stamp


def _anchor(unit: UnitOfWork, members: Sequence[StoredOffer], stamp: int) -> None:
    """Members that have edges are anchored too, since none of those leads to the others."""
    for stored in members:
        old = unit.graph.vertices.get(stored.key)
        if old and old.stamp != stamp and stored.key in unit.products[stored.product_id].judged:
            unit.verdicts.outdate(stored.key, stamp)
        vertex = old if old and old.stamp == stamp else unit.graph.add(stored.key, stamp, 1.0)
        if not vertex.anchor:
            vertex.anchor = stored.product_id
            vertex.hold = Hold.CONFIRMED if stored.placement == "confirmed" else Hold.INHERITED
            unit.graph.keep(vertex)


def _hold_imported_id(unit: UnitOfWork, product_id: str) -> None:
    """Once the offers that it was imported with have gone, its oldest takes their part."""
    vertices = list(filter(None, (unit.graph.vertices.get(each.key) for each in unit.members(product_id))))
    if not any(each.hold >= Hold.IMPORTED for each in vertices):
        oldest = min(vertices, key=lambda each: each.node)
        oldest.anchor, oldest.hold = product_id, Hold.IMPORTED
        unit.graph.keep(oldest)

"""A language model's verdict ranks below a person's, an import and a conflict."""

from collections.abc import Iterator
from itertools import product

from offermatch.services.deciding.neighbourhood import Neighbourhood
from offermatch.services.deciding.unit_of_work import UnitOfWork
from offermatch.services.deciding.verdicts import contradiction
from offermatch.services.domain.offers import StoredOffer
from offermatch.services.domain.products import StandingVerdict


def objection_to_model(around: Neighbourhood, left: StoredOffer, right: StoredOffer, same: bool) -> str | None:
    """Why a model's verdict cannot stand. Its "same" is on two whole products, so it never takes one apart."""
    unit, judge = around.unit, around.judge
    if against := unit.verdicts.contradicting(left.key, right.key, same, models=True):
        return contradiction(against)
    if same is (left.product_id == right.product_id):
        return None
    around.include([left.key, right.key])
    if not same:
        anchor, other = (unit.graph.vertices[each.key].anchor for each in (left, right))
        held = anchor and anchor == other
        return "a model cannot part offers that an import or an earlier model put together" if held else None
    ours, theirs = unit.products[left.product_id], unit.products[right.product_id]
    if ours.imported and theirs.imported:
        return "a model cannot join two imported products"
    if against := _parting(unit, left, right):
        return contradiction(against)
    pairs = product(unit.members(left.product_id), unit.members(right.product_id))
    conflicts = (each for pair in pairs for each in judge.examine(*pair).conflicts)
    conflict = next(judge.clashes(ours, theirs), None) or next(conflicts, None)
    return conflict and f"a model cannot join products that conflict in {conflict.attribute}"


def overruled(
    unit: UnitOfWork, left: StoredOffer, right: StoredOffer, same: bool, leaver: str | None
) -> Iterator[StandingVerdict]:
    """The models' verdicts that stand in the way of a person's. The caller drops each before it takes the next."""
    verdicts = unit.verdicts
    if same:
        yield from (each for each in _parting(unit, left, right) if each.by_model)
    if leaver:  # it goes alone
        yield from [each for each in verdicts.on(leaver).values() if each.by_model and each.same]
    while against := verdicts.contradicting(left.key, right.key, same, models=True):
        yield next(each for each in against if each.by_model)


def _parting(unit: UnitOfWork, left: StoredOffer, right: StoredOffer) -> list[StandingVerdict]:
    """The verdicts that call an offer of one's product different from an offer of the other's."""
    ours, theirs = unit.products[left.product_id].judged, unit.products[right.product_id].judged
    unit.verdicts.recall(ours)
    found = (each for key in sorted(ours) for other, each in unit.verdicts.on(key).items() if other in theirs)
    return [each for each in found if not each.same]

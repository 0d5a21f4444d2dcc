"""A verdict adds a constraint, and a retraction takes it away. Either way, its offers are clustered again."""

from offermatch.schemas.events import DeadLetterCause, Reason
from offermatch.services.clustering.parameters import LARGE
from offermatch.services.deciding.forming import Former
from offermatch.services.deciding.precedence import objection_to_model, overruled
from offermatch.services.deciding.verdicts import ANSWERS, contradiction
from offermatch.services.domain.changes import ReceivedVerdict
from offermatch.services.domain.offers import REFERENCE_SHOP, StoredOffer, unpack_vectors
from offermatch.services.domain.products import StandingVerdict
from offermatch.services.domain.questions import Answer
from offermatch.services.domain.reviewers import is_model
from offermatch.services.domain.vertices import Hold
from offermatch.services.feeds.validation import refuse


def apply_verdict(former: Former, received: ReceivedVerdict, edit_id: str) -> str:
    """Returns how the message ended. The caller forms the products, before and after."""
    answer = received.message if isinstance(received.message, Answer) else None
    unit, same, by_model = former.unit, received.same, is_model(received.reviewer)
    standing = unit.verdicts.on(received.left).get(received.right)
    confirms = standing and standing.by_model and not by_model  # the verdict becomes the person's
    if same is (standing.same if standing else None) and not confirms:
        return "repeat"
    if standing and same is None and answer and answer.edit_id not in (None, standing.edit_id):
        return "repeat"  # that edit's verdict has gone, and this is somebody else's
    if standing and by_model and not standing.by_model:
        return _refuse(former, received, "contradiction", contradiction([standing]))
    if same is None:
        assert standing
        _retract(former, standing)
        return "verdict"
    if unknown := [key for key in (received.left, received.right) if key not in unit.offers]:
        return _refuse(former, received, "unknown_offer", f"the catalog has no offer {unknown[0]}")
    left, right = (unit.offers[key] for key in sorted((received.left, received.right)))
    if by_model:
        objection = objection_to_model(former.around, left, right, same)
    else:
        objection = unit.verdicts.objection(received.left, received.right, same)
    if objection:
        return _refuse(former, received, "contradiction", objection)

    for stored in (left, right):
        unit.change(stored.product_id).judged.add(stored.key)
    former.around.include([left.key, right.key])
    for each in () if by_model else overruled(unit, left, right, same, answer.leaver if answer else None):
        _retract(former, each)
    leaver = None if by_model else (answer and answer.leaver) or _leaver(former, left, right, same)
    items, stamp = (left.extraction, right.extraction), 0 if answer and answer.inherited else former.judge.stamp
    owner = (answer and answer.edit_id) or edit_id
    unit.verdicts.add(StandingVerdict(left.key, right.key, same, received.reviewer, *items, leaver, stamp, owner))
    anchored = {each.product_id for each in (left, right) if unit.graph.vertices[each.key].anchor}
    if left.product_id != right.product_id and same:
        former.around.incomplete |= anchored  # a retraction finds the members that this drives out by their edges
    if left.product_id == right.product_id and not same:
        former.around.dissolve(left.product_id, complete=bool(anchored))
        if unit.products[left.product_id].offer_count > LARGE:
            former.around.sticky.add(left.product_id)
    former.around.touch([left.key, right.key])
    return "verdict"


def reason_for(reviewer: str, left: str, right: str, same: bool | None) -> Reason:
    both = " and ".join(sorted((left, right)))
    deed = f"retracted the verdict on {both}" if same is None else f"says that {both} are {ANSWERS[same]}"
    return Reason("model_verdict" if is_model(reviewer) else "verdict", f"{reviewer} {deed}")


def _refuse(former: Former, received: ReceivedVerdict, cause: DeadLetterCause, detail: str) -> str:
    if isinstance(received.message, Answer) and received.message.advisory:
        return "stale"
    former.unit.changes.refusals.append(refuse(received.message, cause, detail))
    return "dead_letter"


def _retract(former: Former, verdict: StandingVerdict) -> None:
    unit, around = former.unit, former.around
    bound = {*unit.verdicts.circle(verdict.left_key), *unit.verdicts.circle(verdict.right_key)}
    around.touch(bound)
    verdict = unit.verdicts.on(verdict.left_key).get(verdict.right_key, verdict)  # adoption may have outdated it
    unit.verdicts.drop(verdict)
    products = {unit.offers[key].product_id for key in bound if key in unit.offers}
    if not verdict.same and verdict.stamp != former.judge.stamp:
        former.edges.score_between(products)
    for product_id in sorted(products) if verdict.same else ():
        members = around.dissolve(product_id, complete=verdict.stamp != former.judge.stamp)
        if verdict.stamp != former.judge.stamp:  # it is older than the anchors, and may be what they rest on
            around.release([each.key for each in members])


def _leaver(former: Former, left: StoredOffer, right: StoredOffer, same: bool) -> str | None:
    """Where anchors hold both offers, one must give way: of the smaller product, or less like the rest of its own."""
    unit = former.unit
    ours, theirs = (unit.graph.vertices[each.key] for each in (left, right))
    if same and min(ours.hold, theirs.hold) >= Hold.IMPORTED and ours.anchor != theirs.anchor:
        ties = [float(unit.products[each.product_id].offer_count) for each in (left, right)]
    elif not same and ours.anchor and ours.anchor == theirs.anchor:
        vectors = unpack_vectors([each.vector for each in (left, right, *unit.members(left.product_id))])
        ties = (vectors[:2] @ vectors[2:].sum(axis=0)).round(3).tolist()
    else:
        return None
    ranked = zip((left, right), (ours, theirs), ties, strict=True)
    return min(ranked, key=lambda each: (each[0].offer.shop == REFERENCE_SHOP, each[1].hold, each[2], -each[1].node))[
        0
    ].key

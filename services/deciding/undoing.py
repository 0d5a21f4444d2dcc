"""What an undo puts back once the offers are grouped as they were."""

from offermatch.schemas.events import Reason
from offermatch.services.deciding.moving import Mover
from offermatch.services.domain.offers import StoredOffer
from offermatch.services.domain.products import Review
from offermatch.services.domain.questions import Arrangement, OpenReview


def restore(prior: Arrangement, mover: Mover, reason: Reason) -> None:
    unit = mover.unit
    for stored in filter(None, map(unit.offers.get, prior.confirmed)):
        if stored.placement in ("match", "new") and unit.products[stored.product_id].imported:
            stored.placement = "confirmed"
            unit.keep(stored)
    unit.recall_offers({key for each in prior.reviews for key in (each.key, each.other_key)})
    for review in prior.reviews:
        asked, other = unit.offers.get(review.key), unit.offers.get(review.other_key)
        if asked and other and _in_doubt(asked, other, mover):
            _ask_again(review, asked, other.product_id, mover, reason)


def _in_doubt(asked: StoredOffer, other: StoredOffer, mover: Mover) -> bool:
    """Another answer may have settled it meanwhile."""
    ours, theirs = (mover.unit.products[each.product_id] for each in (asked, other))
    return ours is not theirs and not mover.unit.verdicts.apart_from(ours.judged) & theirs.judged


def _ask_again(review: OpenReview, asked: StoredOffer, other_id: str, mover: Mover, reason: Reason) -> None:
    unit = mover.unit
    if asked.review_id == review.review_id:  # it stayed open, and may have followed the merge
        unit.keep_review(Review(review.review_id, asked.key, other_id, review.probability))
    elif not unit.products[asked.product_id].review_id:
        unit.open_review(asked, other_id, review.probability)
        asked.placement = "review"
        unit.keep(asked)
        mover.announce(asked, "review").reasons = [reason]

"""What a model has said of a pair that a person is asked about."""

from typing import NamedTuple

from offermatch.services.catalog.model_answers import AnswerLog
from offermatch.services.domain.offers import StoredOffer
from offermatch.services.domain.ports import Catalog
from offermatch.services.review.asking import gist


class Suggestion(NamedTuple):
    model: str
    same: bool | None  # None if it cannot tell
    reason: str


def suggestion_for(catalog: Catalog, left: StoredOffer, right: StoredOffer) -> Suggestion | None:
    """The latest answer on one of these offers and the other's product, if its offers still read as they did."""
    given = AnswerLog(catalog).about([left.key, right.key])
    offers = catalog.offers({pair.right_key for pair, _ in given})
    for pair, answer in reversed(given):
        own, other = (left, right) if pair.left_key == left.key else (right, left)
        named = offers.get(pair.right_key)
        stands = pair.state != "withdrawn" and answer.outcome not in ("sent", "unusable")
        if stands and named and named.product_id == other.product_id and gist(own, named) == pair.gist:
            return Suggestion(answer.model, answer.says(pair.place), answer.reason)
    return None

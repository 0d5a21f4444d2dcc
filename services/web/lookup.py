"""Which products an offer would compete for, and why. Nothing is written."""

import time
from collections.abc import Mapping

import msgspec

from offermatch.schemas.events import Origin, Product, Reason
from offermatch.services.deciding.contenders import Judgement
from offermatch.services.deciding.excerpt import Excerpts
from offermatch.services.deciding.reasons import reasons
from offermatch.services.deciding.unit_of_work import UnitOfWork
from offermatch.services.domain.changes import Changes, Refusal
from offermatch.services.domain.offers import Message, Placement
from offermatch.services.feeds.validation import validate
from offermatch.services.matcher import Matcher
from offermatch.services.web.problems import Problem

MOST_RANKED = 10
_NOBODY = "(look-up)"


class Ranked(msgspec.Struct):
    """A product that competes for the offer."""

    product: Product
    probability: float
    reasons: list[Reason]


class LookUp(msgspec.Struct):
    """What the policy would make of the offer, if it were new, and the products, best first."""

    outcome: Placement
    products: list[Ranked]
    attributes: dict[str, str]
    warnings: list[str]


def look_up(matcher: Matcher, fields: Mapping[str, object]) -> LookUp:
    named = {**fields, "shop": fields.get("shop") or _NOBODY, "offer_id": _NOBODY, "deleted": False}
    update = validate(Message(msgspec.json.encode(named), Origin()), time.time())
    if isinstance(update, Refusal):
        raise Problem(422, f"The offer cannot be read: {update.letter.detail}.")
    assert update.offer
    head, offers = matcher.catalog.head(), [update.offer]
    [profile] = matcher.encode(offers, matcher.extractor.read(offers))
    rows, read = matcher.rank([profile], head).rows, Excerpts(matcher.catalog)
    unit = UnitOfWork(read, Changes(), iter(()))
    unit.recall(read.offers((), rows))
    matcher.catalog.head()  # raises if the catalog has switched to another encoder meanwhile
    judgement = matcher.judge.following(head.relisted_share)(profile, unit.entrants(rows[0]))
    ranked = [
        Ranked(
            each.product.record(),
            round(each.probability, 4),
            reasons(profile, Judgement("new", [each]) if place else judgement),
        )
        for place, each in enumerate(judgement.contenders[:MOST_RANKED])
    ]
    return LookUp(
        judgement.placement, ranked, profile.extraction.shown(), [*update.warnings, *profile.extraction.warnings]
    )

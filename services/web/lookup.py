"""Which products an offer would compete for, and why. Nothing is written."""

from collections.abc import Mapping
from typing import Literal

import msgspec

from offermatch.schemas.events import Origin, Product, Reason
from offermatch.services.deciding.judgements import Judgement, examined
from offermatch.services.deciding.reasons import reasons
from offermatch.services.domain.changes import Refusal
from offermatch.services.domain.offers import Message, Placement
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

    outcome: Literal[Placement, "unmatched"]
    products: list[Ranked]
    attributes: dict[str, str]
    warnings: list[str]


def look_up(matcher: Matcher, fields: Mapping[str, object]) -> LookUp:
    named = {**fields, "shop": fields.get("shop") or _NOBODY, "offer_id": _NOBODY, "deleted": False}
    prepared = matcher.prepare([Message(msgspec.json.encode(named), Origin())])
    if isinstance(update := prepared.batch[0][1], Refusal):
        raise Problem(422, f"The offer cannot be read: {update.letter.detail}.")
    decided = matcher.rehearse(prepared)
    matcher.catalog.head()  # raises if the catalog has switched to another encoder meanwhile
    [judgement], [decision] = (
        decided.judgements.values(),
        [each for each in decided.changes.decisions if each.offer_id == _NOBODY],
    )
    stored = matcher.catalog.products([each.product.product_id for each in judgement.contenders])
    ranked = [
        Ranked(
            stored.get(each.product.product_id, each.product).record(),
            round(each.probability, 4),
            reasons(examined(matcher.judge, Judgement(judgement.profile, "new", [each])) if place else judgement),
        )
        for place, each in enumerate(judgement.contenders[:MOST_RANKED])
    ]
    return LookUp(
        "unmatched" if decision.outcome == "unmatched" else judgement.placement,
        ranked,
        judgement.profile.extraction.shown(),
        decision.warnings,
    )

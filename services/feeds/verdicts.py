"""A message becomes a verdict, or a dead letter with its cause. Whether it can stand is for the catalog to say."""

from typing import Any

from offermatch.schemas.inputs import OfferReference, Verdict
from offermatch.services.domain.changes import ReceivedVerdict, Refusal
from offermatch.services.domain.offers import REFERENCE_SHOP, Message, offer_key
from offermatch.services.feeds.bad_messages import BadMessage, wrong_type
from offermatch.services.feeds.validation import identifier, identify, read_fields, refuse

LONGEST_REVIEWER = 256  # bytes


def validate_verdict(message: Message) -> Verdict | Refusal:
    try:
        return _verdict(read_fields(message))
    except BadMessage as bad:
        return refuse(message, bad.cause, bad.detail)


def read_verdict(message: Message) -> ReceivedVerdict | Refusal:
    verdict = validate_verdict(message)
    if isinstance(verdict, Refusal):
        return verdict
    left, right = (offer_key(each.shop, each.offer_id) for each in (verdict.left, verdict.right))
    return ReceivedVerdict(left, right, verdict.same, verdict.reviewer, message)


def _verdict(fields: dict[str, Any] | None) -> Verdict:
    if fields is None:
        raise BadMessage(
            "missing_field", "a tombstone is not a verdict; to retract one, send it with `same` set to null"
        )
    left, right = _reference("left", fields.get("left")), _reference("right", fields.get("right"))
    if left == right:
        raise BadMessage("bad_value", "left and right name the same offer")
    # Only an explicit null retracts, so that a misspelt name cannot.
    if "same" not in fields:
        raise BadMessage("missing_field", "same is missing")
    if not isinstance(fields["same"], bool | None):
        raise wrong_type("same", fields["same"], "true, false or null")
    return Verdict(left, right, fields["same"], identifier("reviewer", fields.get("reviewer"), LONGEST_REVIEWER))


def _reference(side: str, value: object) -> OfferReference:
    if value is None:
        raise BadMessage("missing_field", f"{side} is missing")
    if not isinstance(value, dict):
        raise wrong_type(side, value, "an object")
    try:
        if value.get("shop") == REFERENCE_SHOP:  # an imported product with no offer yet, by its id
            return OfferReference(REFERENCE_SHOP, identify("datasheet", value.get("offer_id"))[1])
        return OfferReference(*identify(value.get("shop"), value.get("offer_id")))
    except BadMessage as bad:
        raise BadMessage(bad.cause, f"{side}.{bad.detail}") from None

"""A judgement in words."""

from collections.abc import Iterator

from offermatch.schemas.events import Reason
from offermatch.services.attributes.differences import Difference
from offermatch.services.attributes.phrasing import shared_codes
from offermatch.services.deciding.contenders import Contender, Judgement
from offermatch.services.deciding.contest import probability
from offermatch.services.domain.offers import Offer, Profile
from offermatch.services.pricing.check import PriceCheck

LISTED_WORDS = 5
LONGEST_QUOTE = 200
NOTICEABLE_EMBEDDING = 1.0  # log-odds
_ONE_SIDED = {"part": "is an accessory ({})", "made for": "is made for {}", "wording": 'says "{}"'}
_EVIDENCE = {
    "same_words": "the titles say the same",
    "same_gtin": "the barcode is the same",
    "other_gtin": "the barcodes differ",
    "same_picture": "the picture is the same",
    "similar_picture": "the pictures are alike",
}


def reasons(profile: Profile, judgement: Judgement) -> list[Reason]:
    if not judgement.contenders:
        return [Reason("no_candidate", "no known offer is close to this one")]
    return list(_reasons(profile, judgement, judgement.contenders[0]))


def price_warning(offer: Offer, check: PriceCheck) -> str:
    return f"the price {offer.price:,.2f} is far from the usual {check.usual:,.2f} {offer.currency or ''}".strip()


def _reasons(profile: Profile, judgement: Judgement, best: Contender) -> Iterator[Reason]:
    own, other = profile.extraction, best.closest.profile.extraction
    yield from (Reason("conflict", _difference(each)) for each in best.conflicts)
    if not best.conflicts:
        code = {"match": "similar", "review": "uncertain", "new": "dissimilar"}[judgement.placement]
        yield Reason(code, f"{min(probability(best.log_odds), 0.99):.0%} likely the same as {_title(best)}")
    named = {each.attribute for each in best.conflicts}
    for each in best.differences:
        if each.attribute not in named and (each in best.doubts or judgement.placement != "match"):
            yield Reason("difference", _difference(each))
    yield from (Reason(code, _EVIDENCE[code]) for code in best.closest.evidence if code in _EVIDENCE)
    if best.closest.embedding <= -NOTICEABLE_EMBEDDING:
        yield Reason("other_look", "the pictures seem to show different things")
    elif best.closest.embedding >= NOTICEABLE_EMBEDDING and "same_picture" not in best.closest.evidence:
        yield Reason("same_look", "the pictures seem to show the same thing")
    if shared := shared_codes(own, other):
        yield Reason("same_model", f"both name the model {max(shared, key=len).upper()}")
    if agreed := [f"{name} {', '.join(own.attributes[name])}" for name in best.agreed if name in own.attributes]:
        yield Reason("same_attributes", f"they agree on {'; '.join(agreed[:LISTED_WORDS])}")
    worded = any(each.attribute == "wording" for each in best.differences)
    if judgement.placement != "match" and not (best.conflicts or worded):
        for place, said, unsaid in (("this", own, other), ("the other", other, own)):
            if alone := [word for word in said.words if word not in unsaid.words and word not in unsaid.squashed]:
                yield Reason(
                    "other_words", f"only {place} offer says: {', '.join(alone[:LISTED_WORDS])}"[:LONGEST_QUOTE]
                )
    if best.same_shop:
        yield Reason("same_shop", "this shop already has an offer in that product")
    if judgement.price.status == "outlier":
        yield Reason("price_outlier", price_warning(profile.offer, judgement.price))
    if judgement.rival:
        yield Reason("close_rival", f"{_title(judgement.rival)} fits about as well")


def _title(contender: Contender) -> str:
    return f'"{contender.closest.profile.offer.title[:LONGEST_QUOTE]}"'


def _difference(difference: Difference) -> str:
    left, right = (" + ".join(values) or "not stated" for values in (difference.left, difference.right))
    if difference.attribute == "wording" and difference.left and difference.right:
        return f'this offer says "{left}" where the other says "{right}"'
    if difference.attribute in _ONE_SIDED:
        what, place = (left, "this") if difference.left else (right, "the other")
        return f"only {place} offer {_ONE_SIDED[difference.attribute].format(what)}"
    return f"{difference.attribute} differs: {right}, {left}"

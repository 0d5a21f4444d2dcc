"""A judgement in words."""

from collections.abc import Iterator

from offermatch.schemas.events import Reason
from offermatch.services.attributes.differences import Difference
from offermatch.services.attributes.phrasing import shared_codes
from offermatch.services.clustering.graph import AMBIGUOUS, FORBIDDEN, PRICE_OUTLIER
from offermatch.services.clustering.judge import Examined
from offermatch.services.deciding.judgements import Contender, Judgement
from offermatch.services.domain.offers import Extraction, Offer, Placement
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


def reasons(judgement: Judgement) -> list[Reason]:
    if not judgement.examined:
        return [Reason("no_candidate", "no known offer is close to this one")]
    return list(_reasons(judgement, judgement.contenders[0], judgement.examined))


def likelihood(placement: Placement, probability: float, title: str) -> Reason:
    code = {"match": "similar", "review": "uncertain", "new": "dissimilar"}[placement]
    return Reason(code, f'{min(probability, 0.99):.0%} likely the same as "{title[:LONGEST_QUOTE]}"')


def price_warning(offer: Offer, check: PriceCheck) -> str:
    return f"the price {offer.price:,.2f} is far from the usual {check.usual:,.2f} {offer.currency or ''}".strip()


def _reasons(judgement: Judgement, best: Contender, found: Examined) -> Iterator[Reason]:
    profile, matched = judgement.profile, judgement.placement == "match"
    own, other = profile.extraction, best.closest.profile.extraction
    yield from (Reason("conflict", _difference(each)) for each in found.conflicts)
    if not found.conflicts and best.flags & FORBIDDEN:
        yield Reason("conflict", "a verdict, an import or another of its offers keeps that product apart")
    elif not found.conflicts:
        yield likelihood(judgement.placement, best.probability, best.closest.profile.offer.title)
    named = {each.attribute for each in found.conflicts}
    for each in found.doubts if matched else found.differences:
        if each.attribute not in named:
            yield Reason("difference", _difference(each))
    yield from (Reason(code, _EVIDENCE[code]) for code in best.closest.evidence if code in _EVIDENCE)
    if best.closest.embedding <= -NOTICEABLE_EMBEDDING:
        yield Reason("other_look", "the pictures seem to show different things")
    elif best.closest.embedding >= NOTICEABLE_EMBEDDING and "same_picture" not in best.closest.evidence:
        yield Reason("same_look", "the pictures seem to show the same thing")
    if shared := shared_codes(own, other):
        yield Reason("same_model", f"both name the model {max(shared, key=len).upper()}")
    if agreed := [f"{name} {', '.join(own.attributes[name])}" for name in found.agreed if name in own.attributes]:
        yield Reason("same_attributes", f"they agree on {'; '.join(agreed[:LISTED_WORDS])}")
    if not (matched or found.conflicts):
        told = judgement.blamed if judgement.blamed and any(judgement.blamed) else _unshared(own, other)
        for place, words in zip(("this", "the other"), told, strict=True):
            if words:
                yield Reason("other_words", f"only {place} offer says: {words}"[:LONGEST_QUOTE])
    if best.product.shops.get(profile.offer.shop, 0) > matched:
        yield Reason("same_shop", "this shop already has an offer in that product")
    if judgement.price.status == "outlier":
        yield Reason("price_outlier", price_warning(profile.offer, judgement.price))
    elif best.flags & PRICE_OUTLIER and not found.conflicts:
        yield Reason("price_outlier", "the prices are far apart")
    if best.flags & AMBIGUOUS and not found.conflicts:
        rivals = [f'"{each.closest.profile.offer.title[:LONGEST_QUOTE]}"' for each in judgement.contenders[1:2]]
        yield Reason("close_rival", f"{(rivals or ['another product'])[0]} fits about as well")


def _unshared(*both: Extraction) -> list[str]:
    """For a pair of which the model does not say which words decided."""
    alone = ([word for word in said.words if word not in unsaid.squashed] for said, unsaid in (both, both[::-1]))
    return [", ".join(words[:LISTED_WORDS]) for words in alone]


def _difference(difference: Difference) -> str:
    left, right = (" + ".join(values) or "not stated" for values in (difference.left, difference.right))
    if difference.attribute == "wording" and difference.left and difference.right:
        return f'this offer says "{left}" where the other says "{right}"'
    if difference.attribute in _ONE_SIDED:
        what, place = (left, "this") if difference.left else (right, "the other")
        return f"only {place} offer {_ONE_SIDED[difference.attribute].format(what)}"
    return f"{difference.attribute} differs: {right}, {left}"

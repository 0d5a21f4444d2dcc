"""A product that competes for an offer: what speaks for it, what against, and where it stands."""

import math
from collections.abc import Sequence

from msgspec import Struct

from offermatch.services.attributes.differences import Difference
from offermatch.services.deciding.contest import RIVAL_REACH, Standing, probability, softplus
from offermatch.services.domain.offers import Placement, Profile
from offermatch.services.domain.products import ProductSummary
from offermatch.services.pricing.check import UNCHECKED, PriceCheck
from offermatch.services.scoring.evidence import PICTURES
from offermatch.services.scoring.scorer import HOPELESS, Candidate

SETTLED_BY_GTIN = ("brand", "wording", "count")
RELISTING_PRICE_GAP = 0.1
BY_GTIN_ALONE = 2.0  # log-odds: a pair that shares a barcode and stays below this has unrelated titles


class Contender(Struct, gc=False):
    """A product, with what speaks for and against it."""

    product: ProductSummary
    members: Sequence[Candidate]
    closest: Candidate
    log_odds: float
    same_shop: bool = False
    relisted: bool = False
    standing: Standing | None = None
    agreed: Sequence[str] = ()
    differences: Sequence[Difference] = ()  # from the closest member
    conflicts: Sequence[Difference] = ()
    doubts: Sequence[Difference] = ()
    other_option: bool = False  # one of the doubts is that it is another variant

    @property
    def probability(self) -> float:
        return 0.0 if self.conflicts else probability(self.log_odds)

    @property
    def shares_gtin(self) -> bool:
        return "same_gtin" in self.closest.evidence


class Judgement(Struct, gc=False):
    placement: Placement
    contenders: list[Contender]  # the one to join or to ask about comes first
    price: PriceCheck = UNCHECKED
    rival: Contender | None = None


def is_relisting(profile: Profile, other: Candidate) -> bool:
    """Equal titles alone, from one shop, are more often its name for several variants."""
    own, known = profile.offer, other.profile.offer
    if own.shop != known.shop or own.attributes != known.attributes:
        return False
    one_price = own.price and known.price and math.isclose(own.price, known.price, rel_tol=RELISTING_PRICE_GAP)
    telling = profile.extraction.codes or (profile.extraction.numbers and one_price)
    return "same_gtin" in other.evidence or ("same_words" in other.evidence and bool(telling))


def in_doubt(profile: Profile, best: Contender) -> bool:
    if best.shares_gtin and best.closest.log_odds < BY_GTIN_ALONE:
        return True
    if best.shares_gtin:
        # Sellers put one barcode on multipacks, bundles and editions too, so it settles only the weaker doubts.
        return any(each.kind != "hinted" and each.attribute not in SETTLED_BY_GTIN for each in best.doubts)
    if _by_picture_alone(profile, best.closest):
        return True
    gtin, known = profile.extraction.gtin, best.product.gtins
    return bool(best.doubts or (gtin and known and gtin not in known))


def _by_picture_alone(profile: Profile, other: Candidate) -> bool:
    """A placeholder is known for one only once several offers have it."""
    pictured = profile.extraction.picture and (other.embedding > 0 or any(each in PICTURES for each in other.evidence))
    return bool(pictured) and set(profile.extraction.words).isdisjoint(other.profile.extraction.words)


def standing_of(own: Contender, clear: Sequence[Contender], entered: Sequence[Contender]) -> Standing:
    best = own.members[0].log_odds
    if best <= HOPELESS:
        return Standing(
            best,
            best,
            dissent=1 - 1 / max(own.product.representatives, 1),
            same_shop=own.same_shop,
            relisted=own.relisted,
        )
    plausible = [member.log_odds for member in own.members if member.log_odds > HOPELESS]
    rival = shop_rival = -math.inf
    for each in clear:
        if not (each is own or each.same_shop or each.other_option) and each.members[0].log_odds > rival:
            rival = each.members[0].log_odds
    for each in entered:
        if each.same_shop and each is not own and each.members[0].log_odds > shop_rival:
            shop_rival = each.members[0].log_odds
    return Standing(
        best,
        sum(plausible) / len(plausible),
        math.log(len(plausible)),
        max(0.0, 1 - len(plausible) / max(own.product.representatives, 1)),
        softplus(rival),
        softplus(rival - best + RIVAL_REACH),
        softplus(shop_rival - best + RIVAL_REACH),
        own.same_shop,
        own.relisted,
    )

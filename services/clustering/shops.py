"""A shop seldom lists one product twice. One that often does gets a smaller same-shop penalty, and no other shop."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

from offermatch.services.clustering.graph import CONFLICT, DOUBT, RELISTED
from offermatch.services.clustering.parameters import FEW_OFFERS, SURE_EDGE, USUAL_RELISTING
from offermatch.services.domain.offers import Profile
from offermatch.services.domain.statistics import ShopCounts
from offermatch.services.scoring.scorer import Candidate


def repeats_its_shop(own: Profile, row: Sequence[Candidate], flags: Sequence[int]) -> bool:
    return any(
        flag & RELISTED or (each.log_odds > SURE_EDGE and not flag & (CONFLICT | DOUBT))
        for each, flag in zip(row, flags, strict=True)
        if each.profile.offer.shop == own.offer.shop
    )


def count_shops(shops: Sequence[str], repeats: Sequence[bool]) -> dict[str, ShopCounts]:
    repeated = Counter(shop for shop, repeat in zip(shops, repeats, strict=True) if repeat)
    return {shop: ShopCounts(offers, repeated[shop]) for shop, offers in Counter(shops).items()}


def add_counts(totals: dict[str, ShopCounts], more: Mapping[str, ShopCounts]) -> None:
    for shop, counts in more.items():
        known = totals.get(shop, ShopCounts())
        totals[shop] = ShopCounts(known.offers + counts.offers, known.relistings + counts.relistings)


def shop_penalty(counts: ShopCounts) -> float:
    """From 1 for a shop that never lists a thing twice, down to 0 for one that always does."""
    share = min(USUAL_RELISTING + counts.relistings / (counts.offers + FEW_OFFERS), 1.0)
    return math.log(share) / math.log(USUAL_RELISTING)

"""Ids by overlap with the products before: in a merge the oldest survives, and in a split the larger part keeps it.

An imported product's id outranks both rules: it stays with the product's reference offer and confirmed offers.
"""

from collections import Counter, defaultdict

from offermatch.services.deciding.grouping import Grouping
from offermatch.services.deciding.neighbourhood import Neighbourhood
from offermatch.services.domain.offers import REFERENCE_SHOP


def inherited_ids(around: Neighbourhood, grouping: Grouping) -> tuple[dict[int, str], dict[str, int]]:
    """The id of each changed group that gets an old one, and for each product the group that most of it went to."""
    unit = around.unit
    shares: dict[str, Counter[int]] = defaultdict(Counter)
    blocks: dict[str, int] = {}
    for group, keys in grouping.changed.items():
        for stored in filter(None, map(unit.offers.get, keys)):
            shares[stored.product_id][group] += 1
            if around.is_block(stored):
                blocks[stored.product_id] = group
    for product_id, group in blocks.items():
        shares[product_id][group] += unit.products[product_id].offer_count - shares[product_id].total()

    ids, heirs = _imported_ids(around, grouping, shares), {}
    for product in sorted((unit.products[each] for each in shares), key=unit.age):
        if not product.imported:
            own, named = shares[product.product_id], grouping.group_of.get(product.canonical.key)
            heirs[product.product_id] = heir = max(own, key=lambda each: (own[each], each == named))
            ids.setdefault(heir, product.product_id)
    return ids, heirs


def _imported_ids(around: Neighbourhood, grouping: Grouping, shares: dict[str, Counter[int]]) -> dict[int, str]:
    """The strongest claims are met first. A product that is left with no group stays, without offers."""
    claims: dict[tuple[str, int], list[int]] = defaultdict(lambda: [0, 0, 0])
    for key, product_id in grouping.imported.items():
        if (group := grouping.group_of[key]) in grouping.changed:
            claims[product_id, group][around.offers[key].offer.shop != REFERENCE_SHOP] += 1
    for product_id in [each for each in shares if around.unit.products[each].imported]:
        for group, share in shares[product_id].items():
            claims[product_id, group][2] = share
    # An unchanged group has its id already.
    taken = {product_id for key, product_id in grouping.imported.items() if _stays(around, grouping, key, product_id)}
    ids: dict[int, str] = {}
    for product_id, group in sorted(claims, key=claims.__getitem__, reverse=True):
        if group not in ids and product_id not in taken:
            ids[group] = product_id
            taken.add(product_id)
    return ids


def _stays(around: Neighbourhood, grouping: Grouping, key: str, product_id: str) -> bool:
    return grouping.group_of[key] not in grouping.changed and around.unit.offers[key].product_id == product_id

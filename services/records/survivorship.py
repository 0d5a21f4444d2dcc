"""A product's canonical record. A shop counts once, a tie changes nothing, and a reference offer wins."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from offermatch.services.domain.offers import REFERENCE_SHOP, Attributes, Profile
from offermatch.services.domain.products import CanonicalRecord, ProductSummary, commonest
from offermatch.services.domain.taxonomy import LEVEL
from offermatch.services.records import membership, source_offers
from offermatch.services.records.titles import best_title

QUORUM = 0.1  # the share of a product's shops that must state an attribute's value

Value = TypeVar("Value", bound=Hashable)
Said = tuple[Value | None, str]  # a value, and the shop that states it


def update_record(product: ProductSummary, sources: Sequence[Profile]) -> None:
    if len(sources) == 1:
        product.canonical, product.agreed = membership.canonical(sources[0]), {}
    else:
        product.canonical, product.agreed = _canonical(product.canonical, sources), _attributes(product, sources)


def recount(product: ProductSummary, members: Sequence[Profile]) -> None:
    """For a product whose members have all been read anew."""
    counted, by_key = membership.summary_of(members), {member.key: member for member in members}
    product.gtins, product.values = counted.gtins, counted.values
    for key in by_key:
        if key not in product.sources:
            source_offers.seat(product, key)
    update_record(product, [by_key[key] for key in product.sources])


def backers(said: Iterable[Said[Value]]) -> dict[Value, set[str]]:
    shops: dict[Value, set[str]] = {}
    for value, shop in said:
        if value:
            shops.setdefault(value, set()).add(shop)
    return shops


def brand_key(member: Profile) -> str | None:
    """Spellings of a brand share it. "Unbranded" has none."""
    return member.offer.brand and member.extraction.brand


def category_key(member: Profile) -> str | None:
    return member.offer.category and member.offer.category.casefold()


def picture_key(member: Profile) -> int | str | None:
    """Shops host the same picture under their own addresses."""
    url = membership.picture_of(member.offer)
    return url and (member.extraction.picture or url)


def _winner(said: Iterable[Said[Value]], sitting: Value | None) -> Value | None:
    shops = backers(said)
    return max(shops, key=lambda each: (REFERENCE_SHOP in shops[each], len(shops[each]), each == sitting), default=None)


def _canonical(old: CanonicalRecord, sources: Sequence[Profile]) -> CanonicalRecord:
    reference_offer = next((each for each in sources if each.offer.shop == REFERENCE_SHOP), None)
    leader = reference_offer or best_title(sources, old.key)
    brand = _text(sources, [each.offer.brand for each in sources], brand_key, old.brand) or leader.offer.brand
    category = _text(sources, [each.offer.category for each in sources], category_key, old.category)
    pictures = [membership.picture_of(each.offer) for each in sources]
    picture = _text(sources, pictures, picture_key, old.image_url)
    classified = None if reference_offer and reference_offer.offer.category else _classified(sources, old.classified)
    return CanonicalRecord(leader.key, leader.offer.title, brand, category, picture, classified)


def _text(
    sources: Sequence[Profile], texts: list[str | None], key: Callable[[Profile], Hashable], sitting: str | None
) -> str | None:
    """First what is meant, and then how it is written."""
    if len(distinct := set(filter(None, texts))) < 2:
        return next(iter(distinct), None)
    shops, meanings = [each.offer.shop for each in sources], list(map(key, sources))
    meant = _winner(zip(meanings, shops, strict=True), meanings[texts.index(sitting)] if sitting in distinct else None)
    spellings = [(text, shop) for text, shop, meaning in zip(texts, shops, meanings, strict=True) if meaning == meant]
    calm = next((text for text, _ in spellings if text and not text.isupper()), sitting)
    return _winner(spellings, calm if sitting and sitting.isupper() else sitting)


def _classified(sources: Sequence[Profile], sitting: str | None) -> str | None:
    """Level by level, so that members who differ in the leaf still count for its branch."""
    if len(distinct := {each.extraction.category for each in sources}) == 1:
        return distinct.pop()
    paths = [(each.extraction.category.split(LEVEL), each.offer.shop) for each in sources if each.extraction.category]
    old, path = (sitting or "").split(LEVEL), list[str]()
    while below := [(own, shop) for own, shop in paths if len(own) > len(path) and own[: len(path)] == path]:
        depth = len(path)
        said = [(own[depth], shop) for own, shop in below]
        path.append(_winner(said, old[depth] if depth < len(old) else None) or "")
    return LEVEL.join(path)


def _attributes(product: ProductSummary, sources: Sequence[Profile]) -> Attributes:
    # Where no shop has two offers, the running counts are of shops, also of those with no source offer.
    counts_shops = product.offer_count == len(product.shops) and not product.has_reference_offer
    referenced = [each.extraction.attributes for each in sources if each.offer.shop == REFERENCE_SHOP]
    agreed: Attributes = {}
    for name, stated in product.values.items():
        if max(stated.values()) < QUORUM * len(product.shops) and not any(name in each for each in referenced):
            agreed[name] = ()
        elif len(stated) > 1:
            sitting = product.agreed.get(name) or next(iter(stated))
            said = ((each.extraction.attributes.get(name), each.offer.shop) for each in sources)
            voted = None if counts_shops else _winner(said, sitting)
            most = max(stated.values())
            agreed[name] = voted or (sitting if stated.get(sitting) == most else commonest(stated))
    return agreed

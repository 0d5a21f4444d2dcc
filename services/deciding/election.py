"""A product's record, by agreement among shops. A shop counts once, a tie changes nothing, and a datasheet wins."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from offermatch.services.deciding import membership, panels
from offermatch.services.deciding.titles import best_title
from offermatch.services.domain.offers import DATASHEETS, Attributes, Profile
from offermatch.services.domain.products import Headline, ProductSummary, commonest
from offermatch.services.domain.taxonomy import LEVEL

Value = TypeVar("Value", bound=Hashable)
Said = tuple[Value | None, str]  # a value, and the shop that states it


def elect(product: ProductSummary, panel: Sequence[Profile]) -> None:
    if len(panel) == 1:
        product.headline, product.agreed = membership.headline(panel[0]), {}
    else:
        product.headline, product.agreed = _headline(product.headline, panel), _attributes(product, panel)


def recount(product: ProductSummary, members: Sequence[Profile]) -> None:
    """For a product whose members have all been read anew."""
    counted, by_key = membership.summary_of(members), {member.key: member for member in members}
    product.gtins, product.values = counted.gtins, counted.values
    for key in by_key:
        if key not in product.panel:
            panels.seat(product, key)
    elect(product, [by_key[key] for key in product.panel])


def backers(said: Iterable[Said[Value]]) -> dict[Value, set[str]]:
    shops: dict[Value, set[str]] = {}
    for value, shop in said:
        if value:
            shops.setdefault(value, set()).add(shop)
    return shops


def brand_key(member: Profile) -> str | None:
    """Spellings of a brand share it. "Unbranded" has none."""
    return member.offer.brand and member.reading.brand


def category_key(member: Profile) -> str | None:
    return member.offer.category and member.offer.category.casefold()


def picture_key(member: Profile) -> int | str | None:
    """Shops host the same picture under their own addresses."""
    url = membership.picture_of(member.offer)
    return url and (member.reading.picture or url)


def _winner(said: Iterable[Said[Value]], sitting: Value | None) -> Value | None:
    shops = backers(said)
    return max(shops, key=lambda each: (DATASHEETS in shops[each], len(shops[each]), each == sitting), default=None)


def _headline(old: Headline, panel: Sequence[Profile]) -> Headline:
    datasheet = next((each for each in panel if each.offer.shop == DATASHEETS), None)
    leader = datasheet or best_title(panel, old.key)
    brand = _text(panel, [each.offer.brand for each in panel], brand_key, old.brand) or leader.offer.brand
    category = _text(panel, [each.offer.category for each in panel], category_key, old.category)
    pictures = [membership.picture_of(each.offer) for each in panel]
    picture = _text(panel, pictures, picture_key, old.image_url)
    classified = None if datasheet and datasheet.offer.category else _classified(panel, old.classified)
    return Headline(leader.key, leader.offer.title, brand, category, picture, classified)


def _text(
    panel: Sequence[Profile], texts: list[str | None], key: Callable[[Profile], Hashable], sitting: str | None
) -> str | None:
    """First what is meant, and then how it is written."""
    if len(distinct := set(filter(None, texts))) < 2:
        return next(iter(distinct), None)
    shops, meanings = [each.offer.shop for each in panel], list(map(key, panel))
    meant = _winner(zip(meanings, shops, strict=True), meanings[texts.index(sitting)] if sitting in distinct else None)
    spellings = [(text, shop) for text, shop, meaning in zip(texts, shops, meanings, strict=True) if meaning == meant]
    calm = next((text for text, _ in spellings if text and not text.isupper()), sitting)
    return _winner(spellings, calm if sitting and sitting.isupper() else sitting)


def _classified(panel: Sequence[Profile], sitting: str | None) -> str | None:
    """Level by level, so that members who differ in the leaf still count for its branch."""
    if len(distinct := {each.reading.category for each in panel}) == 1:
        return distinct.pop()
    paths = [(each.reading.category.split(LEVEL), each.offer.shop) for each in panel if each.reading.category]
    old, path = (sitting or "").split(LEVEL), list[str]()
    while below := [(own, shop) for own, shop in paths if len(own) > len(path) and own[: len(path)] == path]:
        depth = len(path)
        said = [(own[depth], shop) for own, shop in below]
        path.append(_winner(said, old[depth] if depth < len(old) else None) or "")
    return LEVEL.join(path)


def _attributes(product: ProductSummary, panel: Sequence[Profile]) -> Attributes:
    # Where no shop has two offers, the running counts are of shops, also of those with no seat.
    counts_shops = product.offer_count == len(product.shops) and not product.has_datasheet
    agreed = {}
    for name, stated in product.values.items():
        if len(stated) > 1:
            sitting = product.agreed.get(name) or next(iter(stated))
            said = ((each.reading.attributes.get(name), each.offer.shop) for each in panel)
            voted = None if counts_shops else _winner(said, sitting)
            most = max(stated.values())
            agreed[name] = voted or (sitting if stated.get(sitting) == most else commonest(stated))
    return agreed

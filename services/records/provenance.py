"""Where each value of a product's record comes from."""

from collections.abc import Callable, Hashable, Sequence

from msgspec import Struct, field

from offermatch.services.domain.offers import REFERENCE_SHOP, Profile
from offermatch.services.domain.ports import Catalog
from offermatch.services.domain.products import ProductSummary
from offermatch.services.domain.taxonomy import LEVEL
from offermatch.services.records.membership import picture_of
from offermatch.services.records.survivorship import backers, brand_key, category_key, picture_key

MOST_READ = 200  # members, beside the source offers

Told = Callable[[Profile], str | None]


class Sourced(Struct):
    name: str  # a field of the record, or an attribute
    value: str
    shops: list[str]  # that state it, however they spell it
    dissent: dict[str, list[str]]  # other values, with their shops
    reference_offer: bool = field(name="datasheet")  # it is the imported product's own
    is_attribute: bool = False
    classified: bool = False  # the classifier made it of these shops' offers


def sources_of(catalog: Catalog, product: ProductSummary) -> list[Sourced]:
    read = catalog.offers({*product.sources, product.canonical.key}) | catalog.members([product.product_id], MOST_READ)
    members = [each for each in read.values() if each.product_id == product.product_id]
    record, classified = product.record(), product.canonical.classified
    fields: list[tuple[str, str | None, Told, Callable[[Profile], Hashable]]] = [
        ("title", record.title, lambda each: each.offer.title, lambda each: each.offer.title),
        ("brand", record.brand, lambda each: each.offer.brand, lambda each: brand_key(each) or each.offer.brand),
        ("category", record.category, lambda each: each.offer.category, category_key),
        ("image_url", record.image_url, lambda each: picture_of(each.offer), picture_key),
    ]
    if classified:
        fields[2] = ("category", classified, _classified_as(classified), _classified_as(classified))
    sources = [_sourced(members, name, value, told, meant) for name, value, told, meant in fields if value]
    for each in sources:
        each.classified = bool(classified) and each.name == "category"
    for name, value in record.attributes.items():
        sources.append(_sourced(members, name, value, _attribute(name), _attribute(name)))
        sources[-1].is_attribute = True
    return sources


def _attribute(name: str) -> Told:
    return lambda member: ", ".join(member.extraction.attributes.get(name, ()))


def _classified_as(path: str) -> Told:
    """A member that stopped higher on the same branch does not dissent."""
    return lambda member: (
        None if path.startswith(f"{member.extraction.category}{LEVEL}") else member.extraction.category
    )


def _sourced(
    members: Sequence[Profile], name: str, value: str, told: Told, meant: Callable[[Profile], Hashable]
) -> Sourced:
    winning = {meant(each) for each in members if told(each) == value}
    shops = backers(
        (told(each) and (value if meant(each) in winning else told(each)), each.offer.shop) for each in members
    )
    agreeing = shops.pop(value, set())
    dissent = {other: sorted(each - {REFERENCE_SHOP}) for other, each in shops.items()}
    return Sourced(name, value, sorted(agreeing - {REFERENCE_SHOP}), dissent, REFERENCE_SHOP in agreeing)

"""What a dialect file holds, and loading one. docs/dialects.md explains each key."""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field

from offermatch.services.domain.errors import OffermatchError

ATTRIBUTE = "attributes."
FIELDS = (
    *("shop", "offer_id", "sku", "title", "description", "brand", "gtin", "mpn", "category", "condition", "price"),
    *("sale_price", "sale_period", "sale_start", "sale_end", "on_sale", "discount_percent", "discount_amount"),
    *("net_price", "tax_rate", "surcharge", "installment_months", "installment_amount", "down_payment", "currency"),
    *("availability", "url", "image_url", "image_urls", "image_phash", "updated_at", "deleted"),
)
PLACEHOLDER = re.compile(r"\{(\w+)\}")
_KNOWN = Path(__file__).with_name("known")

Names = str | list[str]
Conditions = dict[str, str]  # a field, and a pattern for its whole text


class _Part(Struct, forbid_unknown_fields=True):
    pass


class Signs(_Part):
    """A file must show all of them. `a|b` is either."""

    root: str = ""
    names: list[str] = []
    fields: list[str] = []


class Pairs(_Part):
    """Attributes that a file names itself: in `each` element, in numbered columns, or packed into one `cell`."""

    each: Names = []
    name: Names = []
    value: Names = []
    unit: Names = []
    cell: Names = []
    pattern: str = ""
    omit: str = ""
    strip: str = ""


class Rule(_Part):
    when: Conditions = {}
    set: dict[str, str] = {}
    edited: Names = field(default=[], name="in")
    replace: str = ""
    replacement: str = field(default="", name="with")
    skip: str = ""
    refuse: str = ""
    note: str = ""


class Variants(_Part):
    """They are nested under `path`, or follow each other in a `group`, or `link` to a `parent` by one of its `keys`."""

    inherits: list[str] = []
    path: Names = []
    fields: dict[str, Names] = {}
    group: str = ""
    variant: Conditions = {}
    link: str = ""
    parent: Conditions = {}
    keys: list[str] = []


class Categories(_Part):
    """A list before an XML file's items, which name their category by its key."""

    items: str
    key: str
    parent: str = ""


class Dialect(_Part):
    name: str = ""
    recognise: list[Signs] = []
    items: Names = []
    namespace: str = ""
    needs_ids: bool = False
    ignore: list[str] = []
    fields: dict[str, Names] = {}
    attributes: list[Pairs] = []
    from_attributes: dict[str, Names] = {}
    categories: Categories | None = None
    variants: Variants = field(default_factory=Variants)
    rules: list[Rule] = []


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


@cache
def known() -> dict[str, Dialect]:
    return {path.stem: load(path) for path in sorted(_KNOWN.glob("*.toml"))}


def own_fields(dialect: Dialect) -> set[str]:
    """Those whose paths a user wrote, and may have misspelt."""
    built_in = [each.fields for each in known().values()]
    return {name for name, paths in dialect.fields.items() if all(paths != each.get(name) for each in built_in)}


def load(path: Path) -> Dialect:
    try:
        dialect = msgspec.convert(_extended(path), Dialect)
        _check(dialect)
    except (OSError, ValueError, re.error) as error:
        raise OffermatchError(f"{path} is not a valid dialect: {error}", "See docs/dialects.md.") from None
    return dialect


def _extended(path: Path) -> dict[str, Any]:
    own = tomllib.loads(path.read_text("utf-8-sig"))
    for table in (own, own.get("variants")):
        if isinstance(table, dict) and isinstance(fields := table.get("fields"), dict):
            _name_attributes(fields)
    if (name := own.pop("extends", None)) is None:
        return own
    if name not in (names := sorted(each.stem for each in _KNOWN.glob("*.toml"))):
        raise ValueError(f"it extends {name!r}, which is not one of {', '.join(names)}")
    base = _extended(_KNOWN / f"{name}.toml")
    for key in own.keys() & base.keys() - {"recognise", "items"}:
        if isinstance(own[key], dict) and isinstance(base[key], dict):
            own[key] = base[key] | own[key]
        elif isinstance(own[key], list) and isinstance(base[key], list):
            own[key] = base[key] + own[key]
    return base | own


def _name_attributes(fields: dict[str, Any]) -> None:
    """TOML reads `attributes.NAME` as a table, unless the whole key is quoted."""
    if isinstance(fields.get("attributes"), dict):
        fields |= {ATTRIBUTE + name: path for name, path in fields.pop("attributes").items()}


def _check(dialect: Dialect) -> None:
    """A misspelt field would otherwise lose its values in silence."""
    variants, rules = dialect.variants, dialect.rules
    conditions = [variants.variant, variants.parent, *(rule.when for rule in rules)]
    captured = [name for each in conditions for text in each.values() for name in re.compile(text).groupindex]
    for rule in rules:
        re.sub(rule.replace, rule.replacement, "")
    for pairs in dialect.attributes:
        re.compile(pairs.omit), re.compile(pairs.strip)
        if pairs.cell and not {"name", "value"} <= re.compile(pairs.pattern).groupindex.keys():
            raise ValueError("an attribute pattern needs the groups (?P<name>...) and (?P<value>...)")
    templates = " ".join([*variants.keys, *(text for rule in rules for text in rule.set.values())])
    used = {*(name for each in conditions for name in each), *PLACEHOLDER.findall(templates)}
    used |= {variants.group, variants.link, *(name for rule in rules for name in listed(rule.edited))}
    given = {*dialect.fields, *variants.fields, *dialect.from_attributes, *captured}
    given |= {name for rule in rules for name in rule.set}
    for name in sorted((used | set(variants.inherits)) - given | given - used):
        if name not in (*FIELDS, "", "attributes", "options", "has_parent") and not name.startswith(ATTRIBUTE):
            how = "and no rule uses it" if name in given else "and [fields] lacks it"
            raise ValueError(f"{name} is not a field of an offer, {how}")
    if not dialect.fields.get("title"):
        raise ValueError("[fields] names no title")

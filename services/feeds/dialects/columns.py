"""Which of a row's cells holds which field. A cell of XML or JSON may hold more cells, which a path reaches."""

import re
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from functools import lru_cache
from itertools import count
from typing import Any, NamedTuple

from offermatch.services.feeds.dialects.definition import Dialect, Names, Pairs, listed
from offermatch.services.feeds.tables import plain_name

Cells = Mapping[str, Any]
Steps = tuple[str, ...]
TEXT = ""  # the key of an XML element's own text

# As in "Price (EUR)", or "Preis in €" once that is a plain name.
_IN_CURRENCY = re.compile(r"(.+?)(?:in)?(eur|usd|gbp|chf|czk|pln|huf|sek|dkk|nok|ron|cad|aud|jpy|ils|inr|brl|rub|uah)")
_LONGEST_PACKED = 20_000  # characters of attributes in one cell, or under one name; an offer keeps far less


class Plan(NamedTuple):
    columns: list[tuple[str, Steps, str]]  # a name, the path below it, and its field; worst first
    currency: str | None
    pairs: list[tuple[Pairs, int]]  # with the number that stands for `#`, if any
    read: frozenset[str]


class Columns:
    """A dialect's own names, under those that the user has mapped."""

    def __init__(self, dialect: Dialect, mapped: Mapping[str, str], fields: Mapping[str, Names] | None = None) -> None:
        self._known = {field: listed(names) for field, names in (fields or dialect.fields).items()}
        self._mapped, self._pairs = mapped, dialect.attributes
        self._promoted = {
            plain_name(name): field for field, names in dialect.from_attributes.items() for name in listed(names)
        }
        # By the name that a row must have for it, so that a plan costs little however many names a dialect knows.
        self._sources: dict[str, list[tuple[int, int, Steps, str]]] = {}
        for order, (field, sources) in enumerate(self._known.items()):
            for rank, source in enumerate(sources):
                for name, *below in _readings(source):
                    self._sources.setdefault(name, []).append((order, -rank, tuple(below), field))
        self.plan = lru_cache(maxsize=1_024)(self._plan)

    def fields(self, names: Iterable[str]) -> set[str]:
        return {field for *_, field in self.plan(tuple(names)).columns}

    def pick(self, cells: Cells, parent: Cells | None = None, parent_title: object = None) -> dict[str, Any]:
        """Each field's best cell that is not empty. A variant's options may have their names in its parent's cells."""
        plan = self.plan(tuple(cells))
        fields: dict[str, Any] = {"currency": plan.currency} if plan.currency else {}
        for name, below, field in plan.columns:
            value = cells[name]
            if below or not isinstance(value, str):
                value = _value(value, below, field)
            if value or value == 0:
                fields[field] = value
        attributes: dict[str, str] = {}
        options = []
        for pairs, number in plan.pairs:
            for name, value in _pairs(pairs, number, cells, parent or {}):
                if promoted := self._promoted and self._promoted.get(plain_name(name)):
                    fields.setdefault(promoted, value)
                elif (name, value) != ("Title", fields.get("title", parent_title)):
                    options += [value] if number else []
                    if len(earlier := attributes.get(name, "")) < _LONGEST_PACKED:
                        attributes[name] = f"{earlier}, {value}" if earlier else value
        if attributes:
            given = fields.get("attributes")
            fields["attributes"] = attributes | given if isinstance(given, dict) else attributes
        return fields | {"options": "/".join(options)} if options else fields

    def _plan(self, names: tuple[str, ...]) -> Plan:
        present, currencies = {name: name for name in names}, {}
        for found in filter(None, map(_IN_CURRENCY.fullmatch, names)):
            currencies[found[0]] = found[2].upper()
            if any(field in ("price", "sale_price") for *_, field in self._sources.get(found[1], ())):
                present.setdefault(found[1], found[0])
        mapped = {
            field: (present[name], tuple(below), field)
            for field, source in self._mapped.items()
            for name, *below in _readings(source)
            if name in present
        }
        ranked = sorted((*each, column) for name, column in present.items() for each in self._sources.get(name, ()))
        columns = [(name, below, field) for _, _, below, field, name in ranked if field not in mapped]
        columns += mapped.values()
        prices = [name for name, _, field in columns if field == "price"]
        read, pairs = {name for name, *_ in columns}, []
        for each in self._pairs:
            sources = listed(each.each or each.cell or each.value)
            for number in count(1) if any("#" in source for source in sources) else [0]:
                if not (held := _first_steps(sources, number) & present.keys()):
                    break
                pairs.append((each, number))
                read |= held | (_first_steps(listed(each.name), number) if number else set())
        return Plan(columns, currencies.get(prices[-1]) if prices else None, pairs, frozenset(read))


def nodes_at(cells: Any, sources: Names, number: int = 0) -> list[Any]:
    """What lies at the first of these paths that leads anywhere."""
    paths = (steps for source in listed(sources) for steps in _readings(source, number))
    return next(filter(None, (_walk([cells], steps) for steps in paths)), [])


def text_at(cells: Any, sources: Names, number: int = 0) -> str:
    return next((str(each).strip() for each in _leaves(nodes_at(cells, sources, number))), "")


@lru_cache(maxsize=4_096)
def _readings(source: str, number: int = 0) -> tuple[Steps, ...]:
    """`price/value` is a path, but `Active (0/1)` is one column's name. `#` stands for the number."""
    source = source.replace("#", str(number)) if number else source
    return tuple(dict.fromkeys([(plain_name(source),), tuple(map(plain_name, source.split("/")))]))


def _first_steps(sources: Iterable[str], number: int) -> set[str]:
    return {steps[0] for source in sources for steps in _readings(source, number)}


def _walk(nodes: list[Any], steps: Steps) -> list[Any]:
    for at, step in enumerate(steps):
        if step.isdecimal() and (at or len(nodes) > 1):
            nodes = nodes[int(step) - 1 : int(step)]
        elif step != TEXT:
            nodes = [each for node in nodes if isinstance(node, dict) for each in listed(_child(node, step))]
    return [each for each in nodes if each not in ("", None)]


def _child(node: dict[Any, Any], step: str) -> Any:
    return node[step] if step in node else next((node[key] for key in node if plain_name(str(key)) == step), None)


def _leaves(nodes: list[Any]) -> Iterator[Any]:
    for node in nodes:
        node = node.get(TEXT) if isinstance(node, dict) else node
        if node not in ("", None) and not isinstance(node, list | dict):
            yield float(node) if isinstance(node, Decimal) else node


def _value(cell: Any, below: Steps, field: str) -> Any:
    nodes = _walk([{"cell": cell}], ("cell", *below))
    if field == "attributes":
        named = (each for each in nodes if isinstance(each, dict) and TEXT not in each and not isinstance(cell, list))
        return {key: float(each) if type(each) is Decimal else each for key, each in next(named, {}).items()}
    return list(_leaves(nodes)) if field == "image_urls" else next(_leaves(nodes), None)


def _pairs(pairs: Pairs, number: int, cells: Cells, parent: Cells) -> Iterator[tuple[str, str]]:
    if pairs.cell:
        packed = re.finditer(pairs.pattern, text_at(cells, pairs.cell)[:_LONGEST_PACKED])
        found = [(each["name"].strip('" '), each["value"].strip('" ')) for each in packed]
    elif pairs.each:
        found = [
            (text_at(node, pairs.name), f"{value} {text_at(node, pairs.unit)}".rstrip())
            for node in nodes_at(cells, pairs.each)
            if (value := text_at(node, pairs.value))
        ]
    elif value := text_at(cells, pairs.value, number):
        found = [
            (text_at(cells, pairs.name, number) or text_at(parent, pairs.name, number) or f"option{number}", value)
        ]
    else:
        return
    for name, value in found:
        if name and value and not (pairs.omit and re.fullmatch(pairs.omit, f"{name}={value[:1_000]}", re.I | re.S)):
            yield name, re.sub(pairs.strip, "", value) if pairs.strip else value

"""Which of a file's columns holds which field."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from offermatch.services.feeds.tables import plain_name

ATTRIBUTE = "attributes."
_NAMES: dict[str, dict[str, list[str]]] = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
FIELDS = [field for field in _NAMES["usual"] if not field.startswith(("attributes", "details"))]
# As in "Price (EUR)", or "Preis in €" once that is a plain name.
_IN_CURRENCY = re.compile(r"(.+?)(?:in)?(eur|usd|gbp|chf|czk|pln|huf|sek|dkk|nok|ron|cad|aud|jpy|ils|inr|brl)")


class Plan(NamedTuple):
    columns: list[tuple[str, str]]  # a name and its field, worst first
    currency: str | None


class Columns:
    """A format's own names, under those that the user has mapped."""

    def __init__(self, format: str, mapped: Mapping[str, str]) -> None:
        self._known = {field: list(map(plain_name, names)) for field, names in _NAMES[format].items()}
        self._mapped = {field: plain_name(column) for field, column in mapped.items()}
        self.plan = lru_cache(maxsize=1_024)(self._plan)

    def fields(self, names: Iterable[str]) -> set[str]:
        return {field for _, field in self.plan(tuple(names)).columns}

    def pick(self, cells: Mapping[str, Any]) -> dict[str, Any]:
        """Each field's best cell that is not empty."""
        columns, currency = self.plan(tuple(cells))
        fields = {field: value for name, field in columns if (value := cells[name]) or value == 0}
        return {"currency": currency} | fields if currency else fields

    def _plan(self, names: tuple[str, ...]) -> Plan:
        present = {name: name for name in names}
        currencies = {}
        for found in filter(None, map(_IN_CURRENCY.fullmatch, names)):
            currencies[found[0]] = found[2].upper()
            if found[1] in (*self._known["price"], *self._known.get("sale_price", ())):
                present.setdefault(found[1], found[0])
        chosen = self._known | {field: [name] for field, name in self._mapped.items() if name in present}
        columns = [(present[name], field) for field, each in chosen.items() for name in each[::-1] if name in present]
        prices = [name for name, field in columns if field == "price"]
        return Plan(columns, currencies.get(prices[-1]) if prices else None)

"""A file's rows, read by a dialect, as rows under the names of an offer's fields."""

import re
from collections.abc import Mapping
from pathlib import Path

from offermatch.services.feeds.dialects.columns import Columns
from offermatch.services.feeds.dialects.definition import Dialect, own_fields
from offermatch.services.feeds.dialects.price_columns import PriceColumns
from offermatch.services.feeds.dialects.rules import Fields, Rules
from offermatch.services.feeds.dialects.variants import Families, Parent
from offermatch.services.feeds.rows import BadRow, Hints, Row, Rows, Tally
from offermatch.services.feeds.tables import plain_name


class Reading:
    """`header` has a table's plain names, each with its spelling."""

    def __init__(self, path: Path, dialect: Dialect, hints: Hints, tally: Tally, header: Mapping[str, str]) -> None:
        self._dialect, self._tally, self._header = dialect, tally, header
        self._columns = Columns(dialect, hints.columns)
        self._variant_columns = Columns(dialect, hints.columns, dialect.variants.fields)
        self._rules = Rules(dialect.rules, hints.columns)
        wildcards = (".*".join(map(plain_name, each.split("*"))) for each in (*dialect.ignore, *hints.ignored))
        ignored = re.compile("|".join(wildcards))
        self._prices = PriceColumns(path, header, ignored)
        self._needed = self._columns.fields(header) | ({"offer_id"} if dialect.needs_ids else set())
        self._unfound = own_fields(dialect)
        if not dialect.recognise:  # a known format's other columns are known to be of no use
            read = self._columns.plan(tuple(header)).read
            tally.unread_columns = [header[name] for name in header if name not in read and not ignored.fullmatch(name)]

    def offers(self, rows: Rows) -> Rows:
        if "price" in self._needed and not self._dialect.variants.inherits:
            rows = map(self._reaching_its_price, rows)
        for row, parent in Families(self._dialect.variants, self._pick, self._tally).related(rows):
            if isinstance(row, BadRow):
                yield row
                continue
            if parent:
                row.cells = self._inheriting(row.cells, parent.fields)
            self._require_ids(row.cells)
            notes: list[str] = []
            rule = self._rules.apply(row.cells, notes)
            if not rule and parent and (hiding := self._rules.apply(dict(parent.fields), [])) and hiding.skip:
                rule = hiding
            if rule and rule.skip:
                self._tally.passed_over[rule.skip] += 1
            elif rule:
                yield row.refused(rule.refuse, "missing_field")
            else:
                for note in notes:
                    self._tally.repaired(row.line, note)
                yield row
        self._prices.check_end()
        self._tally.unfound_fields = sorted(self._unfound)

    def _pick(self, row: Row, parent: Parent | None) -> Fields:
        columns = self._variant_columns if parent else self._columns
        fields = columns.pick(row.cells, parent and parent.cells, parent and parent.fields.get("title"))
        if self._unfound:
            self._unfound.difference_update(fields)
        self._prices.check(row, columns.plan(tuple(row.cells)), fields)
        return fields

    def _reaching_its_price(self, row: Row | BadRow) -> Row | BadRow:
        width = len(self._header)
        if isinstance(row, Row) and len(row.cells) < width and "price" not in self._columns.fields(row.cells):
            return row.refused(f"it ends before its price, after {len(row.cells)} of {width} cells")
        return row

    def _inheriting(self, own: Fields, parent: Fields) -> Fields:
        inherited = {name: parent[name] for name in ("shop", *self._dialect.variants.inherits) if name in parent}
        fields = inherited | own | {"has_parent": "yes"}
        if isinstance(inherited.get("attributes"), dict) and isinstance(own.get("attributes"), dict):
            fields["attributes"] = inherited["attributes"] | own["attributes"]
        return fields

    def _require_ids(self, fields: Fields) -> None:
        """Once a file has shown that it has ids or shops, a row without one is bad, and gets none made up."""
        for name in ("offer_id", "shop"):
            if name in fields:
                self._needed.add(name)
            elif name in self._needed:
                fields[name] = fields.get("sku", "") if name == "offer_id" else ""

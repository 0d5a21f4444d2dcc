"""The three ways in which feeds tie a variant to its product: nested in it, in the rows after it, or by its key."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from offermatch.services.feeds.dialects.columns import Cells, nodes_at
from offermatch.services.feeds.dialects.definition import PLACEHOLDER, Variants
from offermatch.services.feeds.dialects.rules import Fields, Test, filled
from offermatch.services.feeds.rows import BadRow, Row, Rows, Tally
from offermatch.services.feeds.tables import plain_name
from offermatch.services.feeds.tidying import as_typed

PARENT = "parent of other rows"


class Parent(NamedTuple):
    fields: Fields
    cells: Cells


Related = Iterator[tuple[Row | BadRow, Parent | None]]  # each row has its own fields for cells


@dataclass
class Families:
    variants: Variants
    pick: Callable[[Row, Parent | None], Fields]
    tally: Tally

    def related(self, rows: Rows) -> Related:
        return (self._linked if self.variants.link else self._grouped if self.variants.group else self._nested)(rows)

    def _picked(self, row: Row, parent: Parent | None = None) -> Row:
        return Row(row.line, self.pick(row, parent), row.repair)

    def _nested(self, rows: Rows) -> Related:
        path = self.variants.path
        for row in rows:
            if isinstance(row, BadRow):
                yield row, None
            elif path and (nested := [each for each in nodes_at(row.cells, path) if isinstance(each, dict)]):
                parent = Parent(self.pick(row, None), row.cells)
                for each in nested:
                    cells = {plain_name(name): value for name, value in each.items()}
                    yield self._picked(Row(row.line, cells, row.repair), parent), parent
            else:
                yield self._picked(row), None

    def _grouped(self, rows: Rows) -> Related:
        """Where the dialect tells variants from other rows, a first row is an offer only if no variant follows it."""
        group, is_variant = self.variants.group, Test(self.variants.variant)
        parent: Parent | None = None
        held: Row | None = None
        for row in rows:
            if isinstance(row, BadRow):
                yield row, None
                continue
            own = self._picked(row, parent)
            if parent and group in own.cells and own.cells[group] == parent.fields.get(group):
                if held and is_variant.passed(own.cells) is not None:
                    self.tally.passed_over[PARENT] += 1
                    held = None
                yield own, parent
                continue
            if held:
                yield held, None
            parent, held = Parent(dict(own.cells), row.cells), own if self.variants.variant else None
            if not held:
                yield own, None
        if held:
            yield held, None

    def _linked(self, rows: Rows) -> Related:
        """A parent may come anywhere in the file, so the variants that come before theirs are given last."""
        is_parent, parents, waiting = Test(self.variants.parent), dict[str, Parent](), []
        for row in rows:
            if isinstance(row, BadRow):
                yield row, None
                continue
            own = self._picked(row)
            if is_parent.passed(own.cells) is not None:
                self.tally.passed_over[PARENT] += 1
                for key in self.variants.keys:
                    codes = {name: as_typed(str(own.cells.get(name, ""))) for name in PLACEHOLDER.findall(key)}
                    if all(codes.values()):
                        parents[filled(key, codes)] = Parent(own.cells, {})
            elif (key := as_typed(str(own.cells.get(self.variants.link, "")))) and key not in parents:
                waiting.append((own, key))
            else:
                yield own, parents.get(key)
        for own, key in waiting:
            if key not in parents:
                own.repair = "a variation was read without its parent, which the file lacks"
            yield own, parents.get(key)

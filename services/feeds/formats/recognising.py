"""Tells from a feed's content what kind of file it is and which dialect it has, and starts to read it."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from offermatch.services.domain.errors import OffermatchError
from offermatch.services.feeds.delimited import DELIMITERS
from offermatch.services.feeds.dialects.columns import Columns
from offermatch.services.feeds.dialects.definition import Dialect, Signs, known, listed
from offermatch.services.feeds.dialects.proposing import likely_item, proposal
from offermatch.services.feeds.dialects.reading import Reading
from offermatch.services.feeds.formats.json_ld import json_ld_rows
from offermatch.services.feeds.formats.json_lines import json_rows, message_rows
from offermatch.services.feeds.formats.xml_feeds import xml_rows
from offermatch.services.feeds.opening import Content
from offermatch.services.feeds.rows import Hints, NotUnderstood, Rows, Tally
from offermatch.services.feeds.tables import find_table, plain_name

MESSAGES, JSON_LINES = "offer messages", "JSON lines"
FORMATS = "docs/feeds.md lists the formats that are read. For another, give --dialect FILE: `convert` proposes one."
_CHECK_DIALECT = "It does not fit the dialect: check the dialect's `items`, `recognise` and title."
_UNPARSED = re.compile(r"<!--.*?(?:-->|\Z)|<!DOCTYPE[^\[<>]*\[.*?(?:\]\s*>|\Z)|<!\[CDATA\[.*?(?:\]\]>|\Z)", re.S)
_ELEMENT = re.compile(r"<((?:\w+:)?([\w.-]+))[\s/>]")
_PAGE = re.compile(r"<!doctype html|<html|ld\+json", re.I)
_OBJECT_LINE = re.compile(r'^\s?\{\s?"', re.M)
_ARRAY = re.compile(r"\[\s*(?:\{(?![^\n]*\]\n\{)|\]\s*\Z)")  # and not only a bad first line
_SECOND_OBJECT = re.compile(r"[^\n]*\}\s*\n\s*\{")
_NAME = re.compile(r'<(?:\w+:)?([\w.-]+)|"([^"]{1,200})"\s*:|\s([\w-]{1,200})=["\']')
_NO_TITLE_KEY = "is JSON whose objects have no key that is known as a title"
_SHOWN = 200  # characters of a header


def holds_messages(head: str) -> bool:
    return '"offer_id"' in head and ('"title"' in head or '"deleted"' in head) and bool(_OBJECT_LINE.search(head))


def feed_rows(content: Content, hints: Hints, tally: Tally) -> Rows:
    """Under the names of an offer's fields. Sets the tally's format."""
    head, file = content.head.lstrip(), _File(content, hints, tally)
    if head.startswith("<") and (rows := file.markup()):
        return rows
    if head.startswith(("{", "[")) and '"@type"' in head and not holds_messages(head) and not hints.dialects:
        return file.read("JSON-LD", known()["usual"], json_ld_rows(content, tally))
    if (_ARRAY.match(head) or (head.startswith("{") and not _SECOND_OBJECT.match(head))) and (rows := file.document()):
        return rows
    if not head.startswith("{") and (rows := file.table()):
        return rows
    if not head.startswith(("{", "[")) and not _OBJECT_LINE.search(head):
        if content.workbook or content.parquet or content.frame or any(each in head for each in DELIMITERS):
            raise file.unknown_table()
    elif hints.columns or (hints.dialects and not hints.shared) or not holds_messages(head):
        return file.json_lines()
    tally.format = MESSAGES
    return message_rows(content, bool(hints.currency))


@dataclass
class _File:
    content: Content
    hints: Hints
    tally: Tally

    def __post_init__(self) -> None:
        self._columns: dict[int, Columns] = {}

    def markup(self) -> Rows | None:
        content, markup = self.content, _UNPARSED.sub("", self.content.head)
        root, names = _ELEMENT.search(markup), _names(markup)
        if root and (dialect := self.dialect(names, root[2])):
            # Many files start with <shop> or <feed>. One that shows none of the dialect's items must show no others.
            has_items = any(plain_name(each.rpartition("/")[2]) in names for each in listed(dialect.items))
            if has_items or dialect.categories or markup.count(f"</{likely_item(markup)}>") < 2:
                content.require_its_encoding()
                return self.read("XML", dialect, xml_rows(content, root[1], dialect))
        if holds_messages(content.head) and not (root and root[2].lower() == "html"):
            return None
        content.require_its_encoding()
        if _PAGE.search(content.head):
            return self.read("a page with JSON-LD", known()["usual"], json_ld_rows(content, self.tally))
        cause = f"{content.path} is XML of an unknown kind" + (f", under <{root[1][:_SHOWN]}>" if root else "")
        item = likely_item(markup)
        proposed = proposal(xml_rows(content, root[1], Dialect(items=item)), item, root[2]) if root and item else None
        raise self.not_understood(cause, FORMATS, proposed)

    def document(self) -> Rows | None:
        """None for what may be JSON lines."""
        from offermatch.services.feeds.formats.json_documents import as_path, document_rows, objects_in

        content, is_array = self.content, self.content.head.lstrip().startswith("[")
        places, usual = objects_in(content.head), known()["usual"]
        if not is_array and (
            "offerid" in (top := places.get("", ())) or {"title", "offer_id"} <= self._fields(usual, top)
        ):
            return None
        arrays = [place for place in places if place.rpartition(".")[2] == "item"]
        dialect = self.dialect({name for names in places.values() for name in names}) or usual
        wanted = [plain_name(each) for each in listed(dialect.items)]
        named = [place for place in places if place and plain_name(as_path(place)) in wanted]
        # Of the outermost arrays, the one whose objects have the most fields: categories have names too.
        outer = [place for place in arrays if not any(place.startswith(f"{other}.") for other in arrays)]
        ranked = named or sorted(outer, key=lambda place: (-self._fit(places[place]), -len(places[place])))
        if not (ranked or is_array):
            return None
        content.require_its_encoding()
        rows = document_rows(content, ranked[0] if ranked else "item")
        if ranked and not self._fit(places[ranked[0]]):
            raise self.not_understood(f"{content.path} {_NO_TITLE_KEY}", FORMATS, proposal(rows, as_path(ranked[0])))
        return self.read("JSON", dialect, rows)

    def json_lines(self) -> Rows:
        names, rows = _names(self.content.head), json_rows(self.content)
        if names and not (self._fit(names) or names & {"offerid", "deleted"} or self.hints.columns):
            raise self.not_understood(f"{self.content.path} {_NO_TITLE_KEY}", FORMATS, proposal(rows))
        return self.read(JSON_LINES, replace(self.dialect(names) or known()["usual"], needs_ids=True), rows)

    def table(self) -> Rows | None:
        if not (table := find_table(self.content, self._fit)):
            return None
        self.content.require_its_encoding()
        return self.read(table.kind, self.dialect(table.header) or known()["usual"], table.rows, table.header)

    def unknown_table(self) -> NotUnderstood:
        self.content.require_its_encoding()
        table = find_table(self.content, lambda names: sum(name[:1].isalpha() for name in names))
        first = self.content.head.lstrip().partition("\n")[0] or ", ".join(table.header.values() if table else ())
        cause = f"{self.content.path} has no header with a title column" + (first and f". It starts: {first[:_SHOWN]}")
        proposed = proposal(table.rows, header=table.header) if table else None
        return self.not_understood(cause, "Add one, or name the column, as in --map title=NAME.", proposed)

    def not_understood(self, cause: str, remedy: str, proposed: str | None) -> NotUnderstood:
        """Whoever gave a dialect for this file must hear that it is at fault, and not be told to give one."""
        if self.hints.dialects and not self.hints.shared:
            remedy = _CHECK_DIALECT
        return NotUnderstood(cause, remedy, proposed)

    def read(self, kind: str, dialect: Dialect, rows: Rows, header: Mapping[str, str] | None = None) -> Rows:
        """A format with no header must show each mapped name near its start."""
        path, hints = self.content.path, self.hints
        if hints.dialects and not hints.shared and not any(dialect.fields is each.fields for each in hints.dialects):
            cause = f"{path} does not fit the dialect: it lacks the title, or what `recognise` asks for"
            raise OffermatchError(cause, "Check the dialect file.")
        if hints.columns and not hints.shared:
            present = set(header or _names(self.content.head))
            for column in hints.columns.values():
                if not present & {plain_name(column), plain_name(column.rpartition("/")[2])}:
                    raise OffermatchError(f"{path} has no column {column}", "Check the name given to --map.")
        self.tally.format = f"{dialect.name} {kind}".strip()
        return Reading(path, dialect, hints, self.tally, header or {}).offers(rows)

    def dialect(self, names: Collection[str], root: str = "") -> Dialect | None:
        """The user's, if one fits; otherwise the known one that shows the most signs. `root` is an XML file's."""
        for dialect in reversed(self.hints.dialects):
            if root and not dialect.items:
                continue
            if self._signs(dialect, names, root) if dialect.recognise else "title" in self._fields(dialect, names):
                return dialect
        best = max(known().values(), key=lambda dialect: self._signs(dialect, names, root))
        return best if self._signs(best, names, root) else None

    def _signs(self, dialect: Dialect, names: Collection[str], root: str) -> int:
        def shown(signs: Signs) -> bool:
            return (
                (bool(root) if signs.root == "*" else _either(signs.root, [plain_name(root)]))
                and all(_either(each, names) for each in signs.names)
                and all(self._fields(dialect, names) & set(each.split("|")) for each in signs.fields)
            )

        return max((1 + len(each.names) + len(each.fields) for each in dialect.recognise if shown(each)), default=0)

    def _fields(self, dialect: Dialect, names: Iterable[str]) -> set[str]:
        if id(dialect) not in self._columns:
            self._columns[id(dialect)] = Columns(dialect, self.hints.columns)
        return self._columns[id(dialect)].fields(names)

    def _fit(self, names: Collection[str]) -> int:
        """How well these names serve as a header."""
        fields = self._fields(self.dialect(names) or known()["usual"], names)
        return len(fields) if "title" in fields else 0


def _either(alternatives: str, names: Collection[str]) -> bool:
    return any(plain_name(each) in names for each in alternatives.split("|"))


def _names(head: str) -> set[str]:
    """Of the elements, attributes and keys."""
    return set(map(plain_name, set(map("".join, _NAME.findall(head)))))

"""The objects of an array in a JSON document, one at a time. An item's number stands for its line."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import ijson

from offermatch.services.domain.errors import OffermatchError
from offermatch.services.feeds.opening import Content
from offermatch.services.feeds.rows import LARGEST_ROW, BadRow, Row, Rows
from offermatch.services.feeds.tables import plain_name

_DEEPEST = 64
_LEVELS = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}
_NESTED_REMEDY = "Give the products as one array of objects."


def objects_in(head: str) -> dict[str, set[str]]:
    """Where a document's start has objects, as ijson spells such a place, and the plain names of their keys."""
    found: dict[str, set[str]] = {}
    with suppress(ijson.JSONError, UnicodeError, ArithmeticError, ValueError):
        for place, event, value in ijson.parse(head.encode(errors="replace"), buf_size=256):
            if place.count(".") > _DEEPEST:
                break
            if event == "map_key":
                found.setdefault(place, set()).add(plain_name(value))
    return found


def as_path(place: str) -> str:
    """As a dialect spells it: `data/products`, or `.` for the document itself."""
    return "/".join(step for step in place.split(".") if step != "item") or "."


def document_rows(content: Content, place: str) -> Rows:
    source, number = _Source(content), 0
    try:
        for number, item in enumerate(_items(source, place), 1):
            source.since_item = 0
            if isinstance(item, dict):
                yield Row(number, {plain_name(name): value for name, value in item.items()})
            else:
                yield BadRow(number, str(item)[:1_000], "wrong_type", "it is not a JSON object")
    except (ijson.JSONError, ArithmeticError, ValueError) as error:
        said = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else str(error)
        cause = f"{content.path} is cut off or is not JSON after item {number:,}: {said.strip().splitlines()[0]}"
        raise OffermatchError(cause, "Get a complete copy of the file, and run the command again.") from None


def _items(source: "_Source", place: str) -> Iterator[Any]:
    """The parser spells out the place of every value, which takes memory by the square of the depth."""

    def shallow(events: Iterator[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
        depth = 0
        for event in events:
            depth += _LEVELS.get(event[0], 0)
            if depth > _DEEPEST:
                raise OffermatchError(f"{source.content.path} nests deeper than {_DEEPEST} levels", _NESTED_REMEDY)
            yield event

    yield from ijson.items(ijson.parse(shallow(ijson.basic_parse(source, multiple_values=True))), place)


class _Source:
    """The text as UTF-8, whatever its file's encoding."""

    def __init__(self, content: Content) -> None:
        self.content, self.since_item = content, 0

    def read(self, size: int) -> bytes:
        text = self.content.text.read(size)
        self.since_item += len(text)
        if self.since_item > LARGEST_ROW + size:
            cause = f"{self.content.path} has an item, or a gap between items, of over {LARGEST_ROW:,} characters"
            raise OffermatchError(cause, _NESTED_REMEDY)
        return text.encode(errors="surrogateescape")

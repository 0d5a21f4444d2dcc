"""JSON lines: offermatch's own messages, or objects under other names."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import orjson

from offermatch.services.feeds.opening import Content
from offermatch.services.feeds.rows import BadRow, Row, Rows
from offermatch.services.feeds.tables import plain_name
from offermatch.services.feeds.validation import LARGEST_MESSAGE

_PRICE, _PRICE_IN_TEXT = re.compile(rb'"price"'), re.compile(rb'price"\s*:\s*"')


def byte_lines(content: Content) -> Iterator[tuple[int, bytes]]:
    """Less blank ones. One past the size limit is cut there, and bad bytes pass as they are."""
    for number, line in content.lines(LARGEST_MESSAGE):
        if not line.isspace():
            yield number, line.removesuffix("\n").encode(errors="surrogateescape")


def message_rows(content: Content, every_price: bool) -> Rows:
    """Each line goes on as it is, unless its price is changed. Only one in text can be in doubt."""
    priced = (_PRICE if every_price else _PRICE_IN_TEXT).search
    for number, line in byte_lines(content):
        yield Row(number, (_object(line) or {}) if priced(line) else {}, original=line)


def json_rows(content: Content) -> Rows:
    """By plain name."""
    for number, line in byte_lines(content):
        if (found := _object(line)) is None:
            # Validation has the words for what is wrong with it.
            yield BadRow(number, line.decode(errors="surrogateescape"), None, "it is not a JSON object")
        else:
            yield Row(number, {plain_name(name): value for name, value in found.items()})


def _object(line: bytes) -> dict[str, Any] | None:
    with suppress(orjson.JSONDecodeError):
        if len(line) <= LARGEST_MESSAGE and isinstance(found := orjson.loads(line), dict):
            return found
    return None

"""Avro records, read with the schema that they were written with."""

from collections.abc import Callable, Mapping
from io import BytesIO
from typing import Any

import fastavro
import numpy as np
import orjson

from offermatch.services.feeds.bad_messages import BadMessage
from offermatch.services.feeds.decimals import from_bytes
from offermatch.services.feeds.validation import DEEPEST_NESTING

_MOST_TYPES = 20_000  # in a schema, counting each use of a named one
_OURS = "offermatch"  # a logical type, so that other users of fastavro in this process keep theirs


def _decimal(data: bytes, schema: Any, _: object) -> object:
    return from_bytes(data, schema.get("scale", 0))


fastavro.read.LOGICAL_READERS |= {
    f"bytes-{_OURS}": _decimal,
    f"fixed-{_OURS}": _decimal,
    f"float-{_OURS}": lambda number, *_: float(str(np.float32(number))),  # 449.9, not 449.8999938964844
}


def avro_reader(text: str, references: Mapping[str, str]) -> Callable[[BytesIO], Any]:
    named: dict[str, Any] = {}
    for each in (*references.values(), text):
        schema = fastavro.parse_schema(orjson.loads(each), named)
    whole, _ = _Inliner(named).inline(schema, 0)
    parsed = fastavro.parse_schema(whole)
    return lambda content: fastavro.schemaless_reader(content, parsed)


class _Inliner:
    """Makes one schema of several, and refuses one with which a few bytes could take all memory or stack."""

    def __init__(self, named: dict[str, Any]) -> None:
        self._named, self._types = named, 0

    def inline(self, schema: Any, depth: int) -> tuple[Any, bool]:
        """Also says whether every value of it takes at least a byte."""
        self._types += 1
        if depth > DEEPEST_NESTING or self._types > _MOST_TYPES:
            raise BadMessage("too_large", "the message's schema contains itself, nests too deep, or is too large")
        if isinstance(schema, list):
            return [self.inline(each, depth + 1)[0] for each in schema], True
        schema = self._named.get(schema, {"type": schema}) if isinstance(schema, str) else schema
        own = {name: value for name, value in schema.items() if not name.startswith("__")}
        kind, takes_room = own["type"], own["type"] != "null" and own.get("size") != 0
        if "name" in own:
            own["name"] = f"type{self._types}"  # a name may be defined only once
        if kind == "float" or own.get("logicalType") == "decimal":
            own["logicalType"] = _OURS
        if kind in ("record", "error"):
            fields = {each["name"]: self.inline(each["type"], depth + 1) for each in own["fields"]}
            own["fields"] = [{"name": name, "type": each} for name, (each, _) in fields.items()]
            takes_room = any(each for _, each in fields.values())
        elif inner := {"array": "items", "map": "values"}.get(kind):
            own[inner], items_take_room = self.inline(own[inner], depth + 1)
            if kind == "array" and not items_take_room:
                raise BadMessage("too_large", "the message's schema has an array of values that take no bytes")
        return own, takes_room

"""Writes the JSON Schema files: `python -m offermatch.schemas.generate`."""

from pathlib import Path
from typing import Any

import msgspec
import orjson

from offermatch.schemas.events import DeadLetter, Decision, Event, Product
from offermatch.schemas.inputs import OfferMessage, Verdict

FOLDER = Path(__file__).with_name("json")
MESSAGES = {
    "offer": OfferMessage,
    "verdict": Verdict,
    "decision": Decision,
    "product": Product,
    "dead-letter": DeadLetter,
}
_TITLED_OR_DELETED = [
    {"required": ["title"], "properties": {"title": {"type": "string", "minLength": 1}}},
    {"required": ["deleted"], "properties": {"deleted": {"const": True}}},
]


def json_schema(message: type) -> dict[str, Any]:
    definitions = msgspec.json.schema(message)["$defs"]
    schema = definitions.pop(message.__name__)
    if message is OfferMessage:
        schema["anyOf"] = _TITLED_OR_DELETED
    if issubclass(message, Event):
        # Their defaults only stand in until the commit.
        schema["required"] = [*Event.__struct_fields__, *schema["required"]]
        for name in Event.__struct_fields__:
            del schema["properties"][name]["default"]
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "$defs": definitions}


def schema_files() -> dict[Path, bytes]:
    layout = orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE
    return {
        FOLDER / f"{name}.schema.json": orjson.dumps(json_schema(message), option=layout)
        for name, message in MESSAGES.items()
    }


if __name__ == "__main__":
    for path, content in schema_files().items():
        path.write_bytes(content)

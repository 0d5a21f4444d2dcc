"""The row inside a Kafka Connect or Debezium envelope."""

from typing import Any

from offermatch.services.feeds.bad_messages import BadMessage, wrong_type
from offermatch.services.feeds.decimals import from_base64

DELETED = "__deleted"  # as Debezium's own ExtractNewRecordState marks a deleted row
_DECIMAL = "org.apache.kafka.connect.data.Decimal"


def without_schema(content: Any) -> Any:
    """Connect's JsonConverter wraps a key or a value with its schema, which alone knows each decimal's scale."""
    if isinstance(content, dict) and "payload" in content and "schema" in content and "offer_id" not in content:
        return _typed(content["schema"], content["payload"])
    return content


def _typed(schema: object, value: Any) -> Any:
    if not isinstance(schema, dict):
        return value
    if schema.get("name") == _DECIMAL and isinstance(parameters := schema.get("parameters"), dict):
        return from_base64(value, parameters.get("scale"))
    if isinstance(value, dict) and isinstance(fields := schema.get("fields"), list):
        schemas = {str(each.get("field")): each for each in fields if isinstance(each, dict)}
        return {name: _typed(schemas.get(name), each) for name, each in value.items()}
    return value


def row_in(fields: dict[str, Any]) -> dict[str, Any]:
    """The very object that was given, if it is no envelope."""
    fields = _object("payload", without_schema(fields))
    if "op" not in fields or "offer_id" in fields or not fields.keys() & {"before", "after", "source"}:
        return fields
    match fields["op"]:
        case "c" | "r" | "u":
            return _object("after", fields.get("after"))
        case "d":
            return _object("before", fields.get("before")) | {DELETED: True}
        case "t":
            raise BadMessage("bad_value", "the table was truncated, which removes no offer: see `shop remove`")
    raise BadMessage("bad_value", f"Debezium's operation {fields['op']!r:.40} changes no row")


def _object(name: str, value: object) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise wrong_type(name, value, "an object")
    return value

"""Confluent's wire format: a zero and the schema's number before the content, or its GUID in a header."""

import confluent_kafka as kafka

_PREFIX_BYTES = 5


def framed_part(record: kafka.Message) -> bytes | None:
    """What must be unframed, with its schema's id in front: the value, or a tombstone's key."""
    value = record.value()
    content, header = (record.key(), "__key_schema_id") if value is None else (value, "__value_schema_id")
    if content is None:
        return None
    if isinstance(schema_id := dict(record.headers() or ()).get(header), bytes):
        return schema_id + content
    return content if is_framed(content) else None


def is_framed(content: bytes) -> bool:
    return len(content) >= _PREFIX_BYTES and content[0] == 0


def prefix(schema_id: int) -> bytes:
    return schema_id.to_bytes(_PREFIX_BYTES)


def without_prefix(event: bytes | None) -> bytes | None:
    return event[_PREFIX_BYTES:] if event and is_framed(event) else event

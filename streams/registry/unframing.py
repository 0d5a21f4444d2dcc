"""A framed value or key becomes JSON, which is then validated like any other message."""

import math
import time
from base64 import b64encode
from collections.abc import Callable
from functools import lru_cache
from io import BytesIO
from typing import Any

import orjson
from confluent_kafka.schema_registry.common.serde import SchemaId

from offermatch.services.domain.errors import Unavailable
from offermatch.services.domain.offers import Unframed
from offermatch.services.feeds.bad_messages import BadMessage
from offermatch.services.feeds.validation import LARGEST_MESSAGE
from offermatch.streams.registry.avro import avro_reader
from offermatch.streams.registry.client import Registry
from offermatch.streams.registry.protobuf import protobuf_reader

Reader = Callable[[bytes], bytes]

ASK_AGAIN_SECONDS = 5  # for a schema that was missing
_ID_BYTES = {0: 5, 1: 17}  # by the first byte: a number, or a GUID


class Unframer:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._reader = lru_cache(1_000)(self._open)
        self._failure = (b"", -math.inf, Unframed())  # the latest schema that gave no reader, when, and why

    def __call__(self, framed: bytes) -> Unframed:
        """Blocks for a new schema, and raises Unavailable. Any fault of the message is in the result."""
        schema_id = framed[: _ID_BYTES.get(framed[0], 0)] if framed else b""
        if self._failure[0] == schema_id and time.monotonic() < self._failure[1] + ASK_AGAIN_SECONDS:
            return self._failure[2]
        read = None
        try:
            read = self._reader(schema_id)
            if len(framed) > LARGEST_MESSAGE or len(content := read(framed)) > LARGEST_MESSAGE:
                raise BadMessage("too_large", f"the message, or its JSON, is larger than {LARGEST_MESSAGE:,} bytes")
            return Unframed(content)
        except Unavailable:
            raise
        except BadMessage as bad:
            failure = Unframed(fault=(bad.cause, bad.detail))
        except Exception as error:  # the decoders raise nearly every kind
            what = "the message does not fit its schema" if read else "the message's schema cannot be read"
            failure = Unframed(fault=("bad_value", f"{what}: {error!a:.500}"))
        if not read:
            self._failure = (schema_id, time.monotonic(), failure)
        return failure

    def _open(self, id_bytes: bytes) -> Reader:
        (schema_id := SchemaId("")).from_bytes(BytesIO(id_bytes))
        schema, start = self._registry.schema(schema_id), len(id_bytes)
        if schema.schema_type == "JSON":
            return lambda framed: framed[start:]
        text, references = schema.schema_str or "", self._registry.references(schema)
        if schema.schema_type != "PROTOBUF":
            read_avro = avro_reader(text, references)
            return lambda framed: _to_json(read_avro(BytesIO(framed[start:])))
        read_protobuf = protobuf_reader(text, references)

        def read(framed: bytes) -> bytes:
            content = (found := SchemaId("PROTOBUF")).from_bytes(BytesIO(framed))
            return _to_json(read_protobuf(content, found.message_indexes or ()))

        return read


def _to_json(record: Any) -> bytes:
    return orjson.dumps(record, default=lambda each: b64encode(each).decode())

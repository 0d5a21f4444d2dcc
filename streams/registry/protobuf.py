"""Protobuf messages, read with the descriptor that they were written with.

Confluent's deserializer needs a compiled class, and a worker has none for a shop's schema.
"""

from base64 import b64decode
from collections.abc import Callable, Mapping, Sequence
from io import BytesIO
from typing import Any

import confluent_kafka.schema_registry.protobuf  # noqa: F401  It loads the types that a registry takes as known
from google.protobuf import descriptor_pool, json_format, message_factory
from google.protobuf.descriptor_pb2 import FileDescriptorProto


def protobuf_reader(text: str, references: Mapping[str, str]) -> Callable[[BytesIO, Sequence[int]], Any]:
    """The reader takes the content, and the path to its message type within the file."""
    pool = descriptor_pool.DescriptorPool()
    for name, each in {**references, "the message's schema": text}.items():
        file = FileDescriptorProto.FromString(b64decode(each, validate=True))
        file.name = name
        _add(pool, file)

    def read(content: BytesIO, indexes: Sequence[int]) -> Any:
        names, types = [file.package] if file.package else [], file.message_type
        for index in indexes:
            names.append(types[index].name)
            types = types[index].nested_type
        kind = message_factory.GetMessageClass(pool.FindMessageTypeByName(".".join(names)))
        message = kind.FromString(content.read())
        return json_format.MessageToDict(message, preserving_proto_field_name=True, descriptor_pool=pool)

    return read


def _add(pool: descriptor_pool.DescriptorPool, file: FileDescriptorProto) -> None:
    for name in file.dependency:
        try:
            pool.FindFileByName(name)
        except KeyError:
            _add(pool, FileDescriptorProto.FromString(descriptor_pool.Default().FindFileByName(name).serialized_pb))
    pool.Add(file)

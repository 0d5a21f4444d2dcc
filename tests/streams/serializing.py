"""Shops' records, written by Confluent's own serializers."""

import json

from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format, timestamp_pb2
from google.type import money_pb2
from registry_support import PASSWORD

_MAKER = """name: "maker.proto" package: "shop" syntax: "proto3"
message_type { name: "Maker" field { name: "name" number: 1 type: TYPE_STRING } }"""
_LISTING = """name: "listing.proto" package: "shop" syntax: "proto3"
dependency: ["maker.proto", "google/protobuf/timestamp.proto", "google/type/money.proto"]
message_type { name: "Unused" }
message_type { name: "Feed" nested_type { name: "Listing"
  field { name: "offer_id" number: 1 type: TYPE_INT64 }
  field { name: "title" number: 2 type: TYPE_STRING }
  field { name: "price" number: 3 type: TYPE_MESSAGE type_name: ".google.type.Money" }
  field { name: "updated_at" number: 4 type: TYPE_MESSAGE type_name: ".google.protobuf.Timestamp" }
  field { name: "maker" number: 5 type: TYPE_MESSAGE type_name: ".shop.Maker" }
} }"""


def record(name, **fields):
    return {"type": "record", "name": name, "fields": [{"name": n, "type": kind} for n, kind in fields.items()]}


ROW = record(
    "shop.Row",
    offer_id="long",
    title="string",
    price=["null", {"type": "bytes", "logicalType": "decimal", "precision": 10, "scale": 2}],
    updated_at={"type": "long", "logicalType": "timestamp-millis"},
)
ENVELOPE = record("shop.Envelope", before=["null", "shop.Row"], after=["null", "shop.Row"], op="string")


class Shop:
    def __init__(self, url):
        self.client = SchemaRegistryClient({"url": url, "basic.auth.user.info": PASSWORD})

    def avro(self, schema, content, part="value", headers=None, **options):
        schema = schema if isinstance(schema, Schema) else json.dumps(schema)
        return AvroSerializer(self.client, schema, conf=options)(content, SerializationContext("t", part, headers))

    def avro_envelope(self, **content):
        """As Debezium's, with the row's schema as a reference."""
        self.client.register_schema("row", Schema(json.dumps(ROW), "AVRO"))
        schema = Schema(json.dumps(ENVELOPE), "AVRO", [SchemaReference("shop.Row", "row", 1)])
        return self.avro(schema, {"before": None, "after": None} | content)

    def json(self, content):
        schema = json.dumps({"title": "Offer", "type": "object"})
        return JSONSerializer(schema, self.client)(content, SerializationContext("t", "value"))

    def protobuf(self, **content):
        pool = descriptor_pool.DescriptorPool()
        for known in (timestamp_pb2, money_pb2):
            pool.AddSerializedFile(known.DESCRIPTOR.serialized_pb)
        for text in (_MAKER, _LISTING):
            pool.Add(text_format.Parse(text, descriptor_pb2.FileDescriptorProto()))
        kind = message_factory.GetMessageClass(pool.FindMessageTypeByName("shop.Feed.Listing"))
        return ProtobufSerializer(kind, self.client)(kind(**content), SerializationContext("t", "value"))

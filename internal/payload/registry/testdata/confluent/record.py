"""Writes recorded.json: messages made by Confluent's serializers, and the schemas that they registered.

The registry is the client's own in-memory one. It keeps a Protobuf schema as the serializer sent it, a descriptor in
base64, where Confluent's server would print it as text.
"""

import base64
import datetime
import importlib
import json
import pathlib
import sys
import tempfile
from decimal import Decimal
from uuid import UUID

import grpc_tools
from confluent_kafka import schema_registry as sr
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.confluent import meta_pb2
from confluent_kafka.schema_registry.confluent.type import decimal_pb2
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer, decimal_to_protobuf
from confluent_kafka.serialization import IntegerSerializer, MessageField, SerializationContext
from google.protobuf import any_pb2, descriptor_pb2
from google.type import date_pb2
from grpc_tools import protoc

HERE = pathlib.Path(__file__).parent
MADE_AT = datetime.datetime(2026, 3, 2, 6, 30, 0, 123456, datetime.timezone.utc)

registry = sr.SchemaRegistryClient.new_client({"url": "mock://"})
messages = {}


def compile_protos():
    """Returns the module of order.proto. Confluent's imports come from the descriptors in its package."""
    with tempfile.TemporaryDirectory() as out:
        built_in = descriptor_pb2.FileDescriptorSet()
        for module in (descriptor_pb2, meta_pb2, decimal_pb2):
            module.DESCRIPTOR.CopyToProto(built_in.file.add())
        pathlib.Path(out, "built_in").write_bytes(built_in.SerializeToString())
        includes = [HERE, pathlib.Path(grpc_tools.__file__).parent / "_proto", pathlib.Path(date_pb2.__file__).parents[2]]
        arguments = [f"-I{path}" for path in includes] + [f"--descriptor_set_in={out}/built_in", f"--python_out={out}"]
        if protoc.main(["protoc", *arguments, "customer.proto", "order.proto"]) != 0:
            sys.exit("protoc failed")
        # The generated code imports Confluent's modules by the names of their files.
        for name in ("confluent", "confluent.meta_pb2", "confluent.type", "confluent.type.decimal_pb2"):
            sys.modules[name] = importlib.import_module("confluent_kafka.schema_registry." + name)
        sys.path.insert(0, out)
        return importlib.import_module("order_pb2")


def text(data):
    return None if data is None else base64.b64encode(data).decode()


def record(name, topic, key=None, body=None):
    """Serializes a message. Its key and its body are each a serializer and a value, or None."""
    headers = []

    def serialize(part, field):
        if part is None:
            return None
        serializer, value = part
        return serializer(value, SerializationContext(topic, field, headers))

    messages[name] = {
        "topic": topic,
        "key": text(serialize(key, MessageField.KEY)),
        "body": text(serialize(body, MessageField.VALUE)),
        "headers": [{"key": header, "value": text(value)} for header, value in headers],
    }


def id_in_header(payload, context, schema_id):
    """Confluent's header serializer always writes the GUID. Its deserializers read an id there too."""
    context.headers.append(("__value_schema_id", schema_id.id_to_bytes()))
    return payload


BY_TOPIC = {"subject.name.strategy": sr.topic_subject_name_strategy}
BY_RECORD = {"subject.name.strategy": sr.record_subject_name_strategy}
GUID_IN_HEADER = BY_TOPIC | {"schema.id.serializer": sr.header_schema_id_serializer}
ID_IN_HEADER = BY_TOPIC | {"schema.id.serializer": id_in_header}


def record_avro():
    def avro(schema, value, conf=BY_TOPIC, references=()):
        return AvroSerializer(registry, sr.Schema(json.dumps(schema), "AVRO", list(references)), conf=conf), value

    def fields(**types):
        return [{"name": name, "type": of} for name, of in types.items()]

    def logical(base, logical_type, **more):
        return {"type": base, "logicalType": logical_type, **more}

    customer = {"type": "record", "name": "shop.Customer", "fields": fields(name="string")}
    registry.register_schema("customer", sr.Schema(json.dumps(customer), "AVRO"))
    references = [sr.SchemaReference("shop.Customer", "customer", 1)]
    schema = {"type": "record", "name": "shop.Order", "fields": fields(
        id="long",
        total=logical("bytes", "decimal", precision=10, scale=2),
        refund=["null", logical("fixed", "decimal", name="Refund", size=8, precision=12, scale=4)],
        due=logical("int", "date"),
        made_at=logical("long", "timestamp-micros"),
        seen_at=logical("long", "local-timestamp-millis"),
        opens=logical("int", "time-millis"),
        token=logical("string", "uuid"),
        counts={"type": "map", "values": "int"},
        customer="shop.Customer",
    )}
    order = {
        "total": Decimal("10.50"), "refund": Decimal("-0.0500"), "due": MADE_AT.date(), "made_at": MADE_AT,
        "seen_at": datetime.datetime(2026, 3, 2, 9, 30), "opens": datetime.time(9, 5), "token": UUID(int=1),
        "counts": {"bolt": 2}, "customer": {"name": "Ёж"},
    }
    key = {"type": "record", "name": "shop.OrderKey", "fields": fields(id="long")}
    # Avro writes these ids in three bytes, so with its prefix a key is as long as Java's long.
    record("avro", "avro", avro({"type": "long"}, 10001), avro(schema, order | {"id": 10001}, BY_TOPIC, references))
    record("avro with GUIDs", "avro", avro({"type": "long"}, 10002, GUID_IN_HEADER), avro(schema, order | {"id": 10002}, GUID_IN_HEADER, references))
    record("avro with an id", "avro", None, avro(schema, order | {"id": 10003}, ID_IN_HEADER, references))
    record("avro tombstone", "avro", avro({"type": "long"}, 10001))
    record("avro key by record name", "other", avro(key, {"id": 10003}, BY_RECORD))
    record("avro bytes", "bytes", (IntegerSerializer(), 1), avro({"type": "bytes"}, b"\x01\x02\x03"))


def record_protobuf():
    shop = compile_protos()

    def protobuf(message, conf=BY_TOPIC):
        return ProtobufSerializer(type(message), registry, conf), message

    def order(number):
        known = any_pb2.Any()
        known.Pack(shop.Order.Shipped(carrier="post"))
        unknown = any_pb2.Any(type_url="type.googleapis.com/other.Thing", value=b"\x08\x01")
        return shop.Order(
            id=number, counts={"bolt": 2}, total=decimal_to_protobuf(Decimal("10.50"), 2), made_at=MADE_AT,
            due={"year": 2026, "month": 3, "day": 2}, customer={"name": "Ёж"}, note={"value": ""}, extras=[known, unknown],
            fee={"currency_code": "EUR", "units": -1, "nanos": -750_000_000}, opens={"hours": 9, "minutes": 5},
            seen_at={"year": 2026, "month": 3, "day": 2, "hours": 9, "minutes": 30, "utc_offset": {"seconds": 10800}},
        )

    record("protobuf", "protobuf", protobuf(shop.OrderKey(id=1)), protobuf(order(1)))
    record("protobuf with GUIDs", "protobuf", protobuf(shop.OrderKey(id=2), GUID_IN_HEADER), protobuf(order(2), GUID_IN_HEADER))
    record("protobuf with an id", "protobuf", None, protobuf(order(3), ID_IN_HEADER))
    record("protobuf tombstone", "protobuf", protobuf(shop.OrderKey(id=2), GUID_IN_HEADER))
    record("protobuf nested after a map", "protobuf", None, protobuf(shop.Order.Shipped(carrier="post")))
    record("protobuf nested last", "protobuf", None, protobuf(shop.Order.Returned(reason="late"), GUID_IN_HEADER))
    record("protobuf of no bytes", "protobuf", None, protobuf(shop.OrderKey(), GUID_IN_HEADER))


def record_json():
    schema = json.dumps({"title": "Order", "type": "object"})
    record("json", "json", None, (JSONSerializer(schema, registry, conf=BY_TOPIC), {"id": 1}))


def registered():
    for subject in sorted(registry.get_subjects()):
        for version in registry.get_versions(subject):
            found = registry.get_version(subject, version)
            yield {"subject": subject, "version": version, "id": found.schema_id, "guid": found.guid, **found.schema.to_dict()}


record_avro()
record_protobuf()
record_json()
recorded = {"schemas": list(registered()), "messages": messages}
(HERE / "recorded.json").write_text(json.dumps(recorded, indent=1) + "\n")

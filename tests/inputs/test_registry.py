"""Avro and Protobuf. With TEST_SCHEMA_REGISTRY set to a real registry's address, tests of `url` use that."""

import base64
import gzip
import io
import json
import os
import shutil
import subprocess
import sys
import uuid
from datetime import datetime
from decimal import Decimal

import fastavro
import pytest
from confluent_kafka.schema_registry import (
    Schema,
    SchemaReference,
    SchemaRegistryClient,
    header_schema_id_serializer,
)
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from stream_al.errors import RefusedError, StreamALError, UnavailableError
from stream_al.inputs import Decoder, InputSettings
from stream_al.messages import StateEvent
from tests.inputs.reading import at, decoder, event, read, record, refusal, rows
from tests.inputs.registry import BY_TOPIC, STATE_FIELDS, MockRegistry, avro_record, avro_writer, context
from tests.inputs.test_fuzz import assert_safe
from tests.tools import need

T = 1_773_133_200_000
STATE = {"machine": "wash", "state": "lack", "timestamp": T}
LACK = StateEvent(timestamp=at(T), machine="wash", state="lack")
STATE_SCHEMA = avro_record("State", STATE_FIELDS)
PROTOS = {
    "unit.proto": 'syntax = "proto3"; package plant; message Unit { string name = 1; }',
    "report.proto": """syntax = "proto3"; package plant;
        import "unit.proto";
        import "google/protobuf/timestamp.proto";
        message Row { string id = 1; map<string, double> features = 2; }
        message Line {
          message Other {}
          message Report {
            enum State { UNDEFINED = 0; EXECUTE = 6; }
            Unit unit = 1; google.protobuf.Timestamp timestamp = 2;
            State state = 3; int64 code = 4; double speed = 5;
          }
        }""",
}
BY_UNIT = [{"state_table": "packml", "fields": {"machine": "unit.name"}}]


@pytest.fixture
def registry():
    with MockRegistry() as registry:
        yield registry


@pytest.fixture
def url(registry):
    return os.environ.get("TEST_SCHEMA_REGISTRY", registry.url)


@pytest.fixture(scope="module")
def message_class(tmp_path_factory):
    folder = tmp_path_factory.mktemp("protos")
    for name, text in PROTOS.items():
        (folder / name).write_text(text)
    command = [sys.executable, "-m", "grpc_tools.protoc", "-I.", "--include_imports", "-oout", "report.proto"]
    subprocess.run(command, cwd=folder, check=True)
    pool = descriptor_pool.DescriptorPool()
    for file in descriptor_pb2.FileDescriptorSet.FromString((folder / "out").read_bytes()).file:
        pool.Add(file)
    return lambda name: message_factory.GetMessageClass(pool.FindMessageTypeByName(f"plant.{name}"))


def protobuf_bytes(url, message):
    return ProtobufSerializer(type(message), SchemaRegistryClient({"url": url}), BY_TOPIC)(message, context())


def by_hand(registry, schema, body, **entry):
    return b"\0" + registry.add("s", {"schema": schema} | entry)["id"].to_bytes(4) + body


def test_avro_with_logical_types_and_a_key(url):
    fields = {
        "machine": "string",
        "state": {"type": "enum", "name": "States", "symbols": ["productive", "lack"]},
        "timestamp": {"type": "long", "logicalType": "local-timestamp-micros"},
        "code": ["null", "int"],
        "speed": {"type": "bytes", "logicalType": "decimal", "precision": 6, "scale": 2},
    }
    data = avro_writer(url, avro_record("Full", fields))(
        STATE | {"timestamp": datetime(2026, 3, 10, 10), "code": 311, "speed": Decimal("12.50")}
    )
    key = avro_writer(url, avro_record("Key", {"line": "string"}), context("key"))({"line": "l7"})
    found = event(data, {"schema_registry_url": url, "zone": "Europe/Berlin"}, key=key)
    assert found == StateEvent(
        stream="l7", timestamp=at(T), machine="wash", state="lack", code="311", speed=12.5
    )


def test_avro_with_a_reference_through_a_source(url):
    subject, inner = uuid.uuid4().hex, json.dumps(STATE_SCHEMA | {"namespace": "plant"})
    SchemaRegistryClient({"url": url}).register_schema(subject, Schema(inner, "AVRO"))
    outer = json.dumps(avro_record("Change", {"after": ["null", "plant.State"]}))
    data = avro_writer(url, Schema(outer, "AVRO", [SchemaReference("plant.State", subject, 1)]))(
        {"after": STATE}
    )
    assert event(data, {"schema_registry_url": url, "sources": [{"preset": "debezium"}]}) == LACK


def test_a_label_in_avro(url):
    data = avro_writer(url, avro_record("Label", {"id": "string", "label": "string"}))(
        {"id": "7", "label": "ok"}
    )
    assert decoder(schema_registry_url=url).label(record(data)).label == "ok"
    with pytest.raises(RefusedError):
        Decoder.without_registry(InputSettings(schema_registry_url=url), None).label(record(data))


def test_a_schema_id_in_a_header(registry):
    where = context(headers=[])
    data = avro_writer(
        registry.url, STATE_SCHEMA, where, **{"schema.id.serializer": header_schema_id_serializer}
    )(STATE)
    assert where.headers[0][0] == "__value_schema_id"
    assert event(data, {"schema_registry_url": registry.url}, headers=where.headers) == LACK


@pytest.mark.parametrize("as_text", [False, True])
def test_protobuf(registry, url, message_class, as_text):
    report = message_class("Line.Report")(
        unit={"name": "wash"}, timestamp={"seconds": T // 1000}, state=6, code=2**60
    )
    written = [
        protobuf_bytes(registry.url, m) for m in (report, message_class("Row")(id="7", features={"a": 0}))
    ]
    if not as_text:
        url = registry.url
    else:  # As a registry gives them, whatever was registered.
        client, unit = SchemaRegistryClient({"url": url}), uuid.uuid4().hex
        client.register_schema(unit, Schema(PROTOS["unit.proto"], "PROTOBUF"))
        schema = Schema(PROTOS["report.proto"], "PROTOBUF", [SchemaReference("unit.proto", unit, 1)])
        number = client.register_schema(uuid.uuid4().hex, schema)
        written = [b"\0" + number.to_bytes(4) + data[5:] for data in written]
    reader = decoder(schema_registry_url=url, sources=BY_UNIT)
    (state,), (row,) = (reader.events(record(data)) for data in written)
    assert state == StateEvent(timestamp=at(T), machine="wash", state="productive", code=str(2**60), speed=0)
    assert (row.id, row.features) == ("7", {"a": 0})


def test_protobuf_as_kafka_connect_writes_it(registry):
    schema = """syntax = "proto3"; import "confluent/meta.proto"; import "confluent/type/decimal.proto";
        import "google/type/date.proto";
        message Value { confluent.type.Decimal torque = 1 [(confluent.field_meta) = {doc: "Nm"}]; }"""
    data = by_hand(registry, schema, b"\0\x0a\x06\x0a\x02\x04\xd2\x18\x02", schemaType="PROTOBUF")
    source = {"fields": {"features": "torque"}}
    assert event(data, {"schema_registry_url": registry.url, "sources": [source]}).features == {
        "torque": 12.34
    }


def test_a_schema_is_fetched_once_and_json_needs_none(registry):
    data, reader = avro_writer(registry.url, STATE_SCHEMA)(STATE), decoder(schema_registry_url=registry.url)
    registry.requests.clear()
    for value in (data, data, STATE, b"\0\0\0\0\x63" + json.dumps(STATE).encode()):
        assert reader.events(record(value)) == [LACK]
    assert registry.requests == ["/schemas/ids/1?subject=events-value", "/schemas/ids/1"]


def test_a_schema_that_the_registry_does_not_have(url):
    assert "does not have it" in refusal(b"\0\0\x0f\0\0\x02", {"schema_registry_url": url})


@pytest.mark.parametrize(
    ("schema", "body", "expected"),
    [
        (STATE_SCHEMA, b"\x08wa", "do not fit"),
        (STATE_SCHEMA, b"\0\0\0\0", "left over"),
        (avro_record("Node", {"next": ["null", "Node"]}), b"\x02" * 500_000, "recursive"),
        ({"type": "array", "items": "null"}, b"\xfe" * 8 + b"\x01", "always empty"),
        ("message {;", b"\0", "cannot be used: 1:9: Expected"),
        ('import "../other.proto";', b"\0", "not among its references"),
        ('syntax = "proto3"; message A {}', b"\x02\x08", "do not fit"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_cannot_be_read_is_refused(registry, schema, body, expected):
    data = by_hand(registry, schema if isinstance(schema, str) else json.dumps(schema), body)
    assert expected in refusal(data, {"schema_registry_url": registry.url})


def test_damaged_bytes(registry, message_class):
    whole = [
        avro_writer(registry.url, STATE_SCHEMA)(STATE),
        protobuf_bytes(registry.url, message_class("Row")(id="7")),
    ]
    reader = decoder(schema_registry_url=registry.url)

    @settings(suppress_health_check=list(HealthCheck))
    @given(st.sampled_from(whole), st.integers(5, 20), st.binary(max_size=12))
    def check(data, cut, junk):
        assert_safe(reader.events(record(data[:cut] + junk)))

    check()


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ("hang up", "closed connection"),
        ((503, {}), "HTTP 503"),
        ((429, {}), "HTTP 429"),
        ((403, {"error_code": 40301}), "may not read"),
        ((404, b"<html>"), "check the address"),
        ((200, b"<html>"), "holds no schema"),
    ],
)
def test_a_registry_that_is_away_refuses_nothing(registry, fault, expected):
    data, reader = avro_writer(registry.url, STATE_SCHEMA)(STATE), decoder(schema_registry_url=registry.url)
    registry.fault = fault
    with pytest.raises(
        UnavailableError, match=f"waiting for the schema registry at {registry.url}: .*{expected}"
    ):
        reader.events(record(data))
    registry.fault = None
    assert reader.events(record(data)) == [LACK]


def test_no_record_passes_for_an_absent_registry(registry):
    reader, registry.routes = decoder(schema_registry_url=registry.url), ["ids"]
    guid = b"\1" + bytes(range(16))
    assert reader.events(record(STATE | {"stream": "default"}, guid)) == [LACK]
    assert [reader.events(record(data))[0].reason for data in (guid, b"\0\xff\0\0\0\2")] == ["malformed"] * 2
    assert not registry.requests
    assert "HTTP 404" in str(reader.events(record(b"\2", headers=[("__value_schema_id", guid)]))[0])


def test_a_second_address_stands_in(registry):
    with MockRegistry() as broken:
        broken.fault = 500, {}
        data = avro_writer(registry.url, STATE_SCHEMA)(STATE)
        assert event(data, {"schema_registry_url": f"{broken.url},{registry.url}/"}) == LACK


def test_sign_in(registry, write):
    data, plain = avro_writer(registry.url, STATE_SCHEMA)(STATE), {"schema_registry_url": registry.url}
    registry.authorization = "Basic " + base64.b64encode("plant:geh€im".encode()).decode()
    password = write("wrong\n")
    reader = decoder(**plain, schema_registry_username="plant", schema_registry_password_file=password)
    with pytest.raises(UnavailableError, match=r"refuses the sign-in$"):
        reader.events(record(data))
    write("geh€im\n")
    assert reader.events(record(data)) == [LACK]
    registry.authorization = "Bearer abc"
    assert event(data, plain | {"schema_registry_token": "abc"}) == LACK


def test_tls_with_a_client_certificate(registry, tmp_path):
    need(None if shutil.which("openssl") else "TLS tests need openssl (apt-get install openssl)")
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        ["openssl", *request.split(), "-keyout", key, "-out", cert], check=True, capture_output=True
    )
    data = avro_writer(registry.url, STATE_SCHEMA)(STATE)
    with MockRegistry((cert, key)) as secured:
        secured.schemas, given = registry.schemas, {"schema_registry_url": secured.url}
        with pytest.raises(UnavailableError, match="not trusted"):
            event(data, given)
        with pytest.raises(UnavailableError):
            event(data, given := given | {"schema_registry_ca_file": cert})
        assert (
            event(data, given | {"schema_registry_cert_file": cert, "schema_registry_key_file": key}) == LACK
        )


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"schema_registry_url": "registry:8081"}, "expected an address"),
        ({"schema_registry_url": "https://me:secret@registry"}, "settings of their own"),
        ({"schema_registry_username": "me"}, "go together"),
    ],
)
def test_settings_that_cannot_work(given, expected):
    with pytest.raises(ValidationError, match=expected):
        InputSettings(**given)


def avro_file(fields, messages, codec="null"):
    fastavro.writer(file := io.BytesIO(), avro_record("Row", fields), messages, codec, sync_interval=50)
    return file.getvalue()


@pytest.mark.parametrize("codec", ["null", "deflate", "snappy", "zstandard"])
def test_an_avro_file_of_rows(write, codec):
    fields = {"a": "double", "kind": ["null", "string"], "label": "string"}
    data = avro_file(fields, [{"a": 1.5, "kind": None, "label": "x"}], codec)
    assert (
        rows(read(write(gzip.compress(data)))) == rows(read(write(data))) == [({"a": 1.5, "kind": None}, "x")]
    )


def test_an_avro_file_of_states(write, replayed):
    states = [
        STATE | {"state": state, "timestamp": T + 60_000 * n}
        for n, state in enumerate(["productive", "lack"] * 9)
    ]
    data = avro_file(STATE_FIELDS, states)
    assert replayed(write(data), "--lead", "wash")[0]["cases"] == 9
    with pytest.raises(StreamALError, match=r"the Avro file cannot be read after 1\d records"):
        read(write(data[:-20]))


def avro_bytes(schema, message):
    fastavro.schemaless_writer(body := io.BytesIO(), schema, message)
    return b"\0\0\0\0\1" + body.getvalue()


def test_one_id_means_another_schema_in_each_context(registry):
    turned = avro_record("State", dict(reversed(STATE_FIELDS.items())))
    schemas = {"events-value": STATE_SCHEMA, ":.north:north-value": turned}
    reader = decoder(schema_registry_url=registry.url)
    for subject, schema in schemas.items():
        registry.add(subject, {"schema": json.dumps(schema)})["id"] = 1
    for topic, schema in zip(("events", "north"), schemas.values(), strict=True):
        assert reader.events(record(avro_bytes(schema, STATE), topic=topic)) == [LACK]


def test_local_time_in_nanoseconds_and_confluents_headers(registry):
    nanos = {"type": "long", "logicalType": "local-timestamp-nanos"}
    registry.add(
        "events-value", {"schema": json.dumps(avro_record("S", STATE_FIELDS | {"timestamp": nanos}))}
    )
    given = {"url": registry.url, "token": "t", "cluster": "lsrc-1", "identity_pool": "pool-2"}
    reader = decoder("Europe/Berlin", **{f"schema_registry_{name}": value for name, value in given.items()})
    an_hour_ahead = STATE | {"timestamp": (T + 3_600_000) * 10**6}
    assert reader.events(record(avro_bytes(STATE_SCHEMA, an_hour_ahead))) == [LACK]
    sent = registry.headers["target-sr-cluster"], registry.headers["Confluent-Identity-Pool-Id"]
    assert sent == ("lsrc-1", "pool-2")

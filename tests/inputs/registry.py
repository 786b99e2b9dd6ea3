"""A mock of the schema registry's API on loopback, and Confluent's own serializers to write through it."""

import json
import ssl
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.serialization import SerializationContext

BY_TOPIC = {"subject.name.strategy.type": "TOPIC"}
STATE_FIELDS = {"machine": "string", "state": "string", "timestamp": "long"}


class MockRegistry:
    def __init__(self, tls=None):
        self.schemas, self.subjects, self.requests = [], {}, []
        self.authorization = None  # If set, the only one that is let in.
        self.fault = None  # If set, the status and body of every answer; or "hang up".
        self.routes = ["ids", "guids"]  # Older registries lack the second.
        registry = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                registry.requests.append(self.path)
                registry.headers = self.headers
                if registry.fault == "hang up":
                    return
                status, answer = registry.fault or registry.answer(self, body and json.loads(body))
                self.send_response(status)
                self.end_headers()
                self.wfile.write(answer if isinstance(answer, bytes) else json.dumps(answer).encode())

            def do_POST(self):
                self.do_GET()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *_: None
        if tls:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=tls[0])
            context.load_cert_chain(*tls)
            context.verify_mode = ssl.CERT_REQUIRED
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.url = f"http{'s' * bool(tls)}://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def add(self, subject, entry):
        versions = self.subjects.setdefault(subject, [])
        if not any(old["schema"] == entry["schema"] for old in versions):
            ids = {"id": len(self.schemas) + 1, "guid": str(uuid.uuid4()), "version": len(versions) + 1}
            self.schemas.append(entry | ids | {"subject": subject})
            versions.append(self.schemas[-1])
        return next(old for old in versions if old["schema"] == entry["schema"])

    def answer(self, request, body):
        if self.authorization not in (None, request.headers["Authorization"]):
            return 401, {"error_code": 401}
        match list(map(unquote, urlsplit(request.path).path.split("/")[1:])):
            case ["subjects", subject, *_] if body:
                return 200, self.add(subject, body)
            case ["subjects", subject, "versions", version]:
                return 200, self.subjects[subject][int(version) - 1]
            case ["schemas", "types"]:
                return 200, ["JSON", "PROTOBUF", "AVRO"]
            case ["schemas", route, wanted] if route in self.routes:
                found = [entry for entry in self.schemas if wanted in (str(entry["id"]), entry["guid"])]
                if subject := parse_qs(urlsplit(request.path).query).get("subject"):
                    found = [entry for entry in found if entry["subject"].rpartition(":")[2] in subject]
                else:  # Only the default context is searched.
                    found = [entry for entry in found if not entry["subject"].startswith(":.")]
                return (200, found[0]) if found else (404, {"error_code": 40403})
        return 404, {"error_code": 404}


def avro_record(name, fields):
    return {"type": "record", "name": name, "fields": [{"name": n, "type": t} for n, t in fields.items()]}


def context(field="value", headers=None):
    """With a topic of its own, so that schemas need not be compatible with those of other tests."""
    return SerializationContext(uuid.uuid4().hex, field, headers)


def avro_writer(url, schema, where=None, **settings):
    schema = json.dumps(schema) if isinstance(schema, dict) else schema
    serializer = AvroSerializer(SchemaRegistryClient({"url": url}), schema, conf=BY_TOPIC | settings)
    where = where or context()
    return lambda message: serializer(message, where)

"""Records in Confluent's wire format, and the schema registry that says how to read them."""

import base64
import json
import re
import ssl
import time
from collections.abc import Callable
from contextlib import suppress
from http.client import HTTPException
from typing import Any, Literal, NamedTuple
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen
from uuid import UUID

from stream_al import limits
from stream_al.config import secret
from stream_al.errors import Reason, RefusedError, StreamALError, UnavailableError
from stream_al.inputs.records import Record
from stream_al.inputs.settings import RegistrySettings
from stream_al.inputs.values.basic import check_size, parse_json

Reader = Callable[[bytes], Any]

TIMEOUT_SECONDS = 3
REFUSAL_SECONDS = 10  # A schema that is missing now may be there soon, so a refusal is not kept for long.
SCHEMAS, REFERENCES, SCHEMA_BYTES = 1_000, 100, 5_000_000
CONTEXT = re.compile(r":\.[^:]*:")  # Begins the name of a subject outside the default context.
NOT_REGISTERED = (40401, 40402, 40403)  # No such subject, version or schema.


class Framed(NamedTuple):
    schema: str  # Its path in the registry, below /schemas/.
    body: bytes
    subject: str = ""  # Each context of a registry counts its own ids. The subject tells the context.


class Registry:
    """A schema never changes, so each is fetched only once."""

    def __init__(self, settings: RegistrySettings) -> None:
        self._settings = settings
        self._urls = [url.rstrip("/") for url in settings.schema_registry_url]
        self._readers: dict[tuple[str, str], Reader] = {}
        self._refusals: dict[tuple[str, str], tuple[float, str]] = {}
        try:
            self._tls = ssl.create_default_context(cafile=settings.schema_registry_ca_file)
            if settings.schema_registry_cert_file:
                self._tls.load_cert_chain(
                    settings.schema_registry_cert_file, settings.schema_registry_key_file, ""
                )
        except OSError as error:
            raise StreamALError(f"the schema registry's certificates cannot be read: {error}") from None

    @staticmethod
    def framed(data: bytes, record: Record, part: Literal["key", "value"]) -> Framed | None:
        """The schema's id stands before the body or, from newer clients, in a header."""
        header = f"__{part}_schema_id"
        prefix = next((value for name, value in record.headers if name == header and value), b"")
        data = prefix + data
        if data[:1] == b"\0" and len(data) >= 5 and data[1] < 128:  # An id is not negative.
            return Framed(f"ids/{int.from_bytes(data[1:5])}", data[5:], f"{record.topic}-{part}")
        if prefix[:1] == b"\1" and len(prefix) >= 17:  # Only in a header: a hashed key may begin so too.
            return Framed(f"guids/{UUID(bytes=data[1:17])}", data[17:])
        return None

    def decode(self, message: Framed) -> Any:
        """Raises RefusedError if the record is at fault, and UnavailableError if the registry is."""
        check_size(message.body)
        if message.body[:2] in (b'{"', b"[{"):  # JSON needs no schema.
            with suppress(RefusedError):
                return parse_json(message.body)
        key = message.schema, message.subject
        read = self._readers.get(key) or self._reader(key)
        try:
            return read(message.body)
        except RefusedError:
            raise
        except Exception as error:  # Each library has its own errors for bytes that make no sense.
            problem = f"the bytes do not fit the schema {message.schema}: {error!r:.200}"
            raise RefusedError(Reason.MALFORMED, problem) from None

    def _reader(self, key: tuple[str, str]) -> Reader:
        until, problem = self._refusals.get(key, (0.0, ""))
        if time.monotonic() >= until:
            for kept in (self._readers, self._refusals):
                if len(kept) >= SCHEMAS:
                    del kept[next(iter(kept))]
            try:
                self._readers[key] = self._build(self._entry(*key))
                return self._readers[key]
            except UnavailableError:
                raise
            except Exception as error:
                problem = f"the schema {key[0]} cannot be used: {error!s:.300}"
                self._refusals[key] = time.monotonic() + REFUSAL_SECONDS, problem
        raise RefusedError(Reason.MALFORMED, problem)

    def _entry(self, schema: str, subject: str) -> dict[str, Any]:
        if subject:
            with suppress(LookupError):  # A producer may name its subjects after records, not topics.
                return self._get(f"schemas/{schema}?subject={quote(subject, safe='')}")
        return self._get(f"schemas/{schema}")

    def _build(self, entry: dict[str, Any]) -> Reader:
        # The libraries are imported here, as most runs need neither.
        from stream_al.inputs.formats import avro, protobuf

        kind = entry.get("schemaType") or "AVRO"
        if kind == "JSON":
            return parse_json
        self._collect(entry, referenced := dict[str, str](), 0)
        # No type means Avro, but an Avro schema is always JSON.
        if kind == "PROTOBUF" or entry["schema"].lstrip()[:1] not in '{["':
            return protobuf.message_reader(entry["schema"], referenced)
        return avro.message_reader(entry["schema"], list(referenced.values()))

    def _collect(self, entry: dict[str, Any], referenced: dict[str, str], depth: int) -> None:
        for reference in entry.get("references") or ():
            if depth > limits.NESTING or len(referenced) >= REFERENCES:
                raise ValueError("it has too many references")
            if reference["name"] not in referenced:
                subject, context = reference["subject"], CONTEXT.match(entry.get("subject") or "")
                if context and not CONTEXT.match(subject):
                    subject = context[0] + subject
                version = f"{quote(subject, safe='')}/versions/{int(reference['version'])}"
                # Old records still need a version that has been soft-deleted.
                other = self._get(f"subjects/{version}?deleted=true")
                self._collect(other, referenced, depth + 1)
                referenced[reference["name"]] = other["schema"]

    def _get(self, path: str) -> dict[str, Any]:
        for url in list(self._urls):
            try:
                return self._ask(url, path)
            except (OSError, HTTPException, ValueError) as error:
                problem = f"waiting for the schema registry at {url}: {_explain(error)}"
                self._urls.append(self._urls.pop(0))  # The next request starts with another.
        raise UnavailableError(problem)

    def _ask(self, url: str, path: str) -> dict[str, Any]:
        try:
            entry = _object(self._fetch(f"{url}/{path}"))
        except HTTPError as error:
            with error:
                code = _object(error.read(SCHEMA_BYTES)).get("error_code")
            if error.code == 404 and code in NOT_REGISTERED:
                raise LookupError("the registry does not have it") from None
            # A wrong address or a proxy answers so too. Only if a registry is there, the record is at fault.
            if error.code in (400, 404, 422) and b'"AVRO"' in self._fetch(f"{url}/schemas/types"):
                raise LookupError(f"the registry answers HTTP {error.code} for it") from None
            raise
        if not isinstance(entry.get("schema"), str):
            raise ValueError("its answer holds no schema")
        return entry

    def _fetch(self, url: str) -> bytes:
        request = Request(url, headers={"Accept": "application/vnd.schemaregistry.v1+json, application/json"})
        if authorization := self._authorization():
            request.add_unredirected_header("Authorization", authorization)
        if cluster := self._settings.schema_registry_cluster:
            request.add_unredirected_header("target-sr-cluster", cluster)
        if pool := self._settings.schema_registry_identity_pool:
            request.add_unredirected_header("Confluent-Identity-Pool-Id", pool)
        with urlopen(request, timeout=TIMEOUT_SECONDS, context=self._tls) as response:
            return bytes(response.read(SCHEMA_BYTES))

    def _authorization(self) -> str | None:
        """Files are read for each request, so that a renewed secret needs no restart."""
        settings = self._settings
        if token := secret(settings.schema_registry_token, settings.schema_registry_token_file):
            return f"Bearer {''.join(token.split())}"
        if settings.schema_registry_username is None:
            return None
        password = secret(settings.schema_registry_password, settings.schema_registry_password_file)
        credentials = f"{settings.schema_registry_username}:{password}"
        return f"Basic {base64.b64encode(credentials.encode()).decode()}"


def _object(data: bytes) -> dict[str, Any]:
    try:
        parsed = json.loads(data)
    except ValueError:
        return {}
    return parsed if isinstance(parsed, dict) else {}


def _explain(error: Exception) -> str:
    if isinstance(error, HTTPError):
        hints = {
            401: "it refuses the sign-in",
            403: "the user may not read schemas",
            404: "check the address",
        }
        return f"HTTP {error.code}, {hints.get(error.code, error.reason)}"
    reason = getattr(error, "reason", error) if not isinstance(error, ssl.SSLError) else error
    if isinstance(reason, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted ({reason.verify_message}); see --schema-registry-ca-file"
    return str(reason)

"""Protobuf messages behind a schema registry, whose schemas are only known as they come."""

import base64
import re
import subprocess
import sys
from collections.abc import Callable, Mapping
from functools import cache
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.json_format import MessageToDict
from google.protobuf.message_factory import GetMessageClass

from stream_al import limits
from stream_al.errors import UnavailableError

IMPORT = re.compile(r"""(?:^|;)\s*import\s+(?:public\s+|weak\s+)?["']([^"']+)["']""", re.MULTILINE)
GOOGLE = re.compile(r"google/(?:protobuf|type)/\w+\.proto")
COMPILE_SECONDS = 20
MAIN = "stream-al-schema.proto"
# A registry takes these for granted, and does not list them among a schema's references.
CONFLUENT = {
    "confluent/meta.proto": """
        syntax = "proto3"; package confluent; import "google/protobuf/descriptor.proto";
        message Meta { string doc = 1; map<string, string> params = 2; repeated string tags = 3; }
        extend google.protobuf.FileOptions { Meta file_meta = 1088; }
        extend google.protobuf.MessageOptions { Meta message_meta = 1088; }
        extend google.protobuf.FieldOptions { Meta field_meta = 1088; }
        extend google.protobuf.EnumOptions { Meta enum_meta = 1088; }
        extend google.protobuf.EnumValueOptions { Meta enum_value_meta = 1088; }
    """,
    "confluent/type/decimal.proto": """
        syntax = "proto3"; package confluent.type;
        message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }
    """,
}


def message_reader(text: str, referenced: Mapping[str, str]) -> Callable[[bytes], Any]:
    """`referenced` holds the schemas that this one imports, by their file names."""
    files: dict[str, FileDescriptorProto] = {}
    _load(MAIN, {**CONFLUENT, **referenced, MAIN: text}, files, 0)
    pool = DescriptorPool()
    for file in files.values():
        pool.Add(file)

    @cache
    def message_class(indexes: tuple[int, ...]) -> Any:
        names, choices = [files[MAIN].package], files[MAIN].message_type
        for index in indexes:
            names.append(choices[index].name)
            choices = choices[index].nested_type
        return GetMessageClass(pool.FindMessageTypeByName(".".join(filter(None, names))))

    def read(data: bytes) -> Any:
        indexes, body = _message_indexes(data)
        message = MessageToDict(
            message_class(indexes).FromString(body),
            always_print_fields_with_no_presence=True,  # A state or reading of 0 is not sent.
            preserving_proto_field_name=True,
            descriptor_pool=pool,
        )
        return {key: value for key, value in message.items() if value != {}}

    return read


def _message_indexes(data: bytes) -> tuple[tuple[int, ...], bytes]:
    """Which of the schema's messages this is: a count, then as many indexes, all as zigzag varints."""
    numbers: list[int] = []
    number = shift = 0
    for place, byte in enumerate(data[: 2 * limits.NESTING], 1):
        number, shift = number | (byte & 0x7F) << shift, shift + 7
        if byte < 0x80:
            numbers.append(number >> 1)
            number = shift = 0
            if len(numbers) > numbers[0]:
                return tuple(numbers[1:]) or (0,), data[place:]
    raise ValueError("the message's index is cut short")


def _load(name: str, texts: Mapping[str, str], files: dict[str, FileDescriptorProto], depth: int) -> None:
    """Add a file to `files`, after those that it imports."""
    if name in files:
        return
    if depth > limits.NESTING:
        raise ValueError(f"its imports are nested more than {limits.NESTING} deep")
    file = None
    if GOOGLE.fullmatch(name):
        module = import_module(name.removesuffix(".proto").replace("/", ".") + "_pb2")
        file = FileDescriptorProto.FromString(module.DESCRIPTOR.serialized_pb)
    elif name not in texts:
        raise ValueError(f"it imports {name!r}, which is not among its references")
    elif ";" not in texts[name]:  # Some clients register a compiled schema, in base64.
        file = FileDescriptorProto.FromString(base64.b64decode(texts[name]))
    for needed in IMPORT.findall(texts[name]) if file is None else file.dependency:
        _load(needed, texts, files, depth + 1)
    files[name] = _compile(texts[name], files) if file is None else file
    files[name].name = name


def _compile(text: str, imported: Mapping[str, FileDescriptorProto]) -> FileDescriptorProto:
    """protoc reads only files, and prints its errors, so it runs as a process in a folder of its own."""
    command = [sys.executable, "-m", "grpc_tools.protoc", "-I.", "--descriptor_set_in=in", "-oout", MAIN]
    try:
        with TemporaryDirectory() as name:
            folder = Path(name)
            (folder / MAIN).write_text(text, "utf-8")
            (folder / "in").write_bytes(FileDescriptorSet(file=imported.values()).SerializeToString())
            done = subprocess.run(command, cwd=folder, capture_output=True, timeout=COMPILE_SECONDS)
            if done.returncode:
                errors = done.stderr.decode(errors="replace")
                raise ValueError("; ".join(re.findall(rf"^{MAIN}:(.*)", errors, re.MULTILINE)) or errors)
            return FileDescriptorSet.FromString((folder / "out").read_bytes()).file[0]
    except (OSError, subprocess.TimeoutExpired) as error:  # This machine's fault, and not the record's.
        raise UnavailableError(f"waiting to compile a Protobuf schema: {error}") from None

"""A Protobuf schema from a registry, as a descriptor."""

import binascii
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import confluent_kafka.schema_registry.protobuf  # noqa: F401  # Loads the built-in files.
from google.protobuf import descriptor_pool
from google.protobuf.descriptor import Descriptor, FileDescriptor
from google.protobuf.descriptor_pb2 import (
    FieldDescriptorProto,
    FileDescriptorProto,
    FileDescriptorSet,
)
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass
from grpc_tools import protoc

from stream_reduct.formats.base import Schema

_Files = dict[str, FileDescriptorProto]
"""By name, each after those that it imports."""

ITEMS = 1
"""The number of the one field of a `list_class`."""

_MAIN = "stream_reduct_schema.proto"
_IMPORT = re.compile(r"""\bimport\s+(?:public\s+|weak\s+)?["']([^"']+)""")


def file_descriptor(schema: Schema) -> FileDescriptor:
    """Raises ValueError if the schema is invalid."""
    files: _Files = {}
    pool = descriptor_pool.DescriptorPool()
    try:
        for name, text in {**schema.references, _MAIN: schema.text}.items():
            if name not in files:
                files[name] = _parse(text, files)
                files[name].name = name
        for each in files.values():
            pool.Add(each)
    except (TypeError, DecodeError) as error:
        raise ValueError(str(error)) from None
    return pool.FindFileByName(_MAIN)


def message_type(file: FileDescriptor, indexes: Sequence[int]) -> Descriptor | None:
    """The type that a message's indexes name: one of the file's, then one nested in that."""
    declared = FileDescriptorProto.FromString(file.serialized_pb).message_type
    types, found = [file.message_types_by_name[each.name] for each in declared], None
    for index in indexes:
        if not 0 <= index < len(types):
            return None
        found = types[index]
        types = found.nested_types
    return found


def list_class(item: Descriptor) -> Any:
    """The class of a message that holds any number of these."""
    package = f"stream_reduct_lists.{item.full_name}"
    file = FileDescriptorProto(name=package, package=package, dependency=[item.file.name])
    file.message_type.add(name="_List").field.add(
        name="items",
        number=ITEMS,
        label=FieldDescriptorProto.LABEL_REPEATED,
        type=FieldDescriptorProto.TYPE_MESSAGE,
        type_name=f".{item.full_name}",
    )
    # A pool takes the same file any number of times.
    added = item.file.pool.AddSerializedFile(file.SerializeToString())
    return GetMessageClass(added.message_types_by_name["_List"])


def _parse(text: str, files: _Files) -> FileDescriptorProto:
    """A registry gives a schema as a `.proto` file, or as its descriptor in Base64."""
    try:
        parsed = FileDescriptorProto.FromString(binascii.a2b_base64(text, strict_mode=True))
    except ValueError:
        _add_built_in(_IMPORT.findall(text), files)
        return _compile(text, files)
    _add_built_in(parsed.dependency, files)
    return parsed


def _add_built_in(names: Iterable[str], files: _Files) -> None:
    """Files such as google/protobuf/timestamp.proto are imported without being registered."""
    for name in names:
        with suppress(KeyError):
            built_in = descriptor_pool.Default().FindFileByName(name)
            if name not in files:
                _add_built_in([each.name for each in built_in.dependencies], files)
                files[name] = FileDescriptorProto.FromString(built_in.serialized_pb)


def _compile(text: str, imports: _Files) -> FileDescriptorProto:
    with tempfile.TemporaryDirectory() as folder:
        source, known, result = (Path(folder, name) for name in (_MAIN, "known", "result"))
        source.write_text(text, encoding="utf-8")
        known.write_bytes(FileDescriptorSet(file=imports.values()).SerializeToString())
        options = [f"-I{folder}", f"--descriptor_set_in={known}", f"--descriptor_set_out={result}"]
        # In a process of its own, because protoc prints its errors and warnings.
        command = [sys.executable, "-m", protoc.__name__, *options, _MAIN]
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if done.returncode == 1:
            raise ValueError(done.stderr.partition("\n")[0].rpartition(f"{_MAIN}:")[2])
        done.check_returncode()  # Any other failure is not the schema's.
        return FileDescriptorSet.FromString(result.read_bytes()).file[0]

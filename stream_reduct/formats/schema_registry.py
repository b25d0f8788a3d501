"""The Schema Registry, and its wire format: a zero byte, a schema's id, and then the content."""

import time
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from stream_reduct.encoding.values import Reason, Unusable
from stream_reduct.errors import InputError, UnreachableError
from stream_reduct.formats.base import Schema
from stream_reduct.formats.messages import ByteStrings, Integers

type RegistrySettings = str | Mapping[str, Any]
"""A Schema Registry's URL, or the settings of confluent-kafka's client for it."""

HEADER_BYTES = 5
UNFRAMED = -1
NEEDS_EXTRA = "a schema registry needs an extra: pip install 'stream-reduct[registry]'"

_POSSIBLE_IDS = range(1, 1 << 31)
_SCHEMA_NOT_FOUND = 40403
_FORGET_UNKNOWN_SECONDS = 60
_SHORT_WAITS = {"timeout": 5, "max.retries": 1, "retries.wait.ms": 100}  # The caller tries again.


def schema_ids(strings: ByteStrings) -> Integers:
    """Each string's schema id, or `UNFRAMED` if it is not in the wire format."""
    ids = np.full(len(strings), UNFRAMED)
    framed = np.flatnonzero(strings.lengths >= HEADER_BYTES)
    framed = framed[strings.buffer[strings.starts[framed]] == 0]
    id_bytes = strings.buffer[strings.starts[framed, None] + np.arange(1, HEADER_BYTES)]
    ids[framed] = id_bytes.view(">u4").ravel()
    return ids


class SchemaRegistry:
    """Fetches each schema once, through Confluent's client."""

    def __init__(self, settings: RegistrySettings) -> None:
        try:
            from confluent_kafka.schema_registry import SchemaRegistryClient
        except ImportError:
            raise InputError(NEEDS_EXTRA) from None
        settings = {"url": settings} if isinstance(settings, str) else settings
        try:
            self._address = urlsplit(settings["url"].split(",")[0]).netloc.rpartition("@")[2]
            self._client = SchemaRegistryClient({**_SHORT_WAITS, **settings})
        except ValueError:  # The client's message may quote a password.
            raise InputError("schema_registry must be a URL such as http://host:8081") from None
        self._schemas: dict[int, Schema] = {}
        self._unknown: set[int] = set()
        self._unknown_until = 0.0

    def schema(self, schema_id: int) -> Schema:
        """The schema with this id. Blocks while it fetches a new one.

        Raises Unusable if there is no such schema, and UnreachableError if the registry does not
        answer, because that is no fault of a message.
        """
        if (now := time.monotonic()) > self._unknown_until:
            self._unknown, self._unknown_until = set(), now + _FORGET_UNKNOWN_SECONDS
        # To an impossible id a registry gives a plain 404, which would look like an outage.
        is_new = schema_id not in self._schemas and schema_id not in self._unknown
        if is_new and schema_id in _POSSIBLE_IDS:
            self._fetch(schema_id)
        if schema_id not in self._schemas:
            raise Unusable(Reason.BAD_SCHEMA, f"the registry has no schema {schema_id}")
        return self._schemas[schema_id]

    def _fetch(self, schema_id: int) -> None:
        try:
            found = self._client.get_schema(schema_id)
            kind, references = found.schema_type or "AVRO", self._references(found)
            self._schemas[schema_id] = Schema(schema_id, kind, _text(found), references)
        except Exception as error:
            # The client may have kept an answer that made no sense.
            self._client.clear_caches()  # type: ignore[no-untyped-call]
            if getattr(error, "error_code", None) == _SCHEMA_NOT_FOUND:
                self._unknown.add(schema_id)
                return
            status = getattr(error, "http_status_code", None)
            problem = f"answers with status {status}" if status else "does not answer"
            raise UnreachableError(f"the Schema Registry at {self._address} {problem}") from None

    def _references(self, schema: Any) -> dict[str, str]:
        texts: dict[str, str] = {}
        for reference in schema.references or ():
            named = self._client.get_version(reference.subject, reference.version, True).schema
            texts |= self._references(named) | {reference.name: _text(named)}
        return texts


def _text(schema: Any) -> str:
    if not isinstance(schema.schema_str, str):
        raise ValueError("the answer holds no schema")
    return schema.schema_str

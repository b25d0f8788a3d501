"""The settings that the connections to Kafka and to Redis share."""

import os
import re
from pathlib import Path

from stream_reduct.config.section import Section
from stream_reduct.errors import InputError

ClientSettings = dict[str, str | int | float | bool]
"""Passed to a client library as written. They may hold secrets."""


def split_address(address: str, setting: str) -> tuple[str, int]:
    """The host and the port of an address. Raises InputError, which names the setting.

    >>> split_address("[::1]:9092", "brokers")
    ('::1', 9092)
    """
    match = re.fullmatch(r"(?:\[([0-9A-Fa-f:.]+)\]|([\w.-]+)):([0-9]{1,5})", address.strip())
    if match is None or not 0 < int(match[3]) < 65536:
        raise InputError(f"each of {setting} must be written as host:port")
    return match[1] or match[2], int(match[3])


class Tls(Section, frozen=True):
    """The PEM files for TLS. The server's certificate and name are always checked."""

    ca: str | None = None
    certificate: str | None = None
    key: str | None = None

    def __post_init__(self) -> None:
        if bool(self.certificate) != bool(self.key):
            raise InputError("a client's certificate and key go together")

    def check_files(self) -> None:
        """Raises InputError if a file cannot be read.

        It is called on connecting, since a command that does not use the server needs no file.
        """
        for file in filter(None, (self.ca, self.certificate, self.key)):
            if not (Path(file).is_file() and os.access(file, os.R_OK)):
                raise InputError(f"{file}: cannot read this TLS file")

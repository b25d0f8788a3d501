"""The settings for logging in to Kafka, and for getting OAuth tokens."""

import re
from typing import Literal

from stream_reduct.config.section import Section
from stream_reduct.errors import InputError


class OAuth(Section, frozen=True):
    """An issuer of tokens, and the client that asks it. `ca` is for the issuer's certificate."""

    token_url: str
    client_id: str
    scope: str | None = None
    ca: str | None = None
    extensions: dict[str, str] = {}  # noqa: RUF012 (msgspec copies an empty default)

    def __post_init__(self) -> None:
        if not re.fullmatch(r"https?://[\w.:\[\]-]+(/[!-~]*)?", self.token_url, re.ASCII):
            raise InputError("token_url must look like https://host/path, without a password")
        for name, value in self.extensions.items():
            if not (re.fullmatch("[A-Za-z]+", name) and re.fullmatch("[ -~]+", value)):
                raise InputError("an extension's name must be letters, and its value plain ASCII")


class Sasl(Section, frozen=True):
    """How to log in to Kafka. Each mechanism takes exactly one of the other settings."""

    username: str | None = None
    mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "AWS_MSK_IAM"] = (
        "PLAIN"
    )
    oauth: OAuth | None = None
    region: str | None = None

    def __post_init__(self) -> None:
        needed = {"OAUTHBEARER": "oauth", "AWS_MSK_IAM": "region"}.get(self.mechanism, "username")
        for setting in "username", "oauth", "region":
            if setting != needed and getattr(self, setting):
                raise InputError(f"the mechanism {self.mechanism} takes no `{setting}`")
        if not getattr(self, needed):
            raise InputError(f"the mechanism {self.mechanism} needs `{needed}`")

    @property
    def extensions(self) -> dict[str, str]:
        """What is sent along with a token."""
        return self.oauth.extensions if self.oauth else {}

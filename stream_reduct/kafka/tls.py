"""TLS settings, in the two forms that the client libraries take."""

import ssl

from stream_reduct.config.connection import Tls
from stream_reduct.errors import InputError


def ssl_context(tls: Tls, key_password: str | None = None) -> ssl.SSLContext:
    """A context for clients built on Python's `ssl`. Raises InputError for an unusable file."""
    tls.check_files()
    try:
        context = ssl.create_default_context(cafile=tls.ca)
        if tls.certificate:
            # An empty password keeps OpenSSL from prompting for one.
            context.load_cert_chain(tls.certificate, tls.key, key_password or "")
    except ssl.SSLError as error:
        files = ", ".join(filter(None, (tls.ca, tls.certificate, tls.key)))
        raise InputError(f"cannot load the TLS files {files}: {error}") from error
    return context


def ssl_properties(tls: Tls, key_password: str | None) -> dict[str, str]:
    """The TLS properties of Confluent's clients. Raises InputError if a file cannot be read."""
    tls.check_files()
    properties = {
        "ssl.ca.location": tls.ca or ssl.get_default_verify_paths().cafile,
        "ssl.certificate.location": tls.certificate,
        "ssl.key.location": tls.key,
        "ssl.key.password": tls.key and key_password,
    }
    return {name: value for name, value in properties.items() if value}

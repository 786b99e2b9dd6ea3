"""TLS and signing in."""

import ssl
from typing import Any

from stream_al.config import KafkaSettings, secret
from stream_al.errors import StreamALError
from stream_al.kafka.clients.oauth import Tokens


def security_options(settings: KafkaSettings) -> dict[str, Any]:
    options: dict[str, Any] = {
        "security_protocol": settings.security_protocol,
        "ssl_context": _tls(settings) if settings.security_protocol.endswith("SSL") else None,
    }
    if settings.security_protocol.startswith("SASL"):
        options |= {
            "sasl_mechanism": settings.sasl_mechanism,
            "sasl_plain_username": settings.sasl_username,
            "sasl_plain_password": secret(settings.sasl_password, settings.sasl_password_file),
            "sasl_oauth_token_provider": Tokens(settings),
        }
    return options


def _tls(settings: KafkaSettings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.tls_ca_file)
        if settings.tls_cert_file:
            password = secret(settings.tls_key_password, settings.tls_key_password_file)
            context.load_cert_chain(settings.tls_cert_file, settings.tls_key_file, password or "")
    except ssl.SSLError as error:
        raise StreamALError(f"cannot load the TLS files, which must be PEM: {error}") from error
    return context

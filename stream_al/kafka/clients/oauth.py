"""Tokens for SASL/OAUTHBEARER: from a file, or by OAuth 2's client credentials grant (RFC 6749, 4.4)."""

import base64
import json
import ssl
import time
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import quote_plus, urlencode
from urllib.request import Request, urlopen

from kafka.net.sasl.oauth import AbstractTokenProvider

from stream_al.config import KafkaSettings, secret
from stream_al.kafka.clients.errors import SignInError

TIMEOUT_SECONDS = 5
ANSWER_BYTES = 1_000_000
USUAL_LIFE_SECONDS = 60  # Of a token whose answer does not say.


class Tokens(AbstractTokenProvider):  # type: ignore[misc]
    """The library asks for a token at each new connection, and again before a broker's session ends."""

    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings
        self._token, self._renew_at, self._expires_at = "", 0.0, 0.0

    def token(self) -> str:
        if file := self._settings.oauth_token_file:
            try:
                return file.read_text().strip()
            except (OSError, ValueError) as error:
                raise SignInError(f"cannot read the token in {file}: {error}") from None
        if (now := time.monotonic()) >= self._renew_at:
            try:
                self._token, seconds = self._fetch()
                self._renew_at, self._expires_at = now + seconds / 2, now + seconds
            except SignInError:
                if now >= self._expires_at:  # Until then, an endpoint that is away does no harm.
                    raise
                self._renew_at = (now + self._expires_at) / 2
        return self._token

    def extensions(self) -> dict[str, str]:
        return dict(pair.split("=", 1) for pair in self._settings.oauth_extensions)

    def _fetch(self) -> tuple[str, float]:
        settings = self._settings
        form = {"grant_type": "client_credentials"} | (
            {"scope": settings.oauth_scope} if settings.oauth_scope else {}
        )
        request = Request(str(settings.oauth_token_url), urlencode(form).encode())
        sign_in = settings.sasl_username, secret(settings.sasl_password, settings.sasl_password_file)
        basic = base64.b64encode(":".join(quote_plus(part or "") for part in sign_in).encode()).decode()
        request.add_unredirected_header("Authorization", f"Basic {basic}")  # A redirect must not get it.
        trusted = ssl.create_default_context()
        if settings.tls_ca_file:
            trusted.load_verify_locations(settings.tls_ca_file)
        try:
            with urlopen(request, timeout=TIMEOUT_SECONDS, context=trusted) as response:
                answer = json.loads(response.read(ANSWER_BYTES))
            return str(answer["access_token"]), float(answer.get("expires_in", USUAL_LIFE_SECONDS))
        except HTTPError as error:
            with error:
                cause = f"status {error.code}; check the client's id, secret and scope"
        except (OSError, HTTPException) as error:
            cause = str(getattr(error, "reason", error))
        except (ValueError, LookupError, TypeError):
            cause = "the answer has no access_token"
        raise SignInError(f"no token from {settings.oauth_token_url}: {cause}")

"""Access control: the token, host names, cross-site requests and the size of a request."""

import hmac
from hashlib import sha256
from ipaddress import ip_address
from urllib.parse import urlsplit

from fastapi import Request, Response

from stream_al.config import secret
from stream_al.errors import StreamALError
from stream_al.web.console.errors import HttpError
from stream_al.web.console.settings import ConsoleSettings

BODY_BYTES, BULK_BYTES = 16_384, 2_000_000
COOKIE = "stream-al-console"
COOKIE_SECONDS = 400 * 86400  # The most that browsers allow: a tablet on the wall should stay signed in.
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Access:
    def __init__(self, settings: ConsoleSettings, address: str) -> None:
        """`address` is the one that the console listens on."""
        token = secret(settings.console_token, settings.console_token_file)
        self._token = None if token is None else token.strip().encode()
        if self._token == b"":
            raise StreamALError("the console's token is empty")
        if not (self._token or settings.behind_proxy or _is_loopback(address)):
            raise StreamALError(
                f"on {address or 'every address'} anyone could give labels: set STREAM_AL_CONSOLE_TOKEN or "
                "--console-token-file, or --behind-proxy if a proxy does the sign-in"
            )
        self._hosts = {_host_name(f"//{host}") for host in settings.allowed_hosts} - {""}
        # A site that points its own name at us (DNS rebinding) has neither the token nor our cookie.
        self._any_host = not self._hosts and bool(self._token or settings.behind_proxy)
        self._cookie = hmac.new(self._token or b"", COOKIE.encode(), "sha256").hexdigest()
        # Browsers share cookies between the ports of a host, so each token's cookie has a name of its own.
        self._cookie_name = f"{COOKIE}-{sha256(self._cookie.encode()).hexdigest()[:8]}"

    @property
    def has_token(self) -> bool:
        return self._token is not None

    def screen(self, request: Request) -> None:
        """Raises HttpError for a request that nobody may make, signed in or not."""
        headers = request.headers
        host = _host_name(f"//{headers.get('host', '')}")
        if not (self._any_host or host == "localhost" or host in self._hosts or _is_address(host)):
            raise HttpError(
                421, "the console does not answer to this name: see --allowed-hosts", "wrong-host"
            )
        if request.method in ("GET", "HEAD"):
            return
        if self._is_cross_site(request):
            raise HttpError(403, "other sites may not post to the console", "other-site")
        # Another site needs a CORS preflight to send this type, and we allow none.
        if headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
            raise HttpError(415, "send Content-Type: application/json", "bad-request")
        if "content-length" not in headers or "transfer-encoding" in headers:
            raise HttpError(411, "send a Content-Length", "bad-request")
        most = BULK_BYTES if request.scope["path"].startswith("/api/bulk/") else BODY_BYTES
        if int(headers["content-length"]) > most:
            raise HttpError(413, f"the body is larger than {most} bytes", "too-large")

    def admits(self, request: Request) -> bool:
        scheme, _, offered = request.headers.get("authorization", "").partition(" ")
        cookie = request.cookies.get(self._cookie_name, "")
        return (
            self._token is None
            or (scheme.lower() == "bearer" and hmac.compare_digest(offered.encode("latin-1"), self._token))
            or hmac.compare_digest(cookie.encode(), self._cookie.encode())
        )

    def sign_in(self, token: str, request: Request, response: Response) -> None:
        if self._token and not hmac.compare_digest(token.strip().encode(), self._token):
            raise HttpError(401, "that is not the token", "wrong-token")
        secure = request.headers.get("origin", "").startswith("https:")
        response.set_cookie(
            self._cookie_name, self._cookie, COOKIE_SECONDS, secure=secure, httponly=True, samesite="strict"
        )

    def sign_out(self, response: Response) -> None:
        response.delete_cookie(self._cookie_name, httponly=True, samesite="strict")

    def _is_cross_site(self, request: Request) -> bool:
        if site := request.headers.get("sec-fetch-site"):
            return site not in ("same-origin", "none")
        if (origin := request.headers.get("origin")) is None:  # Not a browser.
            return False
        return origin.partition("://")[2] != request.headers.get("host") and (
            _host_name(origin) not in self._hosts
        )


def _host_name(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def _is_address(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True


def _is_loopback(host: str) -> bool:
    return host == "localhost" or (_is_address(host) and ip_address(host).is_loopback)

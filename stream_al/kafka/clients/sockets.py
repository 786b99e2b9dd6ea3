"""Opening and reading a socket, in place of the library's own code."""

import random
import socket
import ssl
from collections.abc import Mapping
from typing import Any

from kafka.errors import KafkaConnectionError, KafkaTimeoutError
from kafka.net.inet import KafkaNetSocket
from kafka.net.transport import KafkaSSLTransport, KafkaTCPTransport

READ_BYTES = 120_000  # The library reads 4,096 at a time, and waits for the interpreter's lock after each.


class _Reading:
    _sock: socket.socket

    def _sock_recv(self) -> tuple[bytes, Exception | None]:
        """Library fault: it drops the bytes that come just before a disconnect, such as the reason for it."""
        parts: list[bytes] = []
        error = None
        try:
            while data := self._sock.recv(READ_BYTES):
                parts.append(data)
            error = KafkaConnectionError("socket disconnected")
        except (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError):
            pass
        except OSError as cause:
            error = KafkaConnectionError(cause)
        return b"".join(parts), None if parts else error


class _Plain(_Reading, KafkaTCPTransport):  # type: ignore[misc]
    pass


class _Encrypted(_Reading, KafkaSSLTransport):  # type: ignore[misc]
    pass


async def open_transport(loop: Any, host: str, port: int, options: Mapping[str, Any], deadline: float) -> Any:
    """Library faults: a socket that fails to connect stays open, and a TLS handshake has no time limit."""
    addresses = KafkaNetSocket().dns_lookup(host, port)
    random.shuffle(addresses)
    failure = f"cannot find the address of {host}"
    for family, kind, protocol, _, address in addresses:
        sock = transport = None
        try:
            sock = socket.socket(family, kind, protocol)
            sock.setblocking(False)
            for option in options["socket_options"]:
                sock.setsockopt(*option)
            await KafkaNetSocket().sock_connect(loop, sock, address, deadline)
            if (context := options["ssl_context"]) is None:
                transport = _Plain(loop, sock, host)
            else:
                encrypted = _Encrypted(loop, sock, host, ssl_context=context)
                await _shake_hands(loop, sock := encrypted._sock, deadline)
                transport = encrypted
            return transport
        except KafkaTimeoutError:
            raise KafkaConnectionError("no answer") from None
        except (KafkaConnectionError, OSError) as error:
            failure = str(error).removeprefix("KafkaConnectionError: ")
        finally:
            if sock and not transport:
                sock.close()
    raise KafkaConnectionError(failure)


async def _shake_hands(loop: Any, sock: Any, deadline: float) -> None:
    while True:
        try:
            sock.do_handshake()
            return
        except ssl.SSLWantReadError:
            await loop.wait_read(sock, deadline)
        except ssl.SSLWantWriteError:
            await loop.wait_write(sock, deadline)

"""An HTTP server beside the working thread."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from fastapi import FastAPI

from stream_al.config import WebSettings
from stream_al.errors import StreamALError


@contextmanager
def serving(app: FastAPI, settings: WebSettings) -> Iterator[str]:
    """Serve until the block ends. Yields the address as a URL."""
    ipv6 = ":" in settings.host
    try:
        listener = socket.create_server(
            (settings.host, settings.port), family=socket.AF_INET6 if ipv6 else socket.AF_INET
        )
    except OSError as error:
        raise StreamALError(
            f"cannot listen on {settings.host} port {settings.port} ({error.strerror}): choose another --port"
        ) from error
    # Connections inherit this. Without it, each reply's body waits 40 ms for the headers' acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    config = uvicorn.Config(app, log_config=None, log_level="error", timeout_graceful_shutdown=1)
    server = uvicorn.Server(config)
    thread = threading.Thread(target=server.run, args=([listener],), name="web", daemon=True)
    host = f"[{settings.host}]" if ipv6 else settings.host
    url = f"http://{host}:{listener.getsockname()[1]}"
    thread.start()
    try:
        yield url
    finally:
        server.should_exit = True
        thread.join(5)

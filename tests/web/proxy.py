"""A reverse proxy that serves one site under a path, and sends it a Host of its own, as nginx does."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import httpx


@contextmanager
def proxy(site, path):
    class Handler(BaseHTTPRequestHandler):
        def forward(self):
            if not self.path.startswith(path):
                return self.send_error(404)
            reply = upstream.send(
                httpx.Request(
                    self.command,
                    f"{site.url}/{self.path.removeprefix(path)}",
                    headers=[(name, value) for name, value in self.headers.items() if name != "Host"],
                    content=self.rfile.read(int(self.headers.get("Content-Length", 0))),
                )
            )
            self.send_response_only(reply.status_code)
            for name, value in reply.headers.multi_items():
                self.send_header(name, value)
            self.end_headers()
            return self.wfile.write(reply.content)

        do_GET = do_POST = forward  # noqa: N815

    with httpx.Client(trust_env=False) as upstream, ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield SimpleNamespace(url=f"http://127.0.0.1:{server.server_port}{path}")
        server.shutdown()

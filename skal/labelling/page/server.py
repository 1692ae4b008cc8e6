"""Serve the page to this computer alone, and only to whoever has its address."""

import json
import secrets
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from skal.labelling.page.session import Session

MAX_MESSAGE = 100_000  # bytes
FILES = {
    "": ("index.html", "text/html"),
    "start.js": ("start.js", "text/javascript"),
    "page.js": ("page.js", "text/javascript"),
    "page.css": ("page.css", "text/css"),
}
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; "
        "connect-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


@contextmanager
def serve(session: Session, port: int = 0) -> Iterator[str]:
    """Serve until the block ends, and yield the address. Its path is the token."""
    try:
        server = _Server(session, port)
    except (OSError, OverflowError) as error:
        raise ValueError(f"Port {port} cannot be used ({error}); choose another.") from error
    with server:
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/{server.token}/"
        finally:
            server.shutdown()
            with server.replying:  # let an answer that has arrived be saved, and replied to
                server.is_closed = True


class _Server(ThreadingHTTPServer):
    def __init__(self, session: Session, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.session, self.token = session, secrets.token_urlsafe(24)
        self.replying, self.is_closed = threading.Lock(), False

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError | TimeoutError):  # a closed tab
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 30
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        if (name := self._admitted()) in FILES:
            file, kind = FILES[name]
            self._reply(HTTPStatus.OK, Path(__file__).with_name(file).read_bytes(), kind)
        elif name is not None:
            self._refuse(HTTPStatus.NOT_FOUND)

    def do_POST(self) -> None:
        if (name := self._admitted()) is None:
            return
        if name != "api" or (message := self._message()) is None:
            self._refuse(HTTPStatus.BAD_REQUEST)
            return
        with self.server.replying:
            if self.server.is_closed:
                self._refuse(HTTPStatus.SERVICE_UNAVAILABLE)
            else:
                reply = json.dumps(self.server.session.handle(message)).encode()
                self._reply(HTTPStatus.OK, reply, "application/json")

    def log_message(self, format: str, *arguments: Any) -> None:
        """Log nothing: the addresses hold the token."""

    def _admitted(self) -> str | None:
        """Return the path after the token, or refuse the request and return `None`.

        The host is checked because another site can point its own name at this computer.
        """
        host, port = self.headers.get("Host"), self.server.server_port
        token, slash, name = self.path.removeprefix("/").partition("/")
        if (
            host in (f"127.0.0.1:{port}", f"localhost:{port}")
            and self.headers.get("Origin") in (None, f"http://{host}")
            and secrets.compare_digest(token.encode(), self.server.token.encode())
            and slash
        ):
            return name
        self._refuse(HTTPStatus.FORBIDDEN)
        return None

    def _message(self) -> dict[str, Any] | None:
        length = self.headers.get("Content-Length", "")
        is_json = self.headers.get_content_type() == "application/json"
        if not (is_json and length.isdecimal() and len(length) < 9 and int(length) <= MAX_MESSAGE):
            return None
        try:
            message = json.loads(self.rfile.read(int(length)))
        except ValueError, RecursionError:
            return None
        return message if isinstance(message, dict) else None

    def _refuse(self, status: HTTPStatus) -> None:
        text = f"{status.phrase}. Open the whole address that skal label --web printed."
        self._reply(status, text.encode(), "text/plain")

    def _reply(self, status: HTTPStatus, content: bytes, kind: str) -> None:
        self.send_response(status)
        described = {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": len(content)}
        for name, value in (HEADERS | described).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

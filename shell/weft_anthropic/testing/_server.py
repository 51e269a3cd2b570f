"""The fake as an HTTP server on loopback."""

import os
import socket
import socketserver
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import unquote, urlsplit

from weft_anthropic.testing._transport import Respond
from weft_anthropic.testing._wire import Pause, Reset, Step


class Server(socketserver.ThreadingTCPServer):
    request_queue_size = 1024
    allow_reuse_address = os.name == "posix"

    def __init__(self, respond: Respond, port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.respond = respond
        self.accepted = 0
        self.connections: set[socket.socket] = set()

    def process_request(self, request: Any, client_address: object) -> None:
        self.accepted += 1
        self.connections.add(request)
        super().process_request(request, client_address)

    def close_request(self, request: Any) -> None:
        super().close_request(request)
        self.connections.discard(request)

    @contextmanager
    def running(self) -> Iterator[str]:
        """Yields the base URL. No thread or socket outlives the block."""
        thread = threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{self.server_address[1]}"
        finally:
            self.shutdown()
            thread.join()
            for connection in list(self.connections):
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)
            self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def handle(self) -> None:
        # A client may leave at any time.
        with suppress(OSError):
            super().handle()

    def do_POST(self) -> None:
        try:
            body = self._body()
        except ValueError:
            self.send_error(400, "The length of the body is no number")
            return
        headers = {name: ", ".join(self.headers.get_all(name, ())) for name in self.headers}
        answer = self.server.respond(unquote(urlsplit(self.path).path), headers, body)
        if answer.delay:
            self._play(Pause(answer.delay))
        self.send_response(answer.status)
        for name, value in {**answer.headers, "transfer-encoding": "chunked"}.items():
            self.send_header(name, value)
        self.end_headers()
        for step in filter(None, answer.steps):
            self._play(step)
        self._play(b"")

    do_GET = do_POST

    def _body(self) -> bytes:
        if self.headers.get("transfer-encoding", "").lower() != "chunked":
            return self.rfile.read(max(int(self.headers.get("content-length", 0)), 0))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size))
            self.rfile.readline()
        self.rfile.readline()
        return b"".join(chunks)

    def _play(self, step: Step) -> None:
        if isinstance(step, bytes):
            self.wfile.write(b"%x\r\n%b\r\n" % (len(step), step))
        elif isinstance(step, Reset):
            raise ConnectionAbortedError
        else:
            # Waiting on the socket ends the pause as soon as the client leaves or the server stops.
            self.connection.settimeout(step.seconds or 1e-6)
            with suppress(TimeoutError):
                self.connection.recv(1)
                raise ConnectionAbortedError
            self.connection.settimeout(None)

    def log_message(self, format: str, *args: object) -> None:
        """A test's output is the test's own."""

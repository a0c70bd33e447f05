"""A provider's far end: an HTTP server on loopback that records what it is sent."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from email import message_from_bytes, policy
from functools import cached_property
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Lock, Thread

KEY = "sk-loopback-7f3a9c"


@dataclass
class Response:
    body: object = b""
    """Bytes as they are, an iterator's bytes as they come, anything else as JSON."""
    status: int = 200
    headers: dict = field(default_factory=dict)


def error(status, message, code=None, **headers):
    return Response({"error": {"message": message, "code": code}}, status, headers)


@dataclass
class Request:
    number: int
    """From 1, in order of arrival."""
    method: str
    path: str
    headers: object
    body: bytes
    status: int | None = None
    """None until it is answered."""

    @cached_property
    def json(self):
        return json.loads(self.body)

    @cached_property
    def form(self):
        head = f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode()
        parts = message_from_bytes(head + self.body, policy=policy.HTTP).iter_parts()
        return {
            part.get_param("name", header="Content-Disposition"): part.get_payload(decode=True)
            for part in parts
        }


class LoopbackServer:
    """`fault(request)` may return a response in place of the protocol's own, or block."""

    purpose = provider = model = prefix = ""

    def __init__(self):
        self.requests, self.fault = [], lambda request: None
        self.closing = Event()
        self.most_at_once = self._at_once = 0
        self._lock = Lock()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), self._handler())
        self.url = f"http://127.0.0.1:{self._http.server_port}{self.prefix}"
        Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._http.shutdown()
        self._http.server_close()

    def respond(self, request):
        raise NotImplementedError

    def settings(self, **more):
        return {"provider": self.provider, "base_url": self.url, "model": self.model} | more

    def environment(self, purpose=None, **more):
        """The variables that point a command at this server."""
        values = self.settings(api_key=KEY) | more
        prefix = f"ECHO_NOTES_{purpose or self.purpose}__"
        return {f"{prefix}{name}".upper(): str(value) for name, value in values.items()}

    def stall(self, request=None):
        """A fault: say nothing until the test ends."""
        self.closing.wait()
        return Response(status=504)

    def _answer(self, method, path, headers, body):
        with self._lock:
            request = Request(len(self.requests) + 1, method, path, headers, body)
            self.requests.append(request)
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
        response = self.fault(request) or self.respond(request)
        with self._lock:
            request.status = response.status
            self._at_once -= 1
        return response

    def _handler(self):
        answer = self._answer

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                path = re.sub("^http://[^/]+", "", self.path)  # as a proxy passes it on
                response = answer(self.command, path, self.headers, body)
                pieces, usual = response.body, {"Content-Type": "text/event-stream"}
                if not isinstance(pieces, Iterator):
                    content = pieces if isinstance(pieces, bytes) else json.dumps(pieces).encode()
                    usual = {"Content-Length": len(content), "Content-Type": "application/json"}
                    pieces = [content]
                with suppress(ConnectionError):
                    self.send_response(response.status)
                    for name, value in (usual | response.headers).items():
                        self.send_header(name.replace("_", "-"), str(value))
                    self.end_headers()
                    self.wfile.writelines([] if self.command == "HEAD" else pieces)

            do_GET = do_HEAD = do_POST

            def log_message(self, *_):
                pass

        return Handler

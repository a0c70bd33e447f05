"""A SOCKS5 and HTTP proxy on loopback, through which alone hosts under `.test` can be reached."""

import socket
from contextlib import contextmanager
from socketserver import BaseRequestHandler, ThreadingTCPServer
from threading import Thread
from types import SimpleNamespace
from urllib.parse import urlsplit

from tests.support.tunnel import relay


class _Handler(BaseRequestHandler):
    def handle(self):
        if not (first := self.request.recv(1, socket.MSG_PEEK)):
            return
        host, port, greeting = self._socks() if first == b"\x05" else self._http()
        self.server.hosts.append(host)
        if host.endswith(".test"):
            self.request.sendall(greeting)
            relay(self.request, port)

    def _read(self, count):
        return self.request.recv(count, socket.MSG_WAITALL)

    def _socks(self):
        self._read(self._read(2)[1])
        self.request.sendall(b"\x05\x00")
        is_name = self._read(4)[3] == 3
        host = self._read(self._read(1)[0]).decode() if is_name else socket.inet_ntoa(self._read(4))
        return host, int.from_bytes(self._read(2)), b"\x05\x00\x00\x01" + bytes(6)

    def _http(self):
        method, target, _ = self.request.recv(4096, socket.MSG_PEEK).decode("latin-1").split(" ", 2)
        if method == "CONNECT":
            self.request.recv(4096)
            host, _, port = target.rpartition(":")
            return host, int(port), b"HTTP/1.1 200 OK\r\n\r\n"
        url = urlsplit(target)
        return url.hostname, url.port, b""


@contextmanager
def proxy():
    """Has its `address`, and the `hosts` that it was asked for."""
    with ThreadingTCPServer(("127.0.0.1", 0), _Handler) as server:
        server.daemon_threads, server.hosts = True, []
        Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield SimpleNamespace(
                address="{}:{}".format(*server.server_address), hosts=server.hosts
            )
        finally:
            server.shutdown()


@contextmanager
def dead_address():
    """Where nothing listens, and nothing else can start to."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield "{}:{}".format(*reserved.getsockname())


def behind_proxy(url, name):
    return url.replace("127.0.0.1", f"{name}.test")

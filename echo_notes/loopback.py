"""The socket of a server that only this machine reaches."""

import socket


def listen(port: int) -> socket.socket:
    """On this port if it is free, and otherwise on any."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError:
        listener = socket.create_server(("127.0.0.1", 0))
    # Or each reply on a kept connection waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener

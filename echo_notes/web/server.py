"""Runs the app on loopback: one for each vault, at the address that it had before."""

import secrets
import signal
import socket
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import urlencode

from filelock import Timeout

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.home import home_folder
from echo_notes.core.locks import lock
from echo_notes.core.stored import Stored, read_stored, write_stored
from echo_notes.core.system import listen
from echo_notes.vault.folder import Vault


class Address(Stored):
    """The app's port and token, stored so that a bookmark and a sign-in outlast a restart."""

    port: int
    token: str

    def link(self, page: str = "/") -> str:
        return f"http://127.0.0.1:{self.port}{page}?{urlencode({'token': self.token})}"


def serve(vault: Vault, port: int, announce: Callable[[Address], None]) -> None:
    """Run the app until it is interrupted. If it runs already, only announce where."""
    file = home_folder("web") / f"{vault.id}.json"
    with lock(f"web-start-{vault.id}"):
        address = read_stored(file, Address, "Remove it; the app makes a new one.")
        try:
            alone = lock(f"web-{vault.id}").acquire(blocking=False)
        except Timeout:
            if not address:
                raise EchoNotesError("The app is running. End it, and start it again.") from None
            announce(address)
            return
        listener = listen(port or (address.port if address else 0))
        if port and listener.getsockname()[1] != port:
            listener.close()
            raise EchoNotesError(f"Port {port} is taken. Choose another, or leave --port out.")
        token = address.token if address else secrets.token_urlsafe(32)
        address = Address(port=listener.getsockname()[1], token=token)
        write_stored(file, address)
    with alone:
        _run(vault, address, listener, announce)


def _run(
    vault: Vault, address: Address, listener: socket.socket, announce: Callable[[Address], None]
) -> None:
    import uvicorn

    from echo_notes.web.app import create_app

    app = create_app(vault, address.port, address.token)
    # No access log: an address holds the token, a query or a file's name.
    config = uvicorn.Config(
        app, log_level="error", access_log=False, timeout_graceful_shutdown=2, ws="none"
    )
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        announce(address)
        uvicorn.Server(config).run([listener])

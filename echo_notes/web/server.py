"""Puts the app together and runs it on loopback: one for each vault, at a lasting address."""

import secrets
import signal
import socket
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import parse_qsl, urlencode

import uvicorn
from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from filelock import Timeout
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send

from echo_notes.core.errors import ConflictError, EchoNotesError, UsageError, relative_message
from echo_notes.core.home import home_folder
from echo_notes.core.locks import lock
from echo_notes.core.progress import addressing
from echo_notes.core.stored import Stored, read_stored, write_stored
from echo_notes.core.strings import fingerprint
from echo_notes.core.system import SERVER_LOOP, listen
from echo_notes.vault.folder import Vault
from echo_notes.web.guard import Guard
from echo_notes.web.messages import in_app_words
from echo_notes.web.rendering import language_of, problem, refusal
from echo_notes.web.routes import (
    activity,
    chat,
    files,
    library,
    live,
    meeting,
    memory,
    minutes,
    models,
    projects,
    recording,
    review,
    search,
    settings,
    tasks,
)
from echo_notes.web.state import AppState, RequestListener, UnansweredError

_ROUTES = (
    *(activity, chat, files, library, live, meeting),
    *(memory, minutes, models, projects, recording, review, search, settings, tasks),
)


def create_app(vault: Vault, port: int, token: str) -> FastAPI:
    state = AppState(vault)
    app = FastAPI(openapi_url=None, lifespan=state.lifespan)
    app.state.shared = state
    for module in _ROUTES:
        app.include_router(module.router)
    app.mount("/static", StaticFiles(packages=[("echo_notes.web", "static")]))
    app.add_exception_handler(RequestValidationError, lambda r, _: refusal(r, "malformed", 400))
    app.add_exception_handler(HTTPException, lambda r, _: refusal(r, "no_page", 404))
    app.add_middleware(_RequestMiddleware, state=state)
    app.add_middleware(Guard, port=port, token=token)
    return app


class _RequestMiddleware:
    """Collects each request's progress, and turns its error into a response without a traceback."""

    def __init__(self, app: ASGIApp, state: AppState) -> None:
        self._app, self._state = app, state

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request = Request(scope)
        replies = {
            key: own == "yes" for key, own in parse_qsl(request.headers.get("x-replies", ""))
        }
        request.state.listener = listener = RequestListener("x-consent" in request.headers, replies)
        self._state.requests.add(listener)
        try:
            with addressing(listener):
                await self._app(scope, receive, send)
        except Exception as error:
            await self._failure(request, error, listener)(scope, receive, send)
        finally:
            self._state.requests.discard(listener)

    def _failure(self, request: Request, error: Exception, listener: RequestListener) -> Response:
        message = relative_message(error, self._state.root)
        if isinstance(error, ConflictError):
            return problem(request, 409, message, current=error.current)
        if question := str(error) if isinstance(error, UnansweredError) else listener.question:
            key = {"key": fingerprint(question)} if isinstance(error, UnansweredError) else {}
            return problem(
                request, 428, message, question=in_app_words(question, language_of(request)), **key
            )
        status = 400 if isinstance(error, UsageError) else 422
        return problem(request, 404 if isinstance(error, FileNotFoundError) else status, message)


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
    server = uvicorn_server(create_app(vault, address.port, address.token))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        announce(address)
        server.run([listener])


def uvicorn_server(app: FastAPI) -> uvicorn.Server:
    # No access log: an address holds the token, a query or a file's name.
    config = uvicorn.Config(
        app,
        loop=SERVER_LOOP,
        log_level="error",
        access_log=False,
        timeout_graceful_shutdown=2,
        ws="none",
    )
    return uvicorn.Server(config)

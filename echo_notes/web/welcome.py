"""The page on which a new user chooses a vault.

It has a server of its own, since the app's address, token and state all belong to one vault.
"""

import secrets
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Thread

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.staticfiles import StaticFiles

from echo_notes import api
from echo_notes.core.errors import EchoNotesError, explain
from echo_notes.core.settings.loading import load_settings
from echo_notes.core.system import listen
from echo_notes.setup.first_steps import obsidian_vaults, suggested_vault, typed_folder
from echo_notes.vault.folder import Vault, find_vault
from echo_notes.web.context import Text
from echo_notes.web.guard import Guard
from echo_notes.web.rendering import problem, refusal, render
from echo_notes.web.server import Address, serve, uvicorn_server

_Choice = tuple[Vault, Future[Address]]
"""A vault, and the address that its app will have."""
_POLL_S = 0.5


def serve_after_choosing(port: int, announce: Callable[[Address, bool], None]) -> None:
    """Let the user choose a vault, and run its app. `announce` also hears whether to open it."""
    listener, choices = listen(0), SimpleQueue[_Choice]()
    address = Address(port=listener.getsockname()[1], token=secrets.token_urlsafe(32))
    server = uvicorn_server(_create_app(address, choices))
    thread = Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    with suppress(KeyboardInterrupt):
        announce(address, True)
        vault, answer = _next(choices)

        def hand_over(of_app: Address) -> None:
            answer.set_result(of_app)
            server.should_exit = True
            announce(of_app, False)

        try:
            serve(vault, port, hand_over)
        except Exception as error:
            if not answer.done():
                answer.set_exception(explain(error))
            raise
        finally:
            server.should_exit = True
            thread.join()


def _next(choices: SimpleQueue[_Choice]) -> _Choice:
    while True:  # on Windows, Ctrl-C does not interrupt a wait without a limit
        with suppress(Empty):
            return choices.get(timeout=_POLL_S)


def _create_app(address: Address, choices: SimpleQueue[_Choice]) -> FastAPI:
    app = FastAPI(openapi_url=None)

    @app.get("/")
    def page(request: Request) -> Response:
        values = {"vaults": obsidian_vaults(), "suggested": suggested_vault(), "notices": []}
        return HTMLResponse(render(request, "welcome", **values))

    @app.post("/vault")
    def choose(folder: Text) -> Response:
        api.init(chosen := typed_folder(folder))
        choices.put((find_vault(chosen, (), load_settings()), answer := Future[Address]()))
        return JSONResponse({"leave": answer.result().link()})

    app.mount("/static", StaticFiles(packages=[("echo_notes.web", "static")]))
    for kind in EchoNotesError, OSError:
        app.add_exception_handler(kind, lambda r, error: problem(r, 400, str(explain(error))))
    app.add_exception_handler(RequestValidationError, lambda r, _: refusal(r, "malformed", 400))
    app.add_exception_handler(HTTPException, lambda *_: RedirectResponse("/", 303))
    app.add_middleware(Guard, port=address.port, token=address.token)
    return app

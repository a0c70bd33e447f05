"""Puts the app together: its guard, its routes, and what becomes of an error."""

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send

from echo_notes.core.errors import ConflictError, UsageError, relative_message
from echo_notes.core.progress import addressing
from echo_notes.vault.folder import Vault
from echo_notes.web.guard import Guard
from echo_notes.web.rendering import problem, refusal
from echo_notes.web.routes import (
    activity,
    chat,
    files,
    library,
    live,
    meeting,
    memory,
    recording,
    review,
    search,
    settings,
    tasks,
)
from echo_notes.web.site import Attendant, Site

_ROUTES = (
    *(activity, chat, files, library, live, meeting),
    *(memory, recording, review, search, settings, tasks),
)


def create_app(vault: Vault, port: int, token: str) -> FastAPI:
    site = Site(vault.root)
    app = FastAPI(openapi_url=None, lifespan=site.lifespan)
    app.state.site = site
    for module in _ROUTES:
        app.include_router(module.router)
    app.mount("/static", StaticFiles(packages=[("echo_notes.web", "static")]))
    app.add_exception_handler(RequestValidationError, lambda r, _: refusal(r, "malformed", 400))
    app.add_exception_handler(HTTPException, lambda r, _: refusal(r, "no_page", 404))
    app.add_middleware(_Attending, site=site)
    app.add_middleware(Guard, port=port, token=token)
    return app


class _Attending:
    """Collects each request's progress, and turns its error into a response without a traceback."""

    def __init__(self, app: ASGIApp, site: Site) -> None:
        self._app, self._site = app, site

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request = Request(scope)
        request.state.attendant = attendant = Attendant("x-consent" in request.headers)
        self._site.requests.add(attendant)
        try:
            with addressing(attendant):
                await self._app(scope, receive, send)
        except Exception as error:
            await self._failure(request, error, attendant)(scope, receive, send)
        finally:
            self._site.requests.discard(attendant)

    def _failure(self, request: Request, error: Exception, attendant: Attendant) -> Response:
        message = relative_message(error, self._site.root)
        if isinstance(error, ConflictError):
            return problem(request, 409, message, current=error.current)
        if attendant.question:
            return problem(request, 428, message, question=attendant.question)
        status = 400 if isinstance(error, UsageError) else 422
        return problem(request, 404 if isinstance(error, FileNotFoundError) else status, message)

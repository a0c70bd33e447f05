"""Templates, and the words of the app in its two languages."""

import operator
from contextlib import suppress
from contextvars import ContextVar
from functools import cache
from typing import Any
from urllib.parse import urlencode

from jinja2 import pass_context
from jinja2.runtime import Context
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response

from echo_notes.audio.formats import is_text
from echo_notes.core.errors import EchoNotesError
from echo_notes.core.resources import packaged_tables
from echo_notes.core.settings import NoteSettings
from echo_notes.core.settings.loading import load_settings
from echo_notes.core.strings import byte_size, clock
from echo_notes.core.templating import Templates
from echo_notes.core.wording import LABELS
from echo_notes.vault.folder import Vault
from echo_notes.vault.transcript_file import display_name
from echo_notes.web.messages import in_app_words

THEMES = ("auto", "light", "dark")
_request = ContextVar[Request]("request")
"""For filters in imported macros, which see none of the page's values."""


def link(page: str, /, **query: object) -> str:
    given = urlencode({name: value for name, value in query.items() if value not in (None, "")})
    return f"{page}?{given}" if given else page


def render(request: Request, template: str, /, **values: Any) -> str:
    language, theme = language_of(request), request.cookies.get("echo-notes-theme")
    common = {
        "request": request,
        "language": language,
        "t": words(language),
        "labels": LABELS[language],
        "theme": theme if theme in THEMES else "auto",
    }
    _request.set(request)
    return _pages().get_template(f"{template}.html").render(common | values)


def problem(request: Request, status: int, error: str, **details: object) -> Response:
    """Report an error: as a page to a browser's navigation, and as JSON to an action."""
    error = in_app_words(error, language_of(request))
    if "text/html" in request.headers.get("accept", ""):
        page = render(request, "problem", error=error, is_inside=status not in (401, 403))
        return HTMLResponse(page, status)
    return JSONResponse({"error": error, **details}, status)


def refusal(request: Request, reason: str, status: int) -> Response:
    return problem(request, status, words(language_of(request))["refusals"][reason])


def language_of(request: Request) -> str:
    """Choose the language: the one set in the app, else that of the notes, else the browser's."""
    if (chosen := request.cookies.get("echo-notes-language", "")) in LABELS:
        return chosen
    with suppress(EchoNotesError, OSError):
        if (of_notes := load_settings().notes.language) != "auto":
            return of_notes
    return "zh" if request.headers.get("accept-language", "").lower().startswith("zh") else "en"


def words(language: str) -> dict[str, Any]:
    return packaged_tables(__package__, f"words/{language}")


@pass_context
def _worded(context: Context, message: object) -> str:
    return in_app_words(str(message), context["language"])


def _title_of(path: str) -> str:
    return display_name(Vault(_request.get().app.state.shared.root, NoteSettings()), path)


@cache
def _pages() -> Templates:
    pages = Templates(__package__)
    pages.filters |= {"clock": lambda seconds: clock(int(seconds)), "moment": clock}
    pages.filters |= {"title_of": _title_of, "worded": _worded, "byte_size": byte_size}
    pages.tests |= {"audible": lambda path: not is_text(path), "has": operator.contains}
    pages.globals["link"] = link
    return pages

"""Lets in only its owner's browser, and only from the app's own pages."""

import re
import secrets
from urllib.parse import urlencode

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from echo_notes.web.rendering import refusal

MAX_BODY_BYTES = 20_000_000
"""Of any request but an upload."""
UPLOAD = "/upload"
COOKIE_LIFE_S = 400 * 86_400
_OWN_CONTENT = "default-src 'self'; object-src 'none'; base-uri 'none'; form-action 'self'"
FRAMED_BY_SELF = f"{_OWN_CONTENT}; frame-ancestors 'self'"
_HEADERS = {
    "Content-Security-Policy": f"{_OWN_CONTENT}; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Guard:
    def __init__(self, app: ASGIApp, port: int, token: str) -> None:
        self._app, self._token = app, token
        self._hosts = {f"127.0.0.1:{port}", f"localhost:{port}"}
        self._cookie = f"echo-notes-{port}"  # browsers share cookies among a host's ports

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in _HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        answer = self._intercept(Request(scope)) if scope["type"] == "http" else None
        await (answer or self._app)(scope, receive, send_with_headers)

    def _intercept(self, request: Request) -> Response | None:
        headers, reads = request.headers, request.method in ("GET", "HEAD")
        if (host := headers.get("host", "").lower()) not in self._hosts:
            return refusal(request, "foreign", 403)
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return refusal(request, "foreign", 403)
        if reads and self._is_token(request.query_params.get("token", "")):
            return self._sign_in(request)
        if not self._is_token(headers.get("authorization", "").removeprefix("Bearer ")):
            if not self._is_token(request.cookies.get(self._cookie, "")):
                return None if self._is_public(request) else refusal(request, "signed_out", 401)
            # A page on another port of this machine is sent the cookie too.
            is_navigation = reads and headers.get("sec-fetch-dest") == "document"
            is_own = headers.get("sec-fetch-site", "same-origin") == "same-origin"
            if not (is_navigation or (is_own and (reads or "origin" in headers))):
                return refusal(request, "foreign", 403)
        is_long = int(headers.get("content-length", 0)) > MAX_BODY_BYTES
        if request.url.path != UPLOAD and (is_long or "transfer-encoding" in headers):
            return refusal(request, "too_long", 413)
        return None

    def _is_public(self, request: Request) -> bool:
        """Whether the request is for a style or an icon, which the sign-in page needs."""
        return bool(re.fullmatch(r"/static/\w+\.(?:css|svg)", request.url.path))

    def _is_token(self, given: str) -> bool:
        return secrets.compare_digest(given.encode(errors="replace"), self._token.encode())

    def _sign_in(self, request: Request) -> Response:
        """Set the cookie, and redirect so that the token leaves the address bar and the history."""
        rest = [pair for pair in request.query_params.multi_items() if pair[0] != "token"]
        path = "/" + request.url.path.lstrip("/\\")
        response = RedirectResponse(f"{path}?{urlencode(rest)}" if rest else path)
        response.set_cookie(self._cookie, self._token, COOKIE_LIFE_S, httponly=True, samesite="lax")
        return response

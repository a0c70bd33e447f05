"""Fetches the one address that the user gave. Nothing that the page names is fetched."""

import asyncio
import mimetypes
from http.cookiejar import CookieJar

import httpx
from socksio import SOCKSError

from echo_notes.core.errors import EchoNotesError, UsageError, about
from echo_notes.core.proxies import proxy_url, with_proxy_named
from echo_notes.notes.atomic.sources.documents import read_content
from echo_notes.notes.atomic.sources.source import SourceDocument

MAX_PAGE_BYTES, MAX_PDF_BYTES = 10_000_000, 100_000_000
TIME_LIMIT_S = 120
_MOST_REDIRECTS = 5
_HEADERS = {"User-Agent": "Mozilla/5.0 (compatible; echo-notes)"}
_SUFFIXES = {
    "text/html": ".html",
    "application/xhtml+xml": ".html",
    "application/pdf": ".pdf",
    "text/plain": ".txt",
    "text/markdown": ".md",
    "text/csv": ".csv",
    "application/json": ".json",
}
_SAVE_IT = "Save its text from a browser, and add that."


def fetch(address: str) -> SourceDocument:
    try:
        url = httpx.URL(address).copy_with(fragment=None)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise UsageError("Give a whole web address, such as https://host/article.")
    with about(_shown(url)):
        try:
            source = read_content(*asyncio.run(_download(url)))
        except TimeoutError:
            raise EchoNotesError(f"Not fetched within {TIME_LIMIT_S} s. Try again.") from None
        except (httpx.HTTPError, httpx.InvalidURL, SOCKSError):
            problem = "It cannot be reached. Check the address and network."
            raise EchoNotesError(with_proxy_named(str(url), problem)) from None
    found = {"type": "article", "url": _shown(url), "title": source.title or url.host}
    return source.model_copy(update=found)


async def _download(url: httpx.URL) -> tuple[bytes, str, str]:
    """The content, its suffix and its character set."""
    cookies = CookieJar()
    async with asyncio.timeout(TIME_LIMIT_S):
        for _ in range(_MOST_REDIRECTS + 1):
            transport = httpx.AsyncHTTPTransport(proxy=proxy_url(str(url)))
            async with (
                httpx.AsyncClient(transport=transport, cookies=cookies, timeout=None) as http,
                http.stream("GET", url, headers=_HEADERS) as response,
            ):
                if not response.next_request:
                    suffix = _suffix(response)
                    return await _body(response, suffix), suffix, response.charset_encoding or ""
                if not _is_same_site(url, target := response.next_request.url):
                    raise EchoNotesError(
                        f"It leads on to another site, {_shown(target)}, which was not fetched. "
                        "Give that address if you want it."
                    )
                url = target
    raise EchoNotesError(f"It redirects again and again. {_SAVE_IT}")


def _is_same_site(url: httpx.URL, target: httpx.URL) -> bool:
    is_same_host = url.host.removeprefix("www.") == target.host.removeprefix("www.")
    return is_same_host and url.port == target.port and target.scheme in (url.scheme, "https")


def _suffix(response: httpx.Response) -> str:
    if not response.is_success:
        raise EchoNotesError(
            f"The site answered with status {response.status_code}. Check the address, or save "
            "the page from a browser and add that."
        )
    kind = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    if kind in ("", "application/octet-stream"):
        kind = mimetypes.guess_type(response.url.path)[0] or "text/html"
    if kind not in _SUFFIXES:
        raise EchoNotesError("This is not an article. Give the address of a page, text or PDF.")
    return _SUFFIXES[kind]


async def _body(response: httpx.Response, suffix: str) -> bytes:
    limit = MAX_PDF_BYTES if suffix == ".pdf" else MAX_PAGE_BYTES
    too_large = EchoNotesError(f"Too large: the limit is {limit // 10**6} MB. {_SAVE_IT}")
    if int(response.headers.get("content-length", 0)) > limit:
        raise too_large
    content = bytearray()
    async for piece in response.aiter_bytes():
        content += piece
        if len(content) > limit:
            raise too_large
    return bytes(content)


def _shown(url: httpx.URL) -> str:
    return str(url.copy_with(userinfo=b""))

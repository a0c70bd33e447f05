"""Fetches one file from a model hub, going on from what an earlier try has left.

The hub's own client discards a partial file when its process ends, and chooses its own proxy.
"""

import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import httpx2
from socksio import SOCKSError

from echo_notes.core.files import content_hash
from echo_notes.core.proxies import proxy_url
from echo_notes.core.strings import fingerprint

_TIMEOUT = httpx2.Timeout(120, connect=15)
_MOST_REDIRECTS, _MOST_FRUITLESS_TRIES, _PAUSE_S = 8, 3, 1
_BUSY = 408, 429, 500, 502, 503, 504


class TransferError(Exception):
    """Without a status, the connection to `url` failed."""

    def __init__(self, url: object, status: int | None = None) -> None:
        self.url, self.status = str(url), status


class WrongContentError(Exception):
    """What arrived is not the file, as when a sign-in page stands in between."""


class RemoteFile(NamedTuple):
    url: str
    headers: Mapping[str, str]
    """For the host in `url`, and no other."""
    size: int
    etag: str
    """The SHA-256 of a large file."""

    def partial(self, folder: Path) -> Path:
        """Named by the content, so that bytes of two revisions are never joined."""
        return folder / f"{fingerprint(self.etag, self.size)}.part"


def describe(url: str, headers: Mapping[str, str]) -> RemoteFile:
    with _opened("HEAD", url, headers, {}) as response:
        found = response.headers
    etag = found.get("x-linked-etag") or found.get("etag", "")
    size = found.get("x-linked-size") or found.get("content-length", "")
    if not (etag and size.isdigit()) or (response.is_success and _is_page(response)):
        raise WrongContentError
    return RemoteFile(url, headers, int(size), etag.removeprefix("W/").strip('"'))


def fetch(file: RemoteFile, partial: Path, on_progress: Callable[[int], None]) -> None:
    """Fill `partial` and check it. A broken connection is made again while that gets further."""
    partial.touch()
    fruitless = furthest = 0
    while partial.stat().st_size < file.size:
        try:
            _append(file, partial, on_progress)
        except TransferError as error:
            size = partial.stat().st_size
            fruitless, furthest = 0 if size > furthest else fruitless + 1, max(size, furthest)
            if fruitless == _MOST_FRUITLESS_TRIES or error.status not in (None, *_BUSY):
                raise
            time.sleep(_PAUSE_S * fruitless)
    if not _is_intact(file, partial):
        partial.unlink()
        raise WrongContentError


def _append(file: RemoteFile, partial: Path, on_progress: Callable[[int], None]) -> None:
    start = partial.stat().st_size
    wanted = {"Range": f"bytes={start}-"} if start else {}
    with _opened("GET", file.url, file.headers, wanted) as response:
        if _is_page(response):
            raise WrongContentError
        is_rest = response.status_code == httpx2.codes.PARTIAL_CONTENT
        with partial.open("ab" if is_rest else "wb") as target:
            for block in response.iter_bytes():
                target.write(block)
                if target.tell() > file.size:
                    return
                on_progress(target.tell())
            if target.tell() < file.size:
                raise TransferError(response.url)


def _is_intact(file: RemoteFile, partial: Path) -> bool:
    if partial.stat().st_size != file.size:
        return False
    return not re.fullmatch(r"[0-9a-f]{64}", file.etag) or content_hash(partial) == file.etag


def _is_page(response: httpx2.Response) -> bool:
    return response.headers.get("content-type", "").startswith("text/html")


@contextmanager
def _opened(
    method: str, address: str, private: Mapping[str, str], headers: Mapping[str, str]
) -> Iterator[httpx2.Response]:
    """Follow redirects one by one, since each host may have another proxy or none."""
    url = first = httpx2.URL(address)
    for _ in range(_MOST_REDIRECTS):
        is_same_host = (url.scheme, url.netloc) == (first.scheme, first.netloc)
        sent = {"Accept-Encoding": "identity", **headers, **(private if is_same_host else {})}
        transport = httpx2.HTTPTransport(proxy=proxy_url(str(url)), retries=1)
        try:
            with (
                httpx2.Client(transport=transport, timeout=_TIMEOUT) as http,
                http.stream(method, url, headers=sent) as response,
            ):
                if response.is_error:
                    raise TransferError(url, response.status_code)
                # The hub describes a large file in its redirect to where the file is stored.
                is_described = method == "HEAD" and "x-linked-size" in response.headers
                if is_described or not response.next_request:
                    yield response
                    return
                url = response.next_request.url
        except (httpx2.HTTPError, SOCKSError):
            raise TransferError(url) from None
    raise TransferError(url)

"""Kinds of value that settings of several sections have, as people type them."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator

_PROXY_PORTS = {"http": 80, "https": 443, "socks": 1080, "socks5": 1080, "socks5h": 1080}


def visible_folder(folder: str, may_be_empty: bool = False) -> str:
    parts = [part.strip() for part in folder.replace("\\", "/").split("/") if part.strip()]
    if not (parts or may_be_empty) or any(part.startswith(".") for part in parts):
        raise ValueError("Give a visible folder inside the vault, such as Work/Notes")
    return "/".join(parts)


def anchored(path: str) -> str:
    """Absolute, since flows run in another directory than the command that names the path."""
    path = os.path.expanduser(path.strip())  # noqa: PTH111 - pathlib raises on an unknown ~user
    return path and str(Path(path).absolute())


def proxy_address(given: str) -> str:
    """With a scheme and a port. A SOCKS proxy also looks up names, which local DNS may refuse."""
    with suppress(ValueError):
        url = urlsplit(given.strip() if "://" in given else f"http://{given.strip()}")
        if url.scheme in _PROXY_PORTS and url.hostname and " " not in url.netloc:
            scheme = "socks5h" if url.scheme.startswith("socks") else url.scheme
            port = "" if url.port else f":{_PROXY_PORTS[url.scheme]}"
            return f"{scheme}://{url.netloc.rstrip(':')}{port}"
    raise ValueError("Give an HTTP or SOCKS5 proxy, such as http://host:7890 or socks5://host:1080")


def _with_commas(terms: object) -> object:
    if isinstance(terms, list) and all(isinstance(term, str | int) for term in terms):
        return ", ".join(map(str, terms))
    return terms


any_case = BeforeValidator(lambda value: str(value).strip().lower())
Folder = Annotated[str, AfterValidator(visible_folder)]
FolderOrEmpty = Annotated[str, AfterValidator(lambda folder: visible_folder(folder, True))]
LocalPath = Annotated[str, AfterValidator(anchored)]
Terms = Annotated[str, BeforeValidator(_with_commas)]
"""Separated by commas. The settings file may also have them as a list."""

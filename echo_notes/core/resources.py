"""The word lists, tables and texts that ship inside our packages."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any


def packaged_text(package: str, path: str) -> str:
    return (files(package) / path).read_text("utf-8")


@cache
def packaged_toml(package: str, path: str) -> dict[str, Any]:
    """Read once and shared, so no caller may change it."""
    return tomllib.loads(packaged_text(package, path))


@cache
def packaged_tables(package: str, folder: str) -> dict[str, Any]:
    """The tables of a folder's TOML files. One table may be spread over several files."""
    tables: dict[str, Any] = {}
    for name in sorted(file.name for file in (files(package) / folder).iterdir()):
        if name.endswith(".toml"):
            for table, entries in packaged_toml(package, f"{folder}/{name}").items():
                tables[table] = tables.get(table, {}) | entries
    return tables

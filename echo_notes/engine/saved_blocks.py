"""The provider blocks in the engine's database, read and saved without importing Prefect."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from echo_notes.core.errors import UsageError
from echo_notes.core.settings import Overrides
from echo_notes.core.settings.loading import load_settings
from echo_notes.engine.client import EngineClient
from echo_notes.engine.control import start_engine

Documents = Iterable[dict[str, Any]]

_SLUG_PREFIX = "echo-notes-"


def block_documents(client: EngineClient | None = None) -> Documents:
    return (client or EngineClient(start_engine())).find_all("block_documents", {})


def list_blocks() -> list[dict[str, Any]]:
    return [
        {"name": block["name"], "purpose": purpose, **block["data"]}
        for purpose, block in _ours(block_documents())
    ]


def block_overrides(
    names: Sequence[str], read_documents: Callable[[], Documents] = block_documents
) -> Overrides:
    """The settings that saved blocks stand for. One name may have a block for each purpose."""
    saved, found = _ours(read_documents()) if names else [], {}
    for name in names:
        if not (named := [(purpose, block) for purpose, block in saved if block["name"] == name]):
            raise UsageError(f"There is no block {name!r}. `echo-notes blocks` lists them.")
        for purpose, block in named:
            # With every field, so that none is left over from another provider's settings.
            found[purpose] = {
                key: block["data"].get(key) or field["default"]
                for key, field in block["block_schema"]["fields"]["properties"].items()
            }
    return found


def save_block(purpose: str, name: str) -> dict[str, Any]:
    """Keep the settings that are in force for a purpose under a name."""
    if not re.fullmatch(r"[a-z0-9-]{1,60}", name):
        raise UsageError("A block's name holds only a to z, digits and dashes. Choose another.")
    section, client = load_settings().section(purpose), EngineClient(start_engine())
    slug = f"{_SLUG_PREFIX}{purpose}"
    if not (block_type := client.call("GET", f"/block_types/slug/{slug}")):
        raise UsageError(f"There are no blocks for {purpose}. Use `echo-notes config set`.")
    of_type = {"block_schemas": {"block_type_id": {"any_": [block_type["id"]]}}}
    schema = client.call("POST", "/block_schemas/filter", of_type)[0]
    data = section.model_dump(include=set(schema["fields"]["properties"]))
    content = {"data": data, "block_schema_id": schema["id"]}
    if former := client.call("GET", f"/block_types/slug/{slug}/block_documents/name/{name}"):
        client.call("PATCH", f"/block_documents/{former['id']}", content)
    else:
        content |= {"name": name, "block_type_id": block_type["id"]}
        client.call("POST", "/block_documents/", content)
    return {"name": name, "purpose": purpose, **data}


def _ours(documents: Documents) -> list[tuple[str, dict[str, Any]]]:
    """Our blocks, each with its purpose."""
    return [
        (slug.removeprefix(_SLUG_PREFIX), block)
        for block in documents
        if (slug := block["block_type"]["slug"]).startswith(_SLUG_PREFIX)
    ]

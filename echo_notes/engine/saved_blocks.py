"""The provider blocks in the engine's database, read and saved without importing Prefect."""

import re
from collections.abc import Sequence
from typing import Any

from echo_notes.engine.client import EngineClient
from echo_notes.engine.control import start_engine
from echo_notes.errors import UsageError
from echo_notes.settings import Overrides
from echo_notes.settings_file import load_settings

_SLUG_PREFIX = "echo-notes-"


def list_blocks(client: EngineClient | None = None) -> list[dict[str, Any]]:
    saved = (client or EngineClient(start_engine())).find_all("block_documents", {})
    return [
        {"name": block["name"], "purpose": slug.removeprefix(_SLUG_PREFIX), **block["data"]}
        for block in saved
        if (slug := block["block_type"]["slug"]).startswith(_SLUG_PREFIX)
    ]


def block_overrides(names: Sequence[str], client: EngineClient | None = None) -> Overrides:
    """For a process that may not import Prefect. A flow reads its blocks by itself."""
    saved, found = list_blocks(client) if names else [], {}
    for name in names:
        if not (named := [block for block in saved if block["name"] == name]):
            raise UsageError(f"There is no block {name!r}. `echo-notes blocks` lists them.")
        for block in named:
            given = {key: block[key] for key in block.keys() - {"name", "purpose"} if block[key]}
            # No model or address is left over from the settings file.
            found[block["purpose"]] = {"model": "", "base_url": ""} | given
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

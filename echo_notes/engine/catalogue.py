"""The engine's flows and blocks. They are named here, never imported: they use the library."""

from importlib.resources import files
from typing import Any

import yaml

BLOCK_TYPES = "blocks.providers:BLOCK_TYPES"


def deployments() -> dict[str, dict[str, Any]]:
    """The entries of `deployments/prefect.yaml`, by flow name."""
    listed = yaml.safe_load((files("deployments") / "prefect.yaml").read_text("utf-8"))
    return {entry["entrypoint"].rpartition(".")[2]: entry for entry in listed["deployments"]}


def entrypoints() -> dict[str, str]:
    """Module paths by flow name."""
    return {name: entry["entrypoint"] for name, entry in deployments().items()}

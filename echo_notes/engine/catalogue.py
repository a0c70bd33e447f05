"""The engine's flows and blocks. They are named here, never imported: they use the library."""

from importlib.resources import files

import yaml

BLOCK_TYPES = "blocks.providers:BLOCK_TYPES"


def entrypoints() -> dict[str, str]:
    """Module paths by flow name, from `deployments/prefect.yaml`."""
    listed = yaml.safe_load((files("deployments") / "prefect.yaml").read_text("utf-8"))
    paths = [deployment["entrypoint"] for deployment in listed["deployments"]]
    return {path.rpartition(".")[2]: path for path in paths}

"""Whether this machine can do a queued run. Asked first, so that a refused run stays queued."""

import os
from functools import partial
from typing import Any

from echo_notes.audio.formats import is_subtitles
from echo_notes.core.errors import UsageError
from echo_notes.core.settings import Settings
from echo_notes.core.settings.loading import environment_overrides, load_settings, merge
from echo_notes.core.strings import fingerprint
from echo_notes.engine.client import EngineClient
from echo_notes.engine.pool import PURPOSES
from echo_notes.engine.saved_blocks import block_documents, block_overrides
from echo_notes.engine.submitting import REDACTS, redaction_mark
from echo_notes.memory.store.location import find_workspace
from echo_notes.models.providers.endpoint import open_endpoint
from echo_notes.vault.folder import Vault, registered_vault


def requirements_key(run: dict[str, Any]) -> str:
    """A digest of what a run needs. Runs with the same one get the same verdict."""
    given, labels = run["parameters"], run["labels"]
    own = [given.get(name) for name in ("vault", "blocks", "settings")]
    is_text = is_subtitles(given.get("source") or "")
    return fingerprint(own, labels.get("flow"), labels.get(REDACTS), is_text)


def require_fit(run: dict[str, Any], client: EngineClient) -> None:
    given, flow = run["parameters"], run["labels"].get("flow")
    if flow not in PURPOSES:
        raise UsageError(f"Workers do only {', '.join(PURPOSES)}. Cancel the other runs.")
    blocks = block_overrides(given.get("blocks") or (), partial(block_documents, client))
    overrides = merge(merge(environment_overrides(), blocks), given.get("settings") or {})
    settings = load_settings(overrides)
    vault = _shared_vault(given.get("vault") or "", settings)
    if (mark := run["labels"].get(REDACTS)) and mark != redaction_mark(settings):
        raise UsageError(
            "This machine's privacy.redact_terms differ from those of the machine that submitted "
            "the work. Set the same terms here."
        )
    is_used = {
        "transcription": not is_subtitles(given.get("source") or ""),
        "analysis": flow == "analyze" or settings.analysis.enabled,
        "memory": (flow == "extract_memory" or settings.memory.enabled)
        and not settings.memory.row.is_embedded
        and find_workspace(vault, settings.memory.folder),
    }
    for purpose in PURPOSES[flow]:
        if is_used[purpose] and not (section := settings.section(purpose)).row.is_embedded:
            open_endpoint(purpose, section)


def _shared_vault(vault_id: str, settings: Settings) -> Vault:
    try:
        vault = registered_vault(vault_id, settings)
    except UsageError:
        vault = None
    # The folder of a vault that is no longer mounted may be there, and empty.
    if not vault or vault_id not in ("", vault.shared_id):
        raise UsageError(
            f"This machine does not have the vault {vault_id or 'that is the default'}. Mount it, "
            "and name it with `echo-notes engine worker --vault FOLDER`."
        )
    if not os.access(vault.root, os.W_OK):
        raise UsageError(f"{vault.root} is read-only here. Mount it writable.")
    return vault

"""`maintain` as the command and the Python API use it."""

import os
from collections.abc import Sequence
from pathlib import Path

from echo_notes.core.errors import explained
from echo_notes.core.outcome import Health, Maintenance, Outcome
from echo_notes.core.progress import report
from echo_notes.core.settings.loading import load_settings
from echo_notes.models.gate import require_model
from echo_notes.notes.wiki import plan
from echo_notes.notes.wiki.health import check_links
from echo_notes.notes.wiki.raw import choose_raw
from echo_notes.vault.folder import AnyPath, find_vault


@explained()
def maintain(
    *notes: AnyPath,
    vault: AnyPath | None = None,
    preview: bool = False,
    force: bool = False,
    blocks: Sequence[str] = (),
    consent: bool = False,
) -> Maintenance:
    """Refine raw notes into wiki and project pages: all, or those that paths and names mean.

    A failure of the work is in the result's `error`. With nothing to refine, no engine starts.
    """
    wanted = [os.fspath(note) for note in notes]
    request = _request(vault, wanted, preview, force)
    if not request.paths:
        report(
            f"There are no notes in {request.settings.upkeep.raw_folder}/. Put some there first."
        )
    waiting, others = plan.find_unrefined(request)
    if not waiting and not blocks:
        result = plan.run_without_model(request, others)
        result.error = next((source.error for source in others if source.error), None)
        result.exit_status = 1 if result.error else 0
        return result
    if not blocks:
        require_model(request.settings.chat, "Refining notes")
    from echo_notes.engine.launch import run_once

    own = {"notes": list(request.paths) if wanted else None, "preview": preview, "force": force}
    parameters = own | {"blocks": list(blocks) or None, "consent": consent}
    fields = run_once("maintain", "maintain", request.vault, parameters)
    outcome = Outcome.model_validate({"source": "."} | fields)
    result = outcome.maintenance or Maintenance(preview=preview)
    result.error, result.exit_status = outcome.error, outcome.exit_status
    return result


@explained()
def undo_maintenance(vault: AnyPath | None = None, preview: bool = False) -> Maintenance:
    """Take back the latest run on this machine. What the user has edited since stays."""
    return plan.undo(_request(vault, [], preview))


@explained()
def check_pages(vault: AnyPath | None = None) -> Health:
    """Broken links and orphans among the wiki and project pages. It writes nothing."""
    request = _request(vault, [], preview=True)
    return check_links(request.vault, request.settings.upkeep)


def _request(
    vault: AnyPath | None, wanted: list[str], preview: bool, force: bool = False
) -> plan.MaintenanceRequest:
    settings = load_settings()
    opened = find_vault(vault, [*map(Path, wanted), Path()], settings)
    paths = choose_raw(opened, settings.upkeep, wanted)
    return plan.MaintenanceRequest(opened, settings, paths, preview, force)

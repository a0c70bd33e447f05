"""Queues recordings for workers, with the settings that make each do what this machine would."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from echo_notes.core.errors import explain
from echo_notes.core.outcome import Outcome
from echo_notes.core.progress import report
from echo_notes.core.settings import Overrides, ProviderSettings, Settings
from echo_notes.core.settings.loading import load_settings, merge
from echo_notes.core.strings import fingerprint
from echo_notes.engine.pool import PURPOSES, Pool
from echo_notes.engine.presence import keeping_engine
from echo_notes.engine.saved_blocks import block_documents, block_overrides
from echo_notes.engine.sharing import pool_engine
from echo_notes.vault.folder import Vault
from echo_notes.vault.sources import InputFile, unnamed_private

REDACTS = "redacts"
"""The label that stands for `privacy.redact_terms`, which the database must not hold."""


@keeping_engine()
def queue_recordings(
    vault: Vault,
    sources: list[InputFile],
    blocks: Sequence[str],
    overrides: Overrides,
    parameters: dict[str, Any],
) -> list[Outcome]:
    """Queue a run for each source, unless one with the same parameters is waiting."""
    pool = Pool(pool_engine())
    deployment = pool.deploy()["process"]
    settings = load_settings(
        merge(block_overrides(blocks, partial(block_documents, pool.client)), overrides)
    )
    vault.share()
    shared = parameters | {"vault": vault.id, "settings": carried_settings(settings)}
    labels = {REDACTS: redaction_mark(settings)}
    waiting = {
        (run["parameters"]["source"], run["parameters"].get("note")): run["id"]
        for run in pool.waiting()
        if run["deployment_id"] == deployment and labels.items() <= run["labels"].items()
        if all(run["parameters"].get(key) == shared[key] for key in shared)
    }
    outcomes = []
    unnamed = unnamed_private(vault, sources) if parameters["consent"] else set()
    for path, note, error, _, companions in sources:
        outcomes.append(outcome := Outcome(source=path, note=note))
        if error:
            outcome.error, outcome.exit_status = str(explain(error)), explain(error).exit_status
        else:
            given = shared | {"source": path, "note": note}
            given |= {"companions": companions} if companions else {}
            given |= {"consent": False} if path in unnamed else {}
            outcome.run_id = waiting.get((path, note)) or pool.client.create_run(
                deployment, f"process {path}", given, "SCHEDULED", **labels
            )
        report("Queueing", len(outcomes), len(sources))
    if any(outcome.run_id for outcome in outcomes) and not pool.workers():
        report("No worker is running. Start one with `echo-notes engine worker`.")
    return outcomes


def carried_settings(settings: Settings) -> Overrides:
    """All that decides the result, without what belongs to one machine: paths, cores, devices."""
    privacy = settings.privacy.model_dump(include={"confirm_uploads", "redact"})
    return {
        "notes": settings.notes.model_dump() | {"language": settings.notes.label_language},
        "glossary": settings.glossary.model_dump(),
        "speakers": settings.speakers.model_dump(exclude={"model"}),
        "privacy": {guard: True for guard, is_on in privacy.items() if is_on},  # never loosened
        **{purpose: _carried(settings.section(purpose)) for purpose in PURPOSES["process"]},
    }


def redaction_mark(settings: Settings) -> str:
    """A digest of the terms to redact, too short to confirm a guess at them."""
    terms = settings.privacy.redact_terms.strip()
    return fingerprint(terms)[:4] if settings.privacy.redact and terms else ""


def _carried(section: ProviderSettings) -> dict[str, Any]:
    own = {"device"}
    if section.row.is_embedded:
        own.add("workers")
        usual = type(section).model_validate({"provider": section.provider}).model
        if section.model == usual or Path(section.model).is_absolute():
            own |= {"model", "preset"}
    return section.model_dump(exclude=own)

"""The stages of `translate`."""

from pydantic import BaseModel

from echo_notes.models.gate import require_model
from echo_notes.models.llm.windows import TextWindow
from echo_notes.notes.translation.notes import (
    InPlaceTranslation,
    Original,
    TranslatedCopy,
    plan_copy,
)
from echo_notes.notes.translation.plan import TranslationPlan, find_language
from tasks.job import Job
from tasks.kinds import log, part_task, stage_task


@stage_task("plan passages")
def plan_passages(
    job: Job, source: str, to: str, replace: bool, lines: str | None
) -> TranslatedCopy | InPlaceTranslation:
    """Find the prose of a note, and pack it into batches."""
    language = find_language(to or job.settings.upkeep.translate_to)
    original = Original.read(job.vault, source)
    require_model(job.settings.chat, "Translating")
    translator = original.translator(language, job.settings.chat, job.gate)
    log(f"{source} is translated into {language.name}.")
    if replace:
        return InPlaceTranslation(original, translator, lines)
    return job.hold(plan_copy(original, translator, job.is_forced("chat")))


@part_task("translate passages", "translate {label}")
def translate_passages(plan: TranslationPlan, batch: TextWindow) -> BaseModel:
    """Have the model translate one batch, and check that it lost nothing."""
    reply = plan.do(batch)
    log(f"Translated {batch.size} passages.")
    return reply


@stage_task("write translation")
def write_translation(job: Job, translation: TranslatedCopy | InPlaceTranslation) -> None:
    """Write the translation beside its original, or in its place."""
    log(f"{translation.path} was {translation.write()}.")
    job.outcome.note = translation.path

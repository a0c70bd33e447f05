"""The stages from a transcript to its minutes."""

from typing import TYPE_CHECKING

from echo_notes.engine.slots import provider_slot
from echo_notes.minutes.digest.stored import StretchReading
from echo_notes.minutes.plan import MinutesPlan, plan_minutes
from echo_notes.minutes.template_choice import choose_templates
from echo_notes.minutes.template_store import TemplateStore
from echo_notes.vault.transcript_file import TranscriptFile
from tasks.job import Job
from tasks.kinds import log, part_task, provider_task, stage_task

if TYPE_CHECKING:
    from echo_notes.memory.extract.plan import Extraction
    from echo_notes.minutes.digest.plan import DigestPlan
    from echo_notes.minutes.digest.stretches import Stretch


@stage_task("plan stretches")
def plan_stretches(job: Job, file: TranscriptFile, names: list[str] | None = None) -> MinutesPlan:
    """Choose the templates, and cut what the model has yet to read into stretches."""
    job.outcome.transcript, settings = file.path, job.settings.analysis
    chosen = [TemplateStore(job.vault).find(name) for name in names or ()]
    chosen = chosen or choose_templates(file, job.outcome.note, settings.default_template)
    templates = list(dict.fromkeys(chosen))
    forced = [template for template in templates if job.is_forced(f"analysis {template}")]
    read_again = job.is_forced("digest")
    plan = job.hold(plan_minutes(file, templates, settings, job.gate, forced, read_again))
    if plan.stretches:
        log(f"The stretches go to {settings.provider} {settings.model_name}.")
    else:
        log("No model has to read the meeting.")
    return plan


@part_task("read stretch", "read stretch {label}")
def read_stretch(plan: "DigestPlan", stretch: "Stretch") -> StretchReading:
    """Ask the model what was discussed, decided and assigned in one stretch."""
    reading = plan.do(stretch)
    log(f"Drafted {sum(map(len, reading.drafts.values()))} lines from {stretch.size} words.")
    return reading


@provider_task("synthesise")
def synthesise(job: Job, plan: "MinutesPlan | Extraction") -> "MinutesPlan | Extraction":
    """Check and merge the stretches' lines, write the summary, and save the digest."""
    if plan.stretches:
        with provider_slot():
            plan.digest = plan.stretches.synthesise()
        if isinstance(plan, MinutesPlan):
            job.note_done("digest")
        log(f"The digest holds {sum(map(len, plan.digest.notes.values()))} checked lines.")
    else:
        log("There is nothing new to synthesise.")
    return plan


@stage_task("write minutes", "write minutes: {template}")
def write_minutes(job: Job, plan: MinutesPlan, template: str) -> TranscriptFile:
    """Write one template's minutes under the transcript."""
    job.outcome.analyses[template] = work = plan.write(template)
    job.note_done(f"analysis {template}")
    log(f"The minutes in the template {template} were {work}.")
    return plan.file

"""The stages of `maintain`."""

from pydantic import BaseModel

from echo_notes.core.outcome import Maintenance
from echo_notes.models.llm.windows import TextWindow
from echo_notes.notes.wiki.drafting import DraftPlan
from echo_notes.notes.wiki.plan import MaintenanceRequest, Refinement, plan_maintenance
from echo_notes.notes.wiki.raw import choose_raw
from tasks.job import Job
from tasks.kinds import log, part_task, stage_task


@stage_task("choose raw notes")
def choose_raw_notes(job: Job, wanted: list[str] | None, preview: bool) -> Refinement:
    """Find the raw notes that have changed since they were refined."""
    paths = choose_raw(job.vault, job.settings.upkeep, wanted or [])
    call = MaintenanceRequest(job.vault, job.settings, paths, preview, job.is_forced("chat"))
    job.outcome.maintenance = Maintenance()
    refinement = job.hold(plan_maintenance(call, job.gate, job.outcome.maintenance))
    log(f"Of {len(paths)} raw notes, {len(refinement.notes)} are to be refined.")
    return refinement


@part_task("draft points", "draft points from {label}")
def draft_points(plan: DraftPlan, window: TextWindow) -> BaseModel:
    """Have the model draft cited points from some paragraphs of a raw note."""
    reply = plan.do(window)
    log(f"Drafted {len(reply.points)} points.")
    return reply


@stage_task("write pages")
def write_pages(refinement: Refinement, plan: DraftPlan) -> None:
    """Put the points that a raw note bears out on their wiki and project pages."""
    log(f"Checked points from this note: {refinement.write_pages(plan)}.")

"""The stages of `zettel add`."""

from pydantic import BaseModel

from echo_notes.models.llm.windows import TextWindow
from echo_notes.notes.atomic.evolution import EvolutionPlan, Neighbourhood
from echo_notes.notes.atomic.plan import Addition, DraftingPlan, open_addition
from tasks.fan_out import fan_out
from tasks.job import Job
from tasks.kinds import log, part_task, stage_task


@stage_task("read source")
def read_source(job: Job, source: str) -> Addition:
    """Read the source's paragraphs, and the notes that the vault has."""
    addition = job.hold(open_addition(job.vault, source, job.settings, job.gate))
    log(f"Sources that an earlier run left unfinished: {len(addition.unfinished())}.")
    return addition


@part_task("draft notes", "draft notes from {label}")
def draft_notes(plan: DraftingPlan, window: TextWindow) -> BaseModel:
    """Have the model write notes from some paragraphs."""
    written = plan.do(window)
    log(f"Drafted {len(written.notes)} notes.")
    return written


@stage_task("choose notes")
def choose_notes(job: Job, addition: Addition, plan: DraftingPlan | None) -> Addition:
    """Keep the drafts that the source bears out, or select passages if there is no model."""
    log(f"New notes: {addition.choose_notes(plan)}.")
    job.note_done("chat")
    return addition


def finish_notes(addition: Addition) -> None:
    """Run the remaining stages for each source whose notes are chosen but not finished."""
    for key in addition.unfinished():
        link_notes(addition, key)
        with addition.plan_evolution(key) as plan:
            updates = fan_out(compare_neighbours, plan, after=addition)
        evolve_neighbours(addition, key, plan, wait_for=updates)


@stage_task("link notes")
def link_notes(addition: Addition, key: str) -> Addition:
    """Write the new notes, and link each to its nearest neighbours."""
    addition.link_notes(key)
    log(f"Links that were added: {addition.added.links}.")
    return addition


@part_task("compare neighbours", "compare {label}")
def compare_neighbours(plan: EvolutionPlan, neighbourhood: Neighbourhood) -> BaseModel:
    """Ask the model how a new note changes its older neighbours."""
    answered = plan.do(neighbourhood)
    log(f"The model proposed {len(answered.updates)} updates.")
    return answered


@stage_task("evolve neighbours")
def evolve_neighbours(addition: Addition, key: str, plan: EvolutionPlan | None) -> Addition:
    """Update the context and tags of the older notes."""
    addition.evolve_neighbours(key, plan)
    log(f"Older notes that were updated: {len(addition.added.evolved)}.")
    return addition


@stage_task("write map")
def write_map(addition: Addition) -> None:
    """Update the map of all atomic notes."""
    addition.write_map()
    log(f"The map is {addition.added.map}." if addition.added.map else "There are no notes to map.")

"""Runs the library's steps as the flows do, but without Prefect, retries or checkpoints."""

from echo_notes.core.plans import run_directly
from echo_notes.core.settings import AnalysisSettings, PrivacySettings, Settings, SpeakerSettings
from echo_notes.memory.extract.plan import plan_extraction
from echo_notes.minutes.plan import plan_minutes
from echo_notes.minutes.stored import read_analyses
from echo_notes.models.gate import Gate
from echo_notes.notes.translation.notes import InPlaceTranslation, plan_copy
from echo_notes.projects.comparing import compare_meeting
from echo_notes.recording.capture.completion import Completion
from echo_notes.search.indexing import plan_index
from echo_notes.speech.transcription import plan_transcription
from echo_notes.vault.placement import link_from_note
from echo_notes.vault.recording import Recording

OPEN_GATE = Gate(PrivacySettings())
AGREEING = Gate(PrivacySettings(), confirm=bool)
_NO_SPEAKERS = SpeakerSettings(enabled=False)


def transcribed(
    vault, path, note=None, force=False, gate=OPEN_GATE, speakers=_NO_SPEAKERS, terms=(), **speech
):
    companions = speech.pop("companions", ())
    recording = Recording.read(vault, path, note)
    settings = Settings(transcription=speech, speakers=speakers)
    with plan_transcription(
        recording, settings, gate, force, lambda: dict.fromkeys(terms, "glossary"), companions
    ) as plan:
        run_directly(plan.chunks)
        plan.find_speakers()
        plan.assemble()
    link_from_note(plan.file, recording)
    vault.clear_listing()
    return plan


def completed_live(page, settings):
    completion = Completion(page, settings)
    if passes := completion.plan_refinement():
        for plan in passes:
            run_directly(plan)
        completion.find_speakers()
    for plan in completion.plan_gaps():
        run_directly(plan)
    completion.assemble()


def analysed(file, template="work-minutes", force=False, gate=OPEN_GATE, **settings):
    """Whether the minutes were written or reused, or None if nothing was said."""
    chosen = AnalysisSettings(**{"provider": "builtin"} | settings)
    with plan_minutes(file, [template], chosen, gate, [template] if force else [], force) as plan:
        _make_digest(plan)
        return plan.write(template) if plan.templates else None


def extract(workspace, file, settings, force=False, gate=OPEN_GATE):
    with plan_extraction(workspace, file, settings, gate, force) as plan:
        _make_digest(plan)
        stored = plan.store()
        if plan.reader:
            compare_meeting(workspace, file, plan.reader, settings)
        return stored


def index_vault(vault, settings, gate=OPEN_GATE, afresh=False):
    with plan_index(vault, settings, gate, afresh) as plan:
        for batch in plan.vectors.batches:
            plan.embed(batch)
        return plan.result()


def write_copy(original, translator, force):
    with plan_copy(original, translator, force) as copy:
        run_directly(copy.passages)
        return copy.write()


def replace_original(original, translator, lines):
    replacement = InPlaceTranslation(original, translator, lines)
    run_directly(replacement.passages)
    return replacement.write()


def lines_of(file, heading, template="work-minutes"):
    sections = read_analyses(file).by_template[template].sections
    return next(section.lines for section in sections if section.heading == heading)


def _make_digest(plan):
    if plan.stretches:
        run_directly(plan.stretches)
        plan.digest = plan.stretches.synthesise()

"""The analysis stage: write minutes for a transcript, unless those on its page are current."""

from contextlib import suppress
from datetime import datetime

from echo_notes.analysis.minutes import Section
from echo_notes.analysis.page import (
    Analysis,
    is_current,
    read_analyses,
    record_event,
    save_analysis,
    written_by,
)
from echo_notes.analysis.selecting import select_sections
from echo_notes.analysis.template import Template
from echo_notes.checkpoints import CachedTask, Checkpoints
from echo_notes.errors import EchoNotesError, explain
from echo_notes.home import lock
from echo_notes.outbound import Gate
from echo_notes.outcome import Work
from echo_notes.progress import holding, report
from echo_notes.settings import AnalysisSettings
from echo_notes.text import fingerprint
from echo_notes.transcript import Transcript
from echo_notes.vault.properties import timestamp
from echo_notes.vault.transcript_file import TranscriptFile


def analyse(
    file: TranscriptFile,
    template: Template,
    settings: AnalysisSettings,
    force: bool,
    task: CachedTask,
    gate: Gate,
) -> Work | None:
    """None means that nothing was said, so there are no minutes."""
    name = f"analysis-{fingerprint(file.vault.id, file.path)}"
    with holding(lock(name), "another command on this transcript"):
        transcript = file.read()
        if not transcript.utterances:
            report(f"{file.path} holds no speech, so it gets no minutes.")
            return None
        is_builtin = settings.provider == "builtin"
        model = settings.row.model if is_builtin else settings.model_name
        inputs = model if is_builtin else gate.answer_inputs(settings)
        wording = template.model_dump(exclude={"enabled", "keywords", "group"})
        made_from = fingerprint(_spoken(transcript), wording, inputs)
        checkpoints = Checkpoints(transcript.recording_id, f"analysis-{fingerprint(template.id)}")
        if is_current(file, template, made_from) and not force:
            checkpoints.clear_if_spent(lambda: _generated_at(file, template))
            record_event(file, template.id, "done", settings.provider, model)
            return "reused"
        if is_builtin and not force and (by := written_by(file, template)) not in (None, "builtin"):
            report(
                f"The {template.id} of {file.path} were written by {by} and are kept. "
                "Run `analyze --force` to replace them with builtin ones."
            )
            return "reused"
        try:
            if is_builtin:
                sections, trace_ids = select_sections(transcript, template), list[str]()
            else:
                sections, trace_ids = _draft(
                    file, transcript, template, settings, task, gate, checkpoints
                )
            analysis = Analysis(
                made_from=made_from,
                provider=settings.provider,
                model=model,
                generated_at=timestamp(),
                trace_ids=tuple(trace_ids),
                sections=sections,
                speakers=transcript.names,
            )
            save_analysis(file, transcript, template, analysis)
        except Exception as error:
            with suppress(EchoNotesError, OSError):  # the first error is the one to report
                record_event(
                    file, template.id, "failed", settings.provider, model, str(explain(error))
                )
            raise
        checkpoints.clear()
        return "written"


def _draft(
    file: TranscriptFile,
    transcript: Transcript,
    template: Template,
    settings: AnalysisSettings,
    task: CachedTask,
    gate: Gate,
    checkpoints: Checkpoints,
) -> tuple[tuple[Section, ...], list[str]]:
    from echo_notes.analysis.drafting import Drafter
    from echo_notes.llm.client import ChatModel

    model = ChatModel("analysis", settings, gate, file.path, file.is_private)
    record_event(file, template.id, "pending", settings.provider, settings.model_name)
    drafter = Drafter(model, template, task, checkpoints, gate.answer_inputs(settings))
    return drafter.sections(transcript, settings.chunk_characters), drafter.trace_ids


def _generated_at(file: TranscriptFile, template: Template) -> float:
    saved = read_analyses(file).by_template.get(template.id)
    return datetime.fromisoformat(saved.generated_at).timestamp() if saved else 0


def _spoken(transcript: Transcript) -> list[tuple[object, ...]]:
    return [
        (u.id, u.start_s, transcript.speaker_name(u.speaker_id), u.text)
        for u in transcript.utterances
    ]

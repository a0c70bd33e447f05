"""The analysis stage: write minutes for a transcript, unless those on its page are current."""

from echo_notes.analysis.builtin import select_lines
from echo_notes.analysis.minutes import Section
from echo_notes.analysis.page import Analysis, is_current, save_analysis
from echo_notes.analysis.template import load_template
from echo_notes.home import lock
from echo_notes.outcome import Work
from echo_notes.progress import holding, report
from echo_notes.settings import AnalysisSettings
from echo_notes.text import fingerprint
from echo_notes.transcript import Transcript
from echo_notes.vault.properties import timestamp
from echo_notes.vault.transcript_file import TranscriptFile

DEFAULT_TEMPLATE = "work-minutes"
BUILTIN_MODEL = "sentence-selection-1"


def analyse(
    file: TranscriptFile, template_id: str, settings: AnalysisSettings, force: bool
) -> Work | None:
    """None means that nothing was said, so there are no minutes."""
    template = load_template(template_id, file.vault.notes.label_language)
    name = f"analysis-{fingerprint(file.vault.id, file.path)}"
    with holding(lock(name), "another command on this transcript"):
        transcript = file.read()
        if not transcript.utterances:
            report(f"{file.path} holds no speech, so it gets no minutes.")
            return None
        made_from = fingerprint(_spoken(transcript), template.model_dump(), BUILTIN_MODEL)
        if not force and is_current(file, template, made_from):
            return "reused"
        lines = select_lines(transcript)
        analysis = Analysis(
            made_from=made_from,
            provider=settings.provider,
            model=BUILTIN_MODEL,
            generated_at=timestamp(),
            sections=tuple(
                Section(
                    heading=section.heading, kind=section.kind, lines=tuple(lines[section.kind])
                )
                for section in template.sections
                if section.kind
            ),
        )
        save_analysis(file, transcript, template, analysis)
        return "written"


def _spoken(transcript: Transcript) -> list[tuple[object, ...]]:
    return [
        (u.id, u.start_s, transcript.speaker_name(u.speaker_id), u.text)
        for u in transcript.utterances
    ]

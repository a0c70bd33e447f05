"""A document as one web page that needs no other file, with a clip behind each citation."""

import base64
import io
from collections.abc import Iterator
from pathlib import Path

from echo_notes.core.progress import report
from echo_notes.core.templating import Templates
from echo_notes.minutes.export.document import Document
from echo_notes.minutes.line_parsing import Citation
from echo_notes.minutes.parsing import ShownMinutes
from echo_notes.vault.transcript_file import TranscriptFile

_MARGIN_S, _SHORTEST_S, _USUAL_S, _LONGEST_S = 0.5, 4, 12, 30


def as_page(document: Document, clips: dict[Citation, str] | None = None) -> str:
    numbers = {cited: number for number, cited in enumerate(clips or {})}
    page = Templates(__package__).get_template("document.html")
    return page.render(document=document, clips=clips or {}, numbers=numbers)


def cut_clips(file: TranscriptFile, audio: Path, document: Document) -> dict[Citation, str]:
    """Return the speech that each citation quotes, as MP3 in base 64."""
    import soundfile

    from echo_notes.audio.decode import SAMPLE_RATE, excerpts

    cited = list(
        dict.fromkeys(run.cited for own in document.paragraphs for run in own.runs if run.cited)
    )
    clips = {}
    for place, sound in excerpts(audio, list(_spans(file, cited))) if cited else ():
        if len(sound):
            encoded = io.BytesIO()
            soundfile.write(
                encoded, sound.clip(-1, 1), SAMPLE_RATE, format="MP3", compression_level=0.7
            )
            clips[cited[place]] = base64.b64encode(encoded.getvalue()).decode()
        report("Cutting the clips", len(clips), len(cited))
    return clips


def _spans(file: TranscriptFile, cited: list[Citation]) -> Iterator[tuple[float, float]]:
    entries = (entry for own in ShownMinutes.read(file).by_template.values() for entry in own)
    quoted = {}
    for line in (entry.line for entry in entries if entry.line):
        for said in line.evidence:
            # One citation stands for all of a line's quotes from its turn.
            ends_s = (own.end_s for own in line.evidence if own.utterance_id == said.utterance_id)
            quoted[said.utterance_id, said.start_s] = said.start_s, max(ends_s)
    for own in cited:
        exact = (span for (turn, at), span in quoted.items() if turn == own.turn and own.is_at(at))
        start_s, end_s = next(exact, (own.second, own.second + _USUAL_S))
        length_s = min(_LONGEST_S, max(_SHORTEST_S, end_s - start_s))
        yield start_s - _MARGIN_S, start_s + length_s + _MARGIN_S

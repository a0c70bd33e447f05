"""Builds transcripts and vault files for tests, and looks at what is on disk."""

from echo_notes.core.transcript import assemble
from echo_notes.speech.imports.subtitles import parse_subtitles
from echo_notes.vault.placement import locate_transcript
from echo_notes.vault.recording import Recording
from echo_notes.vault.transcript_format import RawTranscript


def write(vault, path, content):
    file = vault.path(path)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    vault.clear_listing()
    return file


def vtt(*lines):
    """Subtitles from lines like "Ana: Hello.", one every ten seconds."""
    cues = []
    for number, line in enumerate(lines):
        name, _, text = line.partition(": ")
        start = f"{number // 360:02}:{number // 6 % 60:02}:{number % 6}"
        cues.append(f"{start}0.000 --> {start}8.000\n<v {name}>{text}\n")
    return "\n".join(["WEBVTT\n", *cues])


def transcript_of(*lines):
    return assemble("r1", parse_subtitles(vtt(*lines)), 10 * len(lines))


def saved_transcript(vault, *lines, path="meeting.vtt", recorded_at="2026-06-01", note=None):
    """A finished transcript in the vault, as a `TranscriptFile`."""
    write(vault, path, vtt(*lines))
    recording = Recording.read(vault, path, note)
    transcript = transcript_of(*lines).model_copy(
        update={"recording_id": recording.id, "recorded_at": recorded_at}
    )
    heard = RawTranscript(
        audio_sha256=recording.sha256, provider="subtitles", model="vtt", transcript=transcript
    )
    file = locate_transcript(recording)
    file.save(recording, heard)
    vault.clear_listing()
    return file


def snapshot(folder):
    """Content and modification time of every file, to show that nothing was written."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def files_holding(folder, text, but=None):
    """`but` names a folder to pass over."""
    files = (path for path in folder.rglob("*") if path.is_file() and path.parent.name != but)
    return [path for path in files if text.encode() in path.read_bytes()]

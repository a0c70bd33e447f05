"""Times each export of a half-hour and a five-hour meeting, as whole commands.

Usage: python -m benchmarks.export

Both meetings are a real call's words, repeated, with a line of minutes for every minute.
"""

import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle, takewhile
from pathlib import Path

import numpy as np
import soundfile

from echo_notes.core.evidence import cite
from echo_notes.core.lines import Line, Section
from echo_notes.core.settings import NoteSettings
from echo_notes.core.transcript import Phrase, assemble, spread
from echo_notes.minutes.page import save_analysis
from echo_notes.minutes.stored import Analysis
from echo_notes.minutes.template_store import TemplateStore
from echo_notes.speech.imports.reading import read_imported
from echo_notes.vault.folder import Vault
from echo_notes.vault.placement import locate_transcript
from echo_notes.vault.recording import Recording
from echo_notes.vault.transcript_format import RawTranscript

CALL = Path(
    os.environ["BENCHMARK_DATA"], "minutes/zoom/GMT20260420-140000_Recording.transcript.vtt"
)
EXPORTS = [["--format", format, "--part", "all"] for format in ("md", "txt", "html", "docx", "pdf")]


def phrases():
    start_s = 0.0
    for phrase in cycle(read_imported(CALL).phrases):
        text = "".join(word.text for word in phrase.words)
        end_s = start_s + 0.4 * len(text.split())
        yield Phrase(words=spread(text, start_s, end_s), speaker=phrase.speaker)
        start_s = end_s


def meeting(vault, seconds):
    with soundfile.SoundFile(vault.path(name := f"{seconds}.flac"), "w", 16_000, 1) as audio:
        for _ in range(seconds // 10):
            audio.write(np.random.uniform(-0.01, 0.01, 160_000))
    recording = Recording.read(vault, name)
    said = takewhile(lambda phrase: phrase.words[-1].end_s < seconds, phrases())
    transcript = assemble(recording.id, said, seconds, "2026-04-20")
    raw = RawTranscript(audio_sha256=recording.sha256, provider="", model="", transcript=transcript)
    (file := locate_transcript(recording)).save(recording, raw)
    turns = {int(turn.start_s // 60): turn for turn in transcript.utterances}.values()
    lines = [Line(text=u.text[:120], evidence=(cite(transcript, u, 0, 120),)) for u in turns]
    sections = [Section(heading="Decisions", kind="decisions", lines=lines)]
    analysis = Analysis(
        made_from="0", provider="", model="", generated_at="2026-04-20", sections=sections
    )
    save_analysis(file, transcript, TemplateStore(vault).load("work-minutes"), analysis)
    return file.file


def measure(transcript, options, output):
    """Seconds and peak megabytes."""
    command = [sys.executable, "-m", "echo_notes", "export", transcript, "--output", output]
    start = time.perf_counter()
    process = subprocess.Popen([*command, *options], stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_maxrss / 1000


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.environ["ECHO_NOTES_HOME"] = f"{folder}/home"
        (root := Path(folder, "vault")).joinpath(".obsidian").mkdir(parents=True)
        short, long = (meeting(Vault(root, NoteSettings()), seconds) for seconds in (1800, 18_000))
        for options in [*EXPORTS, ["--format", "html", "--clips"]]:
            (short_s, _), (long_s, mb) = (
                measure(own, options, f"{folder}/out") for own in (short, long)
            )
            times = f"{short_s:5.1f} s {long_s:5.1f} s {long_s / short_s:4.1f}x"
            print(f"{' '.join(options[1:]):16} {times} {mb:4.0f} MB")


if __name__ == "__main__":
    main()

"""Times the opening of three pages in Chromium, in a vault and in one of ten times its size.

Usage: python -m benchmarks.web
"""

import os
import random
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path
from statistics import median

from benchmarks.memory import A_MEETING, invented_fact
from echo_notes.core.settings import NoteSettings
from echo_notes.core.transcript import Phrase, Word, assemble
from echo_notes.vault.folder import Vault
from echo_notes.vault.recording import Recording
from echo_notes.vault.transcript_file import TranscriptFile
from echo_notes.vault.transcript_format import RawTranscript
from echo_notes.web.rendering import link
from tests.support.browser import App
from tests.support.command import Command
from tests.support.memory import new_memory, proposed
from tests.support.notes import write
from tests.support.speech import silence, write_audio
from tests.support.stages import analysed

ROUNDS = 9
WORD_S, WORDS_A_TURN = 0.4, 50
CHANCE = random.Random(1)
VOCABULARY = ["".join(CHANCE.choices("abdegiklmnoprstu", k=6)) for _ in range(3000)]


def transcribed(vault: Vault, path: str, day: date, length_s: float) -> TranscriptFile:
    """Four speakers who never pause, with a time for each word."""
    times = [round(WORD_S * step, 2) for step in range(int(length_s / WORD_S))]
    words = [Word(f" {CHANCE.choice(VOCABULARY)}", start_s, start_s + WORD_S) for start_s in times]
    phrases = (
        Phrase(words=tuple(words[start : start + WORDS_A_TURN]), speaker=f"Speaker {turn % 4 + 1}")
        for turn, start in enumerate(range(0, len(words), WORDS_A_TURN))
    )
    recording = Recording.read(vault, path)
    transcript = assemble(recording.id, phrases, length_s, day.isoformat())
    heard = RawTranscript(
        audio_sha256=recording.sha256, provider="local", model="", transcript=transcript
    )
    file = TranscriptFile(vault, recording.transcript_paths()[0])
    file.save(recording, heard)
    analysed(file)
    return file


def fill(vault: Vault, size: int) -> dict[str, tuple[str, str]]:
    """`size` recordings and pending candidates. Gives each page's address and what it shows."""
    memory, days = new_memory(vault), [date(2020, 1, 1) + timedelta(n) for n in range(size)]
    with_candidates = size // A_MEETING
    for day in days[:with_candidates]:
        facts = [invented_fact(CHANCE, VOCABULARY) for _ in range(A_MEETING)]
        proposed(vault, day.isoformat(), *facts, may_be_private=False)
    for day in days[with_candidates:-1]:
        write(vault, path := f"Recordings/Call {day}.ogg", day.isoformat())
        transcribed(vault, path, day, 60)
    write_audio(vault.path("Long.flac"), silence(length_s := 9 * size))
    long = transcribed(vault, "Long.flac", days[-1], length_s)
    assert memory.rebuild()["pending"] == size
    return {
        "library": ("/", f"Recordings: {size:,}"),
        "recording": (link("/recording", path=long.path), long.read().utterances[-1].text),
        "review": ("/review", f"1 of {size:,}"),
    }


def measure(vault: Vault, pages: dict[str, tuple[str, str]]) -> dict[str, list[float]]:
    """From the request until the loaded page has been painted. The first time is cold."""
    command, times = Command(vault.root), {name: list[float]() for name in pages}
    app = App(command)
    app.link = app.link.replace("/?", "/live?")
    try:
        with app.page("/live") as page:
            for _ in range(1 + ROUNDS):
                for name, (address, text) in pages.items():
                    page.goto("/live")
                    started = time.perf_counter()
                    page.goto(address)
                    page.evaluate("new Promise((f) => requestAnimationFrame(() => setTimeout(f)))")
                    times[name].append(time.perf_counter() - started)
                    assert text in (page.locator("main").text_content() or "")
    finally:
        command.end_started()
    return times


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["ECHO_NOTES_HOME"], results = f"{folder}/home", []
        for size in 200, 2_000:
            vault = Vault(Path(folder, str(size)).resolve(), NoteSettings(language="en"))
            (vault.root / ".obsidian").mkdir(parents=True)
            results.append(measure(vault, fill(vault, size)))
    for name in results[0]:
        (cold, *warm), (large_cold, *large_warm) = (own[name] for own in results)
        small, large = median(warm), median(large_warm)
        print(
            f"{name}: {small * 1000:.0f} ms and {large * 1000:.0f} ms, {large / small:.2f} times; "
            f"the first time {cold:.2f} s and {large_cold:.2f} s"
        )


if __name__ == "__main__":
    main()

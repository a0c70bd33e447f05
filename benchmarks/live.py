"""Live capture, by `python -m benchmarks.live NAME [SIZE]`.

The names are realtime (minutes), kills (how many), and memory and local_memory (hours).
"""

import json
import os
import random
import re
import signal
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import psutil

import live.streaming
from benchmarks.corpus import join, read_clips, reference_of, word_error_rate
from echo_notes.audio.decode import SAMPLE_RATE, Decoding, Samples, in_blocks, probe
from echo_notes.core.settings.loading import load_settings
from echo_notes.recording.capture.control import new_session
from echo_notes.recording.capture.session import Session, recording_now
from echo_notes.recording.capture.webm import RATE, Resampler
from echo_notes.vault.folder import find_vault
from live.capture import Capture
from tests.support.command import Command
from tests.support.live_servers import AgentPlanServer

# For simulated hours. The recogniser's process imports this module too.
live.streaming.MIN_PACKET_GAP_S = 0


def real_speech(path: Path, seconds: float) -> str:
    """LibriSpeech's readers in turn, then LJ Speech."""
    clips = read_clips("speech-en", "librispeech")
    random.Random(0).shuffle(clips)
    clips += read_clips("speech-en", "ljspeech")
    ends = np.cumsum([len(clip.samples) / SAMPLE_RATE + 0.5 for clip in clips])
    join(chosen := clips[: int(np.searchsorted(ends, seconds)) + 1], path)
    return reference_of(chosen)


def resident_mb(pid: int) -> list[int]:
    """Of the recording process, and of its recogniser."""
    process = psutil.Process(pid)
    children = max((child.memory_info().rss for child in process.children()), default=0)
    return [round(size / 10**6) for size in (process.memory_info().rss, children)]


def started(cli: Command, source: Path) -> tuple[Session, int, float]:
    """The session, its process, and the moment of the audio's first sample."""
    pid = cli.json("live", "start", "--source", source)["pid"]
    session = recording_now()
    origins = []
    for _ in range(60):
        origins.append(time.monotonic() - session.status().elapsed_s)
        time.sleep(0.01)
    return session, pid, min(origins)


def realtime(cli: Command, vault: Path, minutes: float = 10) -> None:
    reference = real_speech(source := vault.parent / "speech.wav", minutes * 60)
    session, pid, origin = started(cli, source)
    looks, segments, memory = [], [], {}
    while (status := session.status()).state == "recording" or status.recogniser == "listening":
        text = (vault / session.transcript).read_text()
        guess = re.search(r"\[!info\] .*\n> (.*)", text)
        count = int(re.search(r"input=live(\d+)", text)[1])
        looks.append((time.monotonic() - origin, count, len(guess[1].split()) if guess else 0))
        segments = session.segments() if count > len(segments) else segments
        if (minute := int(status.elapsed_s // 60)) not in memory:
            memory[minute] = resident_mb(pid)
        time.sleep(0.05)
    words = [[word for phrase in segment.phrases for word in phrase.words] for segment in segments]
    totals = np.cumsum([0, *map(len, words)])
    ends = np.array([word.end_s for segment in words for word in segment])
    times, counts, guessed = np.array(looks).T
    definite = totals[counts.astype(int)]
    print(f"{ends[-1]:.0f} s of speech, {len(ends)} words")
    for name, shown in ("provisional", definite + guessed), ("definite", definite):
        first = np.searchsorted(np.maximum.accumulate(shown), np.arange(len(ends)) + 1)
        lags = times[np.minimum(first, len(times) - 1)] - ends
        fifths = [f"{np.median(part):.1f}" for part in np.array_split(lags, 5)]
        middle, high, worst = np.percentile(lags, [50, 95, 100])
        print(f"{name}: median {middle:.1f} s, 95% {high:.1f} s, worst {worst:.1f} s; by fifth:")
        print("  median", *fifths, " worst", *(f"{p.max():.1f}" for p in np.array_split(lags, 5)))
    print("MB by minute (recorder, recogniser):", memory)
    live_text = " ".join("".join(word.text for word in segment) for segment in words)
    print(f"WER of the live text: {word_error_rate(reference, live_text):.1f}%", flush=True)
    [outcome] = cli.json("live", "stop")
    finished_s = time.monotonic() - origin - probe(source).duration_s
    final = " ".join(u["text"] for u in cli.json("export", outcome["transcript"])["utterances"])
    print(f"WER of the final text: {word_error_rate(reference, final):.1f}%")
    print(f"From the last sample to the final transcript and built-in minutes: {finished_s:.0f} s")


def kills(cli: Command, vault: Path, times: float = 20) -> None:
    real_speech(source := vault.parent / "speech.wav", 30)
    chance, shortfalls, kept = random.Random(0), [], 0
    with AgentPlanServer() as server:
        os.environ.update(server.environment(), ECHO_NOTES_TRANSCRIPTION__MODEL="tiny")
        for number in range(int(times)):
            session, pid, origin = started(cli, source)
            time.sleep(chance.uniform(0, 6))
            shown = re.findall(r"item \d+\.", (vault / session.transcript).read_text())
            (os.killpg if number % 2 else os.kill)(pid, signal.SIGKILL)
            due_s = time.monotonic() - origin
            left_s = sum(map(len, Decoding(probe(vault / session.audio)))) / SAMPLE_RATE
            shortfalls.append(due_s - left_s)
            [outcome] = cli.json("live", "stop")
            final = json.dumps(cli.json("export", outcome["transcript"]))
            assert probe(vault / session.audio).duration_s and outcome["analyses"]
            assert all(sentence in final for sentence in shown)
            kept += len(shown)
    print(f"{len(shortfalls)} kills, all playable and finished; all {kept} sentences kept")
    print(f"Audio short by: median {np.median(shortfalls):.2f} s, worst {max(shortfalls):.2f} s")


def memory(cli: Command, vault: Path, hours: float = 3) -> None:
    with AgentPlanServer() as server:
        server.keeps_audio, server.sentence_s = False, 2.4  # 150 words a minute
        os.environ.update(server.environment())
        hurry(vault, hours, speech_s=40)


def local_memory(cli: Command, vault: Path, hours: float = 3) -> None:
    os.environ.update(ECHO_NOTES_LIVE__MODEL="tiny")
    hurry(vault, hours, speech_s=6)


def hurry(vault: Path, hours: float, speech_s: int) -> None:
    """The real recorder, recogniser process and transcript, fed as fast as they take it."""
    real_speech(source := vault.parent / "speech.wav", 40)
    speech = np.concatenate(list(Decoding(probe(source))))[:, None]
    speech[speech_s * SAMPLE_RATE :] = 0
    blocks = list(in_blocks([Resampler(1, SAMPLE_RATE, RATE)(speech)], RATE // 10))[:400]

    class Hurried:
        def blocks(self) -> Iterator[Samples]:
            for number in range(int(hours * 36_000)):
                while number % 50 == 0 and number / 10 > capture.status.confirmed_s + 45:
                    time.sleep(0.01)
                if number % 18_000 == 17_999:
                    print(f"{number / 36_000:.1f} h: MB {resident_mb(os.getpid())}", flush=True)
                yield blocks[number % len(blocks)]

        def lost(self) -> list[int]:
            return []

        def close(self) -> None:
            pass

    settings = load_settings()
    opened = find_vault(vault, (), settings)
    (session := new_session(opened, settings, None, None)).save()
    capture = Capture(session, opened, settings.live, Hurried())
    capture.record(lambda: None)
    capture.await_last_words()
    session.unfinished.unlink()
    words = sum(len(phrase.words) for segment in session.segments() for phrase in segment.phrases)
    print(f"{words} words in {session.duration_s:.0f} s, {session.failure=}")


def main(name: str, *size: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(ECHO_NOTES_HOME=f"{folder}/home", ECHO_NOTES_LIVE__NOTIFY="false")
        os.environ.update(ECHO_NOTES_ANALYSIS__PROVIDER="builtin")
        (vault := Path(folder, "vault").resolve()).mkdir()
        (cli := Command(vault)).run("init")
        try:
            runs = {run.__name__: run for run in (realtime, kills, memory, local_memory)}
            runs[name](cli, vault, *map(float, size))
        finally:
            cli.run("engine", "stop")


if __name__ == "__main__":
    main(*sys.argv[1:])

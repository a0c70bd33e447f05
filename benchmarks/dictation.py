"""Stop to note, with and without preloading: `python -m benchmarks.dictation [ROUNDS] [MODEL]`.

Five seconds of speech go through PulseAudio to the real command and the real local model. The time
runs from the start of the command that stops until that command has printed the note.
"""

import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from echo_notes.core.settings import TranscriptionSettings
from echo_notes.speech.local import LocalRecogniser
from tests.support.command import Command
from tests.support.pulse import Pulse
from tests.support.speech import RATE, speak, write_audio

SAID = "I need to send the budget to Maria on Tuesday, no wait, Wednesday."


def stop_to_note_s(cli: Command, pulse: Pulse, speech: Path, preload: bool) -> float:
    cli.run("dictate", env={"ECHO_NOTES_DICTATION__PRELOAD": str(preload)})
    pulse.play(speech, "room").wait()
    stopped = time.monotonic()
    result = cli.json("dictate")
    elapsed_s = time.monotonic() - stopped
    if result["state"] != "written" or "budget" not in result["text"]:
        raise SystemExit(f"The note is wrong: {result}")
    return elapsed_s


def main(rounds: str = "5", model: str = TranscriptionSettings().model) -> None:
    LocalRecogniser(TranscriptionSettings(model=model)).load()
    samples = speak(SAID)
    with tempfile.TemporaryDirectory() as folder, Pulse() as pulse:
        (vault := Path(folder, "vault")).joinpath(".obsidian").mkdir(parents=True)
        speech, cli = write_audio(Path(folder, "speech.wav"), samples), Command(vault)
        os.environ |= pulse.environment | {
            "ECHO_NOTES_HOME": f"{folder}/home",
            "ECHO_NOTES_VAULT": str(vault),
            "ECHO_NOTES_TRANSCRIPTION__MODEL": model,
            "ECHO_NOTES_LIVE__NOTIFY": "false",
        }
        stop_to_note_s(cli, pulse, speech, False)  # so that both read the model from memory
        times = [
            [stop_to_note_s(cli, pulse, speech, preload) for preload in (True, False)]
            for _ in range(int(rounds))
        ]
    warm_s, cold_s = map(statistics.median, zip(*times, strict=True))
    print(f"{len(samples) / RATE:.1f} s of speech, {model}, median of {rounds}")
    print(f"preloaded {warm_s:.2f} s, not preloaded {cold_s:.2f} s, ratio {warm_s / cold_s:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])

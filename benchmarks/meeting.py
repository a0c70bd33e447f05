"""Times an assistant's turn in the first minute of a meeting, and after two hours.

The model is a loopback server that answers at once, so the time is ours: reading the journal,
searching, sending, streaming, checking citations and writing the chat.

Usage: python -m benchmarks.meeting [MINUTES]
"""

import os
import random
import re
import sys
import tempfile
import time
from pathlib import Path
from statistics import mean, median

from echo_notes.core.settings import NoteSettings
from echo_notes.vault.folder import Vault
from tests.support.assistant import Call
from tests.support.chat_server import ChatServer, prompt_of, turns_of
from tests.support.loopback import KEY
from tests.support.notes import saved_transcript

PHRASES_A_MINUTE, SAMPLES, EARLIER_MEETINGS = 15, 20, 20
_THINGS = "budget launch contract migration design hiring roadmap pricing audit rollout".split()  # noqa: SIM905
_OWNERS = "Ana Ben Carla Dev Eli".split()  # noqa: SIM905


def statement(chance: random.Random) -> str:
    thing, owner = chance.choice(_THINGS), chance.choice(_OWNERS)
    return f"{owner} thinks that the {thing} needs {chance.randint(2, 90)} more days of work."


def citing(_: str, material: str) -> str:
    """A reply that repeats the latest source, so that its citation has to be checked."""
    number, text = re.findall(r'\[(S\d+)\] \([^)]*\) ([^"]*)', material)[-1]
    return f"{text} [{number}]"


def minute(call: Call, chance: random.Random) -> float:
    """A minute of speech that ends in a question. Returns the time of the turn that answers it."""
    for _ in range(PHRASES_A_MINUTE - 1):
        call.say(statement(chance), chance.choice(["me", "a", "b"]))
    call.say(f"How many days does the {chance.choice(_THINGS)} need?")
    started = time.perf_counter()
    reply = call.ask()
    assert reply.citations and not reply.error, reply
    return time.perf_counter() - started


def main(minutes: int = 120) -> None:
    chance, samples = random.Random(1), min(SAMPLES, minutes)
    with tempfile.TemporaryDirectory() as folder, ChatServer() as server:
        os.environ.update(ECHO_NOTES_HOME=f"{folder}/home", ECHO_NOTES_CHAT__API_KEY=KEY)
        vault = Vault(Path(folder, "vault").resolve(), NoteSettings(language="en"))
        for number in range(EARLIER_MEETINGS):
            lines = (f"{chance.choice(_OWNERS)}: {statement(chance)}" for _ in range(50))
            saved_transcript(vault, *lines, path=f"earlier {number}.vtt")

        def run(length: int) -> list[float]:
            with Call(vault, chat=server.settings()) as call:
                server.answer = lambda *_: "ready"
                call.assistant.warm_model()
                call.assistant.warm_search()
                server.answer = citing
                call.assistant.scribe.points = [statement(chance) for _ in range(12)]
                return [minute(call, chance) for _ in range(length)]

        run(2)  # imports and caches, which would flatter the ratio
        early = [run(1)[0] for _ in range(samples)]
        server.requests.clear()
        late = run(minutes)[-samples:]
        sizes = [
            len((prompt_of(own)[0] + "".join(text for _, text in turns_of(own))).encode())
            for own in server.requests[1:]
        ]
    for name, average in ("Median", median), ("Mean", mean):
        first, last = average(early), average(late)
        print(
            f"{name} turn: {first * 1000:.0f} ms in the first minute and {last * 1000:.0f} ms in "
            f"the last {samples} of {minutes}, {last / first:.2f} times"
        )
    halves = sizes[: minutes // 2], sizes[minutes // 2 :]
    print(f"Largest context: {max(halves[0]):,} bytes in the first half, then {max(halves[1]):,}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

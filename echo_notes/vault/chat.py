"""A meeting's chat, as a block below its transcript and as turns beside the speech. No I/O."""

import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from echo_notes.core.strings import clock, fingerprint, parse_clock, tokens
from echo_notes.core.transcript import Transcript, Utterance, Word
from echo_notes.vault.blocks import BOLD, Block, escape, seal, unescape

CHAT_BLOCK = Block("echo-notes-chat")
_MESSAGE = re.compile(
    rf"[-*+] {BOLD} (?P<time>\d+(?::\d\d){{1,2}}) (?P<text>.*) \^(?P<id>c\d+(?:-\d+)?)\s*"
)
_FEWEST_TOKENS = 6
"""Of a message that minutes may rest on. Shorter ones are greetings and applause."""


class Message(NamedTuple):
    name: str
    start_s: float
    text: str
    id: str = ""
    line: int = 0
    """Its place in the text that it was read from, from 0."""


def is_message_id(utterance_id: str | None) -> bool:
    return bool(re.fullmatch(r"c\d+(?:-\d+)?", utterance_id or ""))


def render_chat(messages: Iterable[Message], heading: str, made_from: str) -> str:
    rows, uses = [], Counter[int]()
    for name, start_s, text, *_ in messages:
        uses[second := int(start_s)] += 1
        block_id = f"c{second}" + (f"-{uses[second]}" if uses[second] > 1 else "")
        rows.append(f"- **{escape(name or '?')}** {clock(second)} {escape(text)} ^{block_id}")
    body = "\n".join([f"# {heading}\n", *rows])
    return f"{seal(body, made_from)}\n\n{body}"


def read_messages(markdown: str) -> Iterator[Message]:
    for line, row in enumerate(markdown.split("\n")):
        if found := _MESSAGE.fullmatch(row):
            name, text = unescape(found["label"]), unescape(found["text"])
            yield Message(name, parse_clock(found["time"]), text, found["id"], line)


def with_chat(transcript: Transcript, messages: Sequence[Message]) -> Transcript:
    """Add the longer messages as turns, each after the sentence during which it was sent."""
    waiting = deque(own for own in messages if len(tokens(own.text)) >= _FEWEST_TOKENS)
    if not waiting:
        return transcript
    ids = {own.name: f"c{fingerprint(own.name)[:6]}" for own in waiting}
    ids |= {name: speaker_id for speaker_id, name in transcript.speakers.items()}

    def as_turn(message: Message) -> Utterance:
        times = {"start_s": message.start_s, "end_s": message.start_s}
        word = Word(message.text, **times)
        return Utterance(id=message.id, speaker_id=ids[message.name], words=(word,), **times)

    turns, before = list[Utterance](), None
    for turn in transcript.utterances:
        if not before or before.speaker_id != turn.speaker_id or before.words[-1].ends_sentence:
            while waiting and waiting[0].start_s < turn.start_s:
                turns.append(as_turn(waiting.popleft()))
        turns.append(before := turn)
    speakers = transcript.speakers | {speaker_id: name for name, speaker_id in ids.items()}
    return transcript.model_copy(
        update={"utterances": (*turns, *map(as_turn, waiting)), "speakers": speakers}
    )

"""The earlier turns as a model gets them: the latest word for word, and a summary of the rest."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import orjson

from echo_notes.chat.citations import without_markers
from echo_notes.chat.conversation import Reply, Step, Summary, Turn
from echo_notes.core.progress import step
from echo_notes.core.strings import first_bytes
from echo_notes.core.templating import render_prompt
from echo_notes.models.llm.messages import Message

if TYPE_CHECKING:
    from echo_notes.models.llm.client import ChatModel

_EARLIER_RESULT_BYTES = 1_000
_BYTES_A_WORD = 8


class History:
    def __init__(self, turns: Sequence[Turn], summary: Summary | None, withheld: set[int]) -> None:
        """The replies of the `withheld` turns are left out."""
        self._turns, self._withheld, self._first = turns, withheld, 0
        covered = {number for number in withheld if summary and number < summary.turns}
        is_usable = summary and summary.turns <= len(turns) and covered <= set(summary.without)
        self.summary = summary if is_usable else None

    def messages(self) -> list[Message]:
        return [message for number in self._recent() for message in self._exchange(number)]

    def keep_latest(self, room: int) -> None:
        """Leave out the turns that do not fit, for a model that is too slow to sum them up."""
        for number in reversed(self._recent()):
            if (room := room - size_of(self._exchange(number))) < 0:
                self._first = min(number + 1, len(self._turns) - 1)
                return

    def compact(self, model: "ChatModel", room: int) -> Summary | None:
        """Summarise older turns if all do not fit in `room` bytes, leaving room for more."""
        sizes = {number: size_of(self._exchange(number)) for number in self._recent()}
        if sum(sizes.values()) <= room * 3 // 4:
            return None
        left, old = sum(sizes.values()), []
        for number, size in sizes.items():
            if left <= room * 3 // 8:
                break
            old.append(number)
            left -= size
        with step("Summing up the earlier conversation"):
            while old:
                old = self._take_in(model, old, room // 4)
        return self.summary

    def _take_in(self, model: "ChatModel", numbers: list[int], most_bytes: int) -> list[int]:
        """Add to the summary as many of these turns as one request holds. Returns the rest."""
        instructions = render_prompt(__package__, "summary", words=most_bytes // _BYTES_A_WORD)
        parts = [self.summary.text] if self.summary else []
        room, taken = model.room(instructions) - most_bytes, 0
        for number in numbers:
            text = "\n".join(f"{own.role}: {own.text}" for own in self._exchange(number))
            if taken and len(text.encode()) > room:
                break
            parts.append(truncate(text, room))
            room, taken = room - len(parts[-1].encode()) - 2, taken + 1
        text = model.converse(instructions, [Message("user", "\n\n".join(parts))]).text
        count = numbers[taken - 1] + 1
        without = sorted(number for number in self._withheld if number < count)
        self.summary = Summary(
            text=truncate(text.strip(), most_bytes), turns=count, without=without
        )
        return numbers[taken:]

    def _recent(self) -> range:
        return range(max(self._first, self.summary.turns if self.summary else 0), len(self._turns))

    def _exchange(self, number: int) -> list[Message]:
        turn = self._turns[number]
        reply = "" if number in self._withheld else plain_reply(turn.reply)
        return [Message("user", turn.text), Message("assistant", reply or "…")]


def plain_reply(reply: Reply) -> str:
    """Return a reply's text without markers, whose numbers mean other sources next time."""
    parts = [without_markers(reply.text)]
    if answer := reply.answer:
        parts += [claim.text for claim in answer.claims if not claim.doubts]
        parts += [] if answer.claims else [own.memory or own.quote for own in answer.cited]
    parts += [step_row(own, _EARLIER_RESULT_BYTES) for own in reply.steps]
    return "\n".join(filter(None, parts))


def step_row(step: Step, most_bytes: int) -> str:
    """Format a step as one line of JSON, out of which no result can break."""
    work = step.work.model_dump(exclude={"text": True, "changes": {"__all__": {"memory_id"}}})
    row = work | {"status": step.status, "result": truncate(step.result, most_bytes)}
    return orjson.dumps(row).decode()


def size_of(messages: Sequence[Message]) -> int:
    return sum(len(message.text.encode()) for message in messages)


def truncate(text: str, most_bytes: int) -> str:
    if len(text.encode()) <= most_bytes:
        return text
    return f"{first_bytes(text, max(0, most_bytes - 3))}…"

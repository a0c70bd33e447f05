"""Figures on the use of conversations, for the weekly report."""

from collections import Counter
from datetime import date

from pydantic import BaseModel

from echo_notes.chat.conversation import Turn
from echo_notes.chat.store import ConversationStore
from echo_notes.core.settings import Settings
from echo_notes.core.strings import one_line
from echo_notes.vault.folder import Vault

LONG_MESSAGES, LONG_TOKENS = 20, 500_000
_PROMPTS, _PROMPT_CHARACTERS = 8, 120


class Usage(BaseModel):
    conversations: int
    messages: int
    """The user's, and the replies."""
    tokens: int
    compactions: int
    failures: int
    interruptions: int
    tool_events: int
    long_conversations: int
    commands: dict[str, int]
    messages_by_day: dict[str, int]
    first_prompts: list[str]
    """Each conversation's first in these days, unless its page is private."""


def usage(vault: Vault, settings: Settings, first: date, last: date) -> Usage:
    """Count the use, from one day to another, of the conversations that are not deleted."""

    def is_within(at: str) -> bool:
        return first.isoformat() <= at[:10] <= last.isoformat()

    store, used, prompts, compactions = (
        ConversationStore(vault, settings),
        list[list[Turn]](),
        [],
        0,
    )
    for saved in reversed(store.all()):
        conversation = saved.conversation
        own = [turn for turn in conversation.turns if is_within(turn.at)]
        if own and conversation.state != "deleted":
            used.append(own)
            compactions += sum(map(is_within, conversation.compacted_at))
            if not store.is_private(saved):
                prompts.append((own[0].at, own[0].text))
    turns = sorted((turn for own in used for turn in own), key=lambda turn: turn.at)
    statuses = Counter(turn.reply.status for turn in turns)
    return Usage(
        conversations=len(used),
        messages=2 * len(turns),
        tokens=_tokens(turns),
        compactions=compactions,
        failures=statuses["failed"],
        interruptions=statuses["interrupted"],
        tool_events=sum(step.work.kind == "tool" for t in turns for step in t.reply.steps),
        long_conversations=sum(
            2 * len(own) >= LONG_MESSAGES or _tokens(own) >= LONG_TOKENS for own in used
        ),
        commands=dict(Counter(f"/{turn.command}" for turn in turns if turn.command).most_common()),
        messages_by_day={day: 2 * n for day, n in Counter(t.at[:10] for t in turns).items()},
        first_prompts=[
            one_line(text)[:_PROMPT_CHARACTERS] for _, text in sorted(prompts)[:_PROMPTS]
        ],
    )


def _tokens(turns: list[Turn]) -> int:
    return sum(turn.reply.tokens for turn in turns)

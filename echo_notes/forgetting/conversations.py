"""What forgetting removes of conversations: each reply that drew on the recording."""

from collections.abc import Iterator
from functools import partial

from echo_notes.chat.conversation import Conversation, Reply, UsedFile, turns_using
from echo_notes.chat.page import BLOCK, page_of
from echo_notes.chat.store import ConversationStore, page_path, read_conversation
from echo_notes.core.stored import parse_stored
from echo_notes.forgetting.target import Removal, Target, edit
from echo_notes.vault.finding import original_of


def removals(target: Target) -> Iterator[Removal]:
    """Clear the replies, in sync-conflict copies too. The user's own messages stay."""
    vault = target.vault
    paths, files = (
        ConversationStore(vault, target.settings).paths(with_copies=True),
        set(vault.files),
    )
    pages: dict[str, Conversation] = {}
    for path in sorted(paths, key=len, reverse=True):
        file = vault.path(path)
        is_touched = _clear(target, conversation := read_conversation(file))
        if (page := page_path(original_of(path) or path)) in pages or is_touched:
            pages[page] = conversation
        if is_touched:
            yield from edit(file, partial(_cleared, target, path))
    for path in sorted(files) if pages else ():
        if conversation_of_page := pages.get(original_of(path, files) or path):
            yield from edit(vault.path(path), partial(_redrawn, target, path, conversation_of_page))


def _clear(target: Target, conversation: Conversation) -> bool:
    def is_meant(source: UsedFile) -> bool:
        return source.path in target.transcripts or source.recording_id in target.recording_ids

    numbers = turns_using(conversation.turns, is_meant)
    for turn in (conversation.turns[number] for number in numbers):
        turn.reply = Reply(status="forgotten", tokens=turn.reply.tokens)
    if numbers and conversation.summary and min(numbers) < conversation.summary.turns:
        conversation.summary = None
    conversation.attached = [p for p in conversation.attached if p not in target.transcripts]
    return bool(numbers)


def _cleared(target: Target, path: str, text: str) -> str:
    conversation = parse_stored(text, target.vault.path(path), Conversation, "Forget again.")
    _clear(target, conversation)
    return conversation.model_dump_json(indent=2) + "\n"


def _redrawn(target: Target, page: str, conversation: Conversation, text: str) -> str:
    return page_of(target.vault, page, conversation, text) if BLOCK.span(text) else text

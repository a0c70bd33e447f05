"""Echo Notes: recordings become transcripts and cited minutes in an Obsidian vault."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from echo_notes.api import (
        analyze,
        config,
        export,
        extract_memory,
        forget,
        index,
        init,
        process,
        read_transcript,
        submit,
        transcribe,
    )
    from echo_notes.editing.api import Editor, delete_voice, glossary, voices
    from echo_notes.errors import ConflictError, EchoNotesError, UsageError
    from echo_notes.evidence import Evidence
    from echo_notes.knowledge.chat.api import Chat
    from echo_notes.knowledge.report.api import report
    from echo_notes.knowledge.translation.api import translate, translate_text
    from echo_notes.knowledge.wiki.api import check_pages, maintain, undo_maintenance
    from echo_notes.knowledge.zettel.api import SlipBox
    from echo_notes.memory.api import Memory
    from echo_notes.outcome import Outcome
    from echo_notes.search.api import Recall
    from echo_notes.transcript import Transcript, Utterance, Word

__all__ = [
    "Chat",
    "ConflictError",
    "EchoNotesError",
    "Editor",
    "Evidence",
    "Memory",
    "Outcome",
    "Recall",
    "SlipBox",
    "Transcript",
    "UsageError",
    "Utterance",
    "Word",
    "analyze",
    "check_pages",
    "config",
    "delete_voice",
    "export",
    "extract_memory",
    "forget",
    "glossary",
    "index",
    "init",
    "maintain",
    "process",
    "read_transcript",
    "report",
    "submit",
    "transcribe",
    "translate",
    "translate_text",
    "undo_maintenance",
    "voices",
]
_NAMES = {
    "editing.api": ("Editor", "delete_voice", "glossary", "voices"),
    "errors": ("ConflictError", "EchoNotesError", "UsageError"),
    "evidence": ("Evidence",),
    "knowledge.chat.api": ("Chat",),
    "knowledge.report.api": ("report",),
    "knowledge.translation.api": ("translate", "translate_text"),
    "knowledge.wiki.api": ("check_pages", "maintain", "undo_maintenance"),
    "knowledge.zettel.api": ("SlipBox",),
    "memory.api": ("Memory",),
    "outcome": ("Outcome",),
    "search.api": ("Recall",),
    "transcript": ("Transcript", "Utterance", "Word"),
}
"""By module. All others are in `api`."""


def __getattr__(name: str) -> object:
    # Loaded on first use, so that `--help` pays for none of it.
    if name not in __all__:
        raise AttributeError(f"module 'echo_notes' has no attribute {name!r}")
    module = next((module for module, names in _NAMES.items() if name in names), "api")
    return getattr(import_module(f"echo_notes.{module}"), name)

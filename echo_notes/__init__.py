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
        transcribe,
    )
    from echo_notes.editing.api import Editor, delete_voice, glossary, voices
    from echo_notes.errors import ConflictError, EchoNotesError, UsageError
    from echo_notes.evidence import Evidence
    from echo_notes.memory.api import Memory
    from echo_notes.outcome import Outcome
    from echo_notes.search.api import Recall
    from echo_notes.transcript import Transcript, Utterance, Word

__all__ = [
    "ConflictError",
    "EchoNotesError",
    "Editor",
    "Evidence",
    "Memory",
    "Outcome",
    "Recall",
    "Transcript",
    "UsageError",
    "Utterance",
    "Word",
    "analyze",
    "config",
    "delete_voice",
    "export",
    "extract_memory",
    "forget",
    "glossary",
    "index",
    "init",
    "process",
    "read_transcript",
    "transcribe",
    "voices",
]
_MODULES = "errors", "transcript", "evidence", "outcome", "api", "editing.api"
_OWN_MODULES = {"Memory": ["memory.api"], "Recall": ["search.api"]}


def __getattr__(name: str) -> object:
    # Loaded on first use, so that `--help` pays for none of it.
    if name in __all__:
        for module in _OWN_MODULES.get(name, _MODULES):
            if found := getattr(import_module(f"echo_notes.{module}"), name, None):
                return found
    raise AttributeError(f"module 'echo_notes' has no attribute {name!r}")

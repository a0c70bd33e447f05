from .api import (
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
from .chat.api import Chat
from .core.errors import ConflictError, EchoNotesError, UsageError
from .core.evidence import Evidence
from .core.outcome import Outcome
from .core.transcript import Transcript, Utterance, Word
from .editing.api import Editor, delete_voice, glossary, voices
from .memory.api import Memory
from .notes.atomic.api import SlipBox
from .notes.report.api import report
from .notes.translation.api import translate, translate_text
from .notes.wiki.api import check_pages, maintain, undo_maintenance
from .projects.api import Projects
from .search.api import Recall

__all__ = [
    "Chat",
    "ConflictError",
    "EchoNotesError",
    "Editor",
    "Evidence",
    "Memory",
    "Outcome",
    "Projects",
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

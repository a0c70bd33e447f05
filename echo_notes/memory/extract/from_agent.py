"""Puts an agent's claim in the inbox, where it waits for review like any other."""

from datetime import date
from typing import NamedTuple

from echo_notes.core.errors import EchoNotesError, UsageError
from echo_notes.core.evidence import Evidence
from echo_notes.core.settings import MemorySettings
from echo_notes.core.strings import one_line
from echo_notes.core.writer import read_text, update
from echo_notes.memory.extract.packaging import PackageWriter, one_turn, package_id
from echo_notes.memory.session import open_memory
from echo_notes.memory.store.cache import column
from echo_notes.memory.store.claim import Claim, MemoryType, Proposal, SubjectType
from echo_notes.memory.store.entry import Entry
from echo_notes.memory.store.formats import plugin_fingerprint
from echo_notes.memory.store.memory_store import MemoryStore
from echo_notes.memory.store.origin import Origin, read_origin
from echo_notes.memory.store.workspace import Workspace
from echo_notes.vault.blocks import escape
from echo_notes.vault.dates import find_date
from echo_notes.vault.finding import find_all_transcripts
from echo_notes.vault.transcript_file import TranscriptFile

MOST_PENDING = 500
LONGEST_TEXT = 2_000
_PROVIDER = "agent"


class AgentClaim(NamedTuple):
    subject_type: SubjectType
    subject: str
    predicate: str
    value: str
    memory_type: MemoryType = "fact"
    source: str | None = None
    """The transcript or note that holds `quote`. Without one, there is only the proposer's word."""
    quote: str | None = None


def propose(workspace: Workspace, settings: MemorySettings, proposed: AgentClaim) -> Entry:
    """Store a claim as a pending entry. The same claim twice gives the same entry."""
    subject, predicate, value = texts = [one_line(text) for text in proposed[1:4]]
    if not all(0 < len(text) <= LONGEST_TEXT for text in texts):
        raise UsageError(
            f"Give a subject, a predicate and a value of 1 to {LONGEST_TEXT} characters."
        )
    code = plugin_fingerprint(proposed.subject_type, *texts, proposed.source or "")
    with open_memory(workspace, settings) as store:
        query = "SELECT r.id FROM rows r JOIN packages p ON p.path = r.package WHERE p.id = ?"
        if not column(store.cache, query, package_id(code)):
            _require_room(store)
            origin, evidence = _evidence(workspace, proposed, f"{subject} · {predicate}: {value}")
            claim = Claim(
                subject_type=proposed.subject_type,
                subject_name=subject,
                category="other",
                predicate=predicate,
                value=value,
                memory_type=proposed.memory_type,
                confidence=0.5,
                evidence=evidence,
            )
            writer = PackageWriter(workspace, origin, code, origin.file.is_private())
            writer.store(Proposal([claim]), _PROVIDER, "proposal")
            store.refresh()
        return store.entry(column(store.cache, query, package_id(code))[0])


def _require_room(store: MemoryStore) -> None:
    runs = store.workspace.manifest.runs.values()
    proposals = {run.candidate_path for run in runs if run.provider == _PROVIDER}
    own = (row for row in store.rows.values() if row.package in proposals)
    if sum(row.status == "pending" for row in own) >= MOST_PENDING:
        raise EchoNotesError(f"{MOST_PENDING} proposals wait. Their owner must review some first.")


def _evidence(
    workspace: Workspace, proposed: AgentClaim, statement: str
) -> tuple[Origin, Evidence]:
    vault, quote = workspace.vault, proposed.quote or ""
    if proposed.source in find_all_transcripts(vault):
        origin = read_origin(TranscriptFile(vault, proposed.source))
    elif proposed.source:
        origin = _as_origin(TranscriptFile(vault, proposed.source))
    else:
        file = TranscriptFile(vault, workspace.system_path(workspace.words["proposals"]["file"]))
        line, quote = f"- {date.today()} · {escape(statement)}\n", statement
        update(file.file, lambda text: (text or workspace.words["proposals"]["opening"]) + line)
        origin = _as_origin(file, statement, workspace.words["proposals"]["speaker"])
    assert origin.quotes
    if not (evidence := origin.quotes.locate(quote)):
        raise UsageError(
            "That quote is not in the source, or is too short. Copy a sentence as it stands."
        )
    return origin, evidence


def _as_origin(file: TranscriptFile, text: str | None = None, speaker: str | None = None) -> Origin:
    """Read a note, or one line of it, as a transcript of one turn."""
    day, speakers = (
        find_date(file.name) or date.today().isoformat(),
        {speaker: speaker} if speaker else {},
    )
    return Origin(
        file, transcript=one_turn(text or read_text(file.file), day, speakers), recorded_at=day
    )

"""Candidate packages: what one extraction proposed. A package is written once and never changed."""

from pydantic import Field

from echo_notes.core.strings import clock
from echo_notes.core.writer import read_text, update
from echo_notes.memory.store.claim import Category, SubjectType
from echo_notes.memory.store.formats import (
    RESTORE,
    Absent,
    PluginFile,
    PluginObject,
    Text,
    fenced,
    read_fenced,
    table,
)
from echo_notes.memory.store.workspace import Workspace
from echo_notes.vault.blocks import Block, escape
from echo_notes.vault.folder import Vault
from echo_notes.vault.links import format_link
from echo_notes.vault.privacy import HOLDS_PRIVATE_KEY
from echo_notes.vault.properties import Bare, Value, write_properties

REVIEW_SUFFIX = ".review.md"
_DATA = Block("echo-memory-data")


class Period(PluginObject):
    valid_from: Absent[str] = None
    valid_until: Absent[str] = None


class Assertion(PluginObject):
    subject_type: SubjectType
    subject_name: Text
    category: Category
    predicate: Text
    value: Text
    confidence: float = Field(ge=0, le=1)
    evidence_quote: Text
    memory_type: Absent[str] = None
    proposed_tier: Absent[str] = None
    temporal: Absent[Period] = None
    id: Text
    observed_at: Text
    source_path: str = ""
    chunk_index: int = 1
    # The plugin writes none of the rest.
    subject_origin: Absent[str] = None
    """`speaker` or `project`, where nobody said the name and it is the speaker's or the meeting's.

    Earlier releases wrote `meeting`, with a name that may have been cut from the meeting's title.
    """
    subject_speaker_id: Absent[str] = None
    """The speaker who is meant, where that is not the one who is quoted."""
    topic: Absent[str] = None
    speaker: Absent[str] = None
    speaker_id: Absent[str] = None
    utterance_id: Absent[str] = None
    start_seconds: Absent[float] = None
    end_seconds: Absent[float] = None


class PackageSource(PluginObject):
    transcript_path: Text
    transcript_title: str
    analysis_template_ids: list[str] = []
    # The plugin writes none of the rest.
    recording_id: Absent[str] = None
    recording_path: Absent[str] = None
    private: Absent[bool] = None


class Package(PluginFile):
    version: int = Field(default=2, alias="schemaVersion")
    id: Text
    fingerprint: Text
    created_at: str
    provider: str
    model: str
    trace_ids: list[str] = []
    rejected_assertion_count: Absent[int] = None
    source: PackageSource
    assertions: list[Assertion]


def review_path(candidate: str) -> str:
    return candidate.removesuffix(".md") + REVIEW_SUFFIX


def read_package(vault: Vault, path: str) -> Package:
    file = vault.path(path)
    next_step = f"If it is no candidate package, move it out of this folder. Otherwise: {RESTORE}"
    return read_fenced(read_text(file), _DATA, file, Package, next_step)


def write_package(workspace: Workspace, path: str, package: Package) -> None:
    vault, words, source = workspace.vault, workspace.words["candidate"], package.source
    rows = [
        [
            *(item.subject_name, item.predicate, item.value),
            *(f"{item.confidence:.2f}", item.evidence_quote),
            f"{item.speaker or ''} {clock(item.start_seconds or 0)}",
        ]
        for item in package.assertions
    ]
    facts = words["facts"].format(
        transcript=format_link(vault, source.transcript_path, path),
        provider=escape(package.provider),
        model=escape(package.model),
        review=format_link(vault, review_path(path), path),
    )
    if package.rejected_assertion_count:
        facts += "\n" + words["rejected"].format(count=package.rejected_assertion_count)
    title = words["title"].format(title=escape(source.transcript_title))
    body = _DATA.write(
        f"\n# {title}\n\n{facts}\n\n{table(words['columns'], rows)}", fenced(package)
    )
    properties: dict[str, Value] = {
        "echo_memory_type": Bare("candidate"),
        "echo_memory_id": Bare(package.id),
        "echo_memory_fingerprint": package.fingerprint,
        "source": f"[[{source.transcript_path}]]",
        "created": Bare(package.created_at),
        HOLDS_PRIVATE_KEY: Bare("true") if source.private else None,
    }
    update(vault.path(path), lambda text: text or write_properties(body, properties))

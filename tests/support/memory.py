"""Builds memory workspaces for tests, and marks their pages as a user would."""

import re
from typing import NamedTuple

from echo_notes.core.evidence import cite
from echo_notes.core.settings import Settings
from echo_notes.core.settings.loading import load_settings
from echo_notes.memory.api import Memory
from echo_notes.memory.extract.packaging import PackageWriter
from echo_notes.memory.session import open_memory
from echo_notes.memory.store.claim import Claim, Proposal
from echo_notes.memory.store.formats import plugin_fingerprint
from echo_notes.memory.store.location import require_workspace
from echo_notes.memory.store.origin import read_origin
from tests.support.notes import saved_transcript
from tests.support.stages import OPEN_GATE, extract


class Fact(NamedTuple):
    """A sentence that is said, and proposed as it stands."""

    subject: str
    predicate: str
    value: str
    type: str = "project"
    speaker: str = "Ben"
    category: str = "status"


POSTGRES = Fact("Atlas", "decision (database)", "We store the invoices in Postgres")
MYSQL = Fact("Atlas", "decision (database)", "We store the invoices in MySQL")
PRIYA = Fact("Priya", "role", "Priya heads security", "person")


def new_memory(vault, language="en"):
    memory = Memory(vault.root)
    memory.init("Ana", "Product lead", "Ship Atlas", language)
    return memory


def meeting(vault, day, *facts, **details):
    """A transcript whose facts wait in the inbox."""
    file = proposed(vault, day, *facts, **details)
    with open_memory(require_workspace(vault), load_settings().memory):
        return file


def proposed(vault, day, *facts, title="Weekly", note=None, may_be_private=True):
    """A transcript with a package that proposes exactly these facts."""
    lines = [f"{fact.speaker}: {fact.value}" for fact in facts]
    file = saved_transcript(
        vault,
        *lines,
        f"Zoe: Goodbye on {day}.",
        path=f"{title} {day}.vtt",
        recorded_at=day,
        note=note,
    )
    origin, workspace = read_origin(file), require_workspace(vault)
    claims = [
        Claim(
            subject_type=fact.type,
            subject_name=fact.subject,
            category=fact.category,
            predicate=fact.predicate,
            value=fact.value,
            memory_type="fact",
            confidence=0.9,
            evidence=cite(origin.transcript, said, start, start + len(fact.value)),
        )
        for fact in facts
        for said in [next(u for u in origin.transcript.utterances if fact.value in u.text)]
        for start in [said.text.index(fact.value)]
    ]
    private = may_be_private and file.is_private()  # which reads every note
    packer = PackageWriter(workspace, origin, plugin_fingerprint(file.path), private)
    packer.store(Proposal(claims), "builtin", "test")
    return file


def extracted(file, force=False, gate=OPEN_GATE, analysis=None, **settings):
    workspace = require_workspace(file.vault)
    chosen = Settings(memory=settings, analysis=analysis or {"provider": "builtin"})
    return extract(workspace, file, chosen, force, gate)


def entry_for(memory, fact, day=None):
    (found,) = [
        entry
        for entry in memory.entries("all")
        if entry.original_value == fact.value and day in (None, entry.day)
    ]
    return found


def approved(memory, fact, day=None):
    return memory.approve(entry_for(memory, fact, day).id)[0].id


def page(vault, key):
    return vault.path(require_workspace(vault).path(key))


def views(vault):
    """The text of each page that may show only approved memory."""
    workspace = require_workspace(vault)
    root = vault.path(workspace.root)
    files = [*root.glob("0[1345] */**/*.md"), vault.path(workspace.path("home"))]
    return {file.relative_to(root).as_posix(): file.read_text() for file in files}


def showing(vault, text):
    return sorted(path for path, content in views(vault).items() if text in content)


def edit(file, old, new):
    text = file.read_bytes().decode()
    assert old in text
    file.write_bytes(text.replace(old, new, 1).encode())


def tick(file, after, box="", mark="x"):
    """Set the box of the first item that holds `after`, or the next box labelled `box`."""
    text = file.read_bytes().decode()
    start = re.search(rf"(?m)^- (?:\[.\] .*)?{re.escape(after)}", text).start()
    at = re.compile(rf"\[(.)\] {re.escape(box)}").search(text, start).start(1)
    file.write_bytes((text[:at] + mark + text[at + 1 :]).encode())

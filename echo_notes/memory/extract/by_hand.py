"""What the user types about an entry without a recording: a whole new one, or a subject or kind."""

import re
from datetime import datetime
from typing import get_args

from echo_notes.core.errors import UsageError
from echo_notes.core.strings import one_line, well_formed, without_controls
from echo_notes.core.writer import update
from echo_notes.memory.extract.builtin.rules import Language, Predicate, predicates
from echo_notes.memory.extract.packaging import TypedMessage, store_message_claims
from echo_notes.memory.review.decisions import Verdict, decide, relate
from echo_notes.memory.store.claim import Claim, SubjectType
from echo_notes.memory.store.entry import Entry
from echo_notes.memory.store.formats import normal_name
from echo_notes.memory.store.memory_store import MemoryStore
from echo_notes.memory.store.reviews import Filing
from echo_notes.memory.store.subjects import Subject, checked_name
from echo_notes.vault.blocks import escape
from echo_notes.vault.dates import find_date

LONGEST_TEXT = 2_000
_MATTER = re.compile(r" ?[(（].*[)）]$")


def kinds(language: Language) -> list[str]:
    """List the usual kinds of entry, which are predicates without their matter."""
    return list(dict.fromkeys(own.wording[language] for own in predicates()))


def kind_of(predicate: str) -> str:
    return _MATTER.sub("", predicate)


def is_decision(predicate: str) -> bool:
    usual = _usual(predicate)
    return bool(usual and usual.memory_type == "decision")


def add_entry(
    store: MemoryStore,
    text: str,
    subject: Subject | None,
    kind: str = "",
    date: str = "",
    replaced: Entry | None = None,
) -> Entry:
    """Store the user's words as approved. Without a subject, they are about the user.

    An entry that replaces another takes from it the subject and kind that it was not given.
    """
    workspace, text = store.workspace, one_line(without_controls(well_formed(text)))
    if not 0 < len(text) <= LONGEST_TEXT:
        raise UsageError(f"Write what is to be remembered, in 1 to {LONGEST_TEXT:,} characters.")
    if not (at := find_date(date) if date else datetime.now().astimezone().isoformat()):
        raise UsageError(f"{date}: Not a date. Write it as YYYY-MM-DD.")
    if replaced and replaced.status != "approved":
        raise UsageError(f"{replaced.id} is {replaced.status}. Approve it before you relate it.")
    subject = subject or (Subject(replaced.subject_type, replaced.subject) if replaced else None)
    subject = _checked(subject or Subject("user", ""))
    predicate = checked_name(kind) if kind.strip() else replaced.predicate if replaced else ""
    usual, words = _usual(predicate or "fact"), workspace.words["added"]
    message = TypedMessage(text, workspace.system_path(words["file"]), at, private=False)
    claim = Claim(
        subject_type="person" if subject.type == "user" else subject.type,
        subject_name=subject.name,
        category=usual.category if usual else "other",
        predicate=predicate or words["predicate"],
        value=text,
        memory_type=usual.memory_type if usual else "fact",
        confidence=1,
        evidence=message.as_evidence(workspace),
    )
    line = f"- {at[:10]} · {escape(text)}\n"
    update(workspace.vault.path(message.page), lambda page: (page or words["opening"]) + line)
    (entry,) = store_message_claims(store, message, [claim], "user", "typed")
    decide(store, [Verdict(entry, "approved")])
    if replaced and replaced.id != entry.id:
        relate(store, store.stored(entry.id), "supersedes", replaced)
    return store.entry(entry.id)


def refile(
    store: MemoryStore, entry: Entry, name: str | None, type: SubjectType | None, kind: str | None
) -> Entry:
    """Change those of an entry's subject, its subject's type and its kind that are given."""
    now = Subject("person" if entry.subject_type == "user" else entry.subject_type, entry.subject)
    filing, wanted = Filing(), Subject(type or now.type, now.name if name is None else name)
    if wanted != now:
        filing.subject_type, filing.subject_name = _checked(wanted)
    if kind is not None and (kind := checked_name(kind)) != kind_of(entry.predicate):
        matter = entry.predicate.removeprefix(kind_of(entry.predicate))
        filing.predicate = kind if _MATTER.search(kind) else kind + matter
        filing.category = usual.category if (usual := _usual(kind)) else None
    if filing != Filing():
        assert entry.status in ("pending", "approved", "rejected")
        decide(store, [Verdict(entry, entry.status, filing=filing)])
    return store.entry(entry.id)


def _checked(subject: Subject) -> Subject:
    if subject.type not in (types := get_args(SubjectType)):
        raise UsageError(f"There is no type {subject.type!r}. Choose from {', '.join(types)}.")
    return Subject(subject.type, "" if subject.type == "user" else checked_name(subject.name))


def _usual(predicate: str) -> Predicate | None:
    kind = normal_name(kind_of(predicate))
    return next((own for own in predicates() if kind in own.wording.values()), None)

"""Review sidecars: the user's decisions on one package, with a history that only grows."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple, Self

from pydantic import Field, model_validator

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.stored import DamagedError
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
from echo_notes.memory.store.package import Assertion, Package, review_path
from echo_notes.memory.store.workspace import Workspace
from echo_notes.vault.blocks import Block, escape
from echo_notes.vault.folder import Vault
from echo_notes.vault.links import format_link
from echo_notes.vault.privacy import HOLDS_PRIVATE_KEY
from echo_notes.vault.properties import Bare, Value, timestamp, write_properties

Status = Literal["pending", "approved", "rejected"]

_MANAGED = Block("echo-memory-review:managed")
_DATA = Block("echo-memory-review-data")
_IN_HISTORY = (
    *("status", "effectiveValue", "note"),
    *("effectiveType", "effectiveTier", "authority", "validity", "filing"),
)


class Filing(PluginObject):
    """What the user has changed of an assertion's subject and kind."""

    subject_type: Absent[SubjectType] = None
    subject_name: Absent[str] = None
    predicate: Absent[str] = None
    category: Absent[Category] = None

    def after(self, former: "Filing | None") -> "Filing":
        return Filing.model_validate((former.model_dump() if former else {}) | self.model_dump())


class Decision(NamedTuple):
    assertion_id: str
    status: Status
    value: str | None = None
    """None keeps the effective value."""
    note: str | None = None
    quote_is_gone: bool = False
    filing: Filing | None = None


class ReviewEvent(PluginObject):
    at: str
    status: Status
    effective_value: Text
    note: str = ""
    type: Absent[str] = None


class Review(PluginObject):
    assertion_id: str
    status: Status
    effective_value: Text
    note: str = ""
    reviewed_at: str
    history: list[ReviewEvent] = Field(min_length=1)
    effective_tier: Absent[str] = None
    authority: Absent[str] = None
    valid_from: Absent[str] = None
    valid_until: Absent[str] = None
    without_quote: Absent[bool] = None
    """It was approved when the transcript no longer held its quote."""
    filing: Absent[Filing] = None

    @model_validator(mode="after")
    def _ends_as_its_history(self) -> Self:
        last = self.history[-1]
        mine = self.reviewed_at, self.status, self.effective_value, self.note
        if mine != (last.at, last.status, last.effective_value, last.note):
            raise ValueError("the entry differs from its last event")
        return self


class Sidecar(PluginFile):
    candidate_id: str
    candidate_fingerprint: str
    candidate_path: str
    updated_at: str
    reviews: dict[str, Review]


def read_reviews(vault: Vault, candidate: str, package: Package) -> dict[str, Review]:
    """Return a package's reviews by assertion id. An assertion without one is pending."""
    file = vault.path(review_path(candidate))
    return _parse(read_text(file), file, candidate, package).reviews if file.exists() else {}


def save_decisions(
    workspace: Workspace, candidate: str, package: Package, decisions: Sequence[Decision]
) -> None:
    """Add the decisions to the sidecar as it is now. A missing one starts all pending."""
    file = workspace.vault.path(review_path(candidate))

    def change(text: str) -> str:
        now = timestamp()
        if existed := file.exists():
            sidecar = _parse(text, file, candidate, package)
        else:
            text = _opening(workspace, candidate, package)
            sidecar = Sidecar(
                candidate_id=package.id,
                candidate_fingerprint=package.fingerprint,
                candidate_path=candidate,
                updated_at=now,
                reviews={},
            )
        for missing in [item for item in package.assertions if item.id not in sidecar.reviews]:
            sidecar.reviews[missing.id] = _pending(missing, package.created_at or now)
        changed = [_decide(sidecar.reviews[item.assertion_id], item, now) for item in decisions]
        if existed and not any(changed):
            return text
        sidecar.updated_at = now
        if existed and not _MANAGED.span(text):
            return _DATA.write(text, fenced(sidecar))
        return _MANAGED.write(text, _summary(workspace, package, sidecar))

    update(file, change)


def follow_package(vault: Vault, candidate: str) -> None:
    """Write a package's new path into its review, since the plugin refuses a stale one."""
    file = vault.path(review_path(candidate))

    def change(text: str) -> str:
        sidecar = read_fenced(text, _DATA, file, Sidecar, RESTORE)
        sidecar.candidate_path = candidate
        return _DATA.write(text, fenced(sidecar))

    with suppress(EchoNotesError):  # whoever reads it reports that
        update(file, change, create=False)


def _parse(text: str, file: Path, candidate: str, package: Package) -> Sidecar:
    sidecar = read_fenced(text, _DATA, file, Sidecar, RESTORE)
    sidecar.candidate_path = candidate  # it is known by its id
    known = {assertion.id for assertion in package.assertions}
    is_own = (sidecar.candidate_id, sidecar.candidate_fingerprint) == (
        package.id,
        package.fingerprint,
    )
    fits = all(key == item.assertion_id and key in known for key, item in sidecar.reviews.items())
    if not (is_own and fits):
        raise DamagedError(f"{file}: This file is damaged: it does not fit its package. {RESTORE}")
    return sidecar


def _pending(assertion: Assertion, at: str) -> Review:
    return Review(
        assertion_id=assertion.id,
        status="pending",
        effective_value=assertion.value,
        reviewed_at=at,
        history=[
            ReviewEvent(at=at, status="pending", effective_value=assertion.value, type="created")
        ],
    )


def _decide(review: Review, decision: Decision, now: str) -> bool:
    """Apply a decision to a review, and say whether that changed anything."""
    status = decision.status
    value = decision.value or review.effective_value
    note = decision.note if decision.note is not None else review.note
    without_quote = (status == "approved" and decision.quote_is_gone) or None
    before = review.status, review.effective_value, review.note, review.without_quote
    filing = decision.filing.after(review.filing) if decision.filing else review.filing
    if (status, value, note, without_quote) == before and filing == review.filing:
        return False
    corrected = status == "approved" and (value, filing) != (review.effective_value, review.filing)
    review.without_quote, review.filing = without_quote, filing
    review.status, review.effective_value, review.note = status, value, note
    review.reviewed_at = now
    if review.authority:
        confirmed = "core_declared" if review.effective_tier == "core" else "user_confirmed"
        review.authority = confirmed if status == "approved" else "evidence_backed"
    state = review.model_dump(exclude={"history"})
    kind = "reset" if status == "pending" else "corrected" if corrected else status
    carried = {key: state[key] for key in _IN_HISTORY if key in state}
    review.history.append(ReviewEvent.model_validate({"at": now, "type": kind, **carried}))
    return True


def _opening(workspace: Workspace, candidate: str, package: Package) -> str:
    words = workspace.words["review"]
    title = words["title"].format(title=escape(package.source.transcript_title))
    link = format_link(workspace.vault, candidate, review_path(candidate))
    properties: dict[str, Value] = {
        "echo_memory_type": Bare("review"),
        "candidate": f"[[{candidate}]]",
        HOLDS_PRIVATE_KEY: Bare("true") if package.source.private else None,
    }
    body = f"\n# {title}\n\n{words['candidate'].format(link=link)}\n\n{workspace.words['manual']}\n"
    return write_properties(body, properties)


def _summary(workspace: Workspace, package: Package, sidecar: Sidecar) -> str:
    words, statuses = workspace.words["review"], workspace.words["statuses"]
    counts = Counter[str](review.status for review in sidecar.reviews.values())
    rows = [
        [
            statuses[review.status],
            filing.subject_name or item.subject_name,
            filing.predicate or item.predicate,
            review.effective_value,
            review.note,
        ]
        for item in package.assertions
        for review in [sidecar.reviews[item.id]]
        for filing in [review.filing or Filing()]
    ]
    parts = [
        words["heading"],
        words["counts"].format_map(counts),
        table(words["columns"], rows),
        _DATA.write("", fenced(sidecar)).rstrip("\n"),
    ]
    return "\n\n".join(parts)

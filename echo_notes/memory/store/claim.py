"""What an extractor proposes to remember. The values are those of the plugin's format."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from echo_notes.core.evidence import Evidence

SubjectType = Literal["user", "person", "organization", "project"]
MemoryType = Literal["fact", "decision", "preference", "belief", "experience", "goal"]
Category = Literal[
    "mission-goal",
    "decision-principle",
    "mental-model",
    "lesson",
    "idea-challenge",
    "writing-collaboration",
    "background",
    "privacy-boundary",
    "relationship",
    "responsibility",
    "status",
    "other",
]


class Claim(BaseModel, frozen=True):
    subject_type: SubjectType
    subject_name: str
    """As it was said. Empty where the subject is the speaker, or a project that nobody named."""
    category: Category
    predicate: str
    value: str
    memory_type: MemoryType
    confidence: float = Field(ge=0, le=1)
    evidence: Evidence
    topic: str | None = None


class Proposal(NamedTuple):
    claims: Sequence[Claim]
    """Best first."""
    rejected: int = 0
    """How many more were malformed, or had a quote that nobody said."""
    trace_ids: Sequence[str] = ()

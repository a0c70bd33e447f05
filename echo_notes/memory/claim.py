"""What an extractor proposes to remember. The values are those of the plugin's format."""

from typing import Literal

from pydantic import BaseModel, Field

from echo_notes.evidence import Evidence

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

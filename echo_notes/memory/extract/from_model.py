"""A language model's claims about a typed message. Code finds each quote, or rejects it."""

from collections.abc import Callable, Sequence
from typing import Annotated, get_args

from pydantic import BaseModel, BeforeValidator, Field, ValidationError, WrapValidator

from echo_notes.core.evidence import Quotes
from echo_notes.core.strings import one_line
from echo_notes.core.templating import render_prompt
from echo_notes.core.transcript import Transcript
from echo_notes.memory.extract.corrections import MOST_CHANGES, Action, MemoryChange, change_of
from echo_notes.memory.store.claim import Category, Claim, MemoryType, SubjectType
from echo_notes.memory.store.entry import Entry
from echo_notes.memory.store.system_files import Manifest
from echo_notes.models.llm.answers import OneLine
from echo_notes.models.llm.client import ChatModel
from echo_notes.models.llm.windows import fitting

_MOST_CLAIMS, _MOST_STATEMENTS = 25, 40
_LONGEST_TEXT = 2_000
_LANGUAGES = {"en": "English", "zh": "Chinese"}


def _share(value: object) -> float:
    try:
        number = float(str(value))
    except ValueError:
        return 0.5
    return number if 0 <= number <= 1 else 0.5


def _or_blank(value: object, validate: Callable[[object], "UncheckedClaim"]) -> "UncheckedClaim":
    """Replace a malformed claim with a blank one, so that it is rejected alone."""
    try:
        return validate(value)
    except ValidationError:
        return UncheckedClaim()


class UncheckedClaim(BaseModel):
    """A claim as the model wrote it. Nothing in it is believed yet."""

    quote: OneLine = ""
    subject_type: OneLine = Field("", json_schema_extra={"enum": [*get_args(SubjectType)[1:]]})
    subject: OneLine = ""
    predicate: OneLine = ""
    value: OneLine = ""
    kind: OneLine = Field("", json_schema_extra={"enum": [*get_args(MemoryType)]})
    category: OneLine = Field("", json_schema_extra={"enum": [*get_args(Category)]})
    topic: OneLine = ""
    confidence: Annotated[float, BeforeValidator(_share)] = 0.5


class Claims(BaseModel):
    claims: list[Annotated[UncheckedClaim, WrapValidator(_or_blank)]]


class _Change(BaseModel):
    statement: OneLine = ""
    action: OneLine = Field("", json_schema_extra={"enum": [*get_args(Action)]})
    value: OneLine = ""


class _Changes(BaseModel):
    changes: list[_Change]


def instructions_for(manifest: Manifest) -> str:
    return render_prompt(
        __package__,
        "claims",
        user=manifest.user,
        language=_LANGUAGES[manifest.language],
        kinds=get_args(MemoryType),
        categories=get_args(Category),
        most=_MOST_CLAIMS,
    )


def claims_in_one_turn(model: ChatModel, manifest: Manifest, speech: Transcript) -> list[Claim]:
    (turn,), quotes = speech.utterances, Quotes(speech)
    material = f"{speech.speaker_name(turn.speaker_id)}: {turn.text}"
    said = model.ask(instructions_for(manifest), material, Claims).value.claims
    return [claim for one in said if (claim := _checked(one, quotes))]


def changes_meant(
    model: ChatModel, user: str, text: str, earlier: str, entries: Sequence[Entry]
) -> list[MemoryChange]:
    """Ask the model which entries a correction changes. It sees as many as fit, best first."""
    instructions = render_prompt(__package__, "correction", user=user)
    ending = f"\nBefore: {one_line(earlier)}\n\nMessage: {one_line(text)}"
    statements = (
        one_line(f"[{number}] {entry.subject} · {entry.predicate}: {entry.value}")
        for number, entry in enumerate(entries[:_MOST_STATEMENTS], 1)
    )
    rows = list(fitting(statements, model.room(instructions) - len(ending.encode())))
    shown = {str(number): entry for number, entry in enumerate(entries[: len(rows)], 1)}
    said = model.ask(instructions, "\n".join([*rows, ending]), _Changes).value.changes
    return [
        change_of(meant, action, one.value[:_LONGEST_TEXT] or one_line(text))
        for one in said[:MOST_CHANGES]
        for action in get_args(Action)
        if action == one.action.lower() and (meant := shown.get(one.statement.strip("[]")))
    ]


def _checked(said: UncheckedClaim, quotes: Quotes) -> Claim | None:
    subject_type = said.subject_type.lower().replace("isation", "ization")
    # Who the user is follows from their name, not from the model's word.
    subject_type = "person" if subject_type == "user" else subject_type
    texts = said.subject, said.predicate, said.value, said.topic
    if (
        subject_type not in get_args(SubjectType)
        or not (said.predicate and said.value and (said.subject or subject_type != "organization"))
        or max(map(len, texts)) > _LONGEST_TEXT
        or not (evidence := quotes.locate(said.quote))
    ):
        return None
    kind, category = said.kind.lower(), said.category.lower().replace("_", "-")
    return Claim.model_validate(
        {
            "subject_type": subject_type,
            "subject_name": said.subject,
            "category": category if category in get_args(Category) else "other",
            "predicate": said.predicate,
            "value": said.value,
            "memory_type": kind if kind in get_args(MemoryType) else "fact",
            "confidence": said.confidence,
            "evidence": evidence,
            "topic": said.topic or None,
        }
    )

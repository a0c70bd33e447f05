"""Lets a candidate that awaits review follow its user's edits of the minutes and the transcript."""

from echo_notes.core.evidence import Evidence
from echo_notes.core.lines import Line
from echo_notes.memory.store.origin import Origin
from echo_notes.memory.store.package import Assertion
from echo_notes.minutes.action_status import share_quote
from echo_notes.minutes.merge import role_of

_SECTIONS = {"decision": "decisions", "goal": "actions"}


def value_today(assertion: Assertion, origin: Origin, is_corrected: bool) -> str | None:
    """None if its line has been deleted from the minutes."""
    if not (origin.transcript and assertion.utterance_id):
        return assertion.value
    said = Evidence(
        recording_id=origin.transcript.recording_id,
        utterance_id=assertion.utterance_id,
        speaker_id=assertion.speaker_id,
        quote=assertion.evidence_quote,
        start_s=assertion.start_seconds or 0,
        end_s=assertion.end_seconds or 0,
    )
    line = Line(text=assertion.value, evidence=(said,))
    line = origin.reviser.line(line, {}) if is_corrected else line
    if not (section := _SECTIONS.get(assertion.memory_type or "")):
        return line.text
    quotes = said, *line.evidence
    if not origin.edits.removed.isdisjoint(role_of(section, own.quote) for own in quotes):
        reworded = (own for own in origin.edits.own if share_quote(quotes, own.evidence[:1]))
        return next(
            (f"{own.text} ({own.deadline})" if own.due else own.text for own in reworded), None
        )
    return line.text

"""Chooses what goes on the page."""

from dataclasses import replace

from echo_notes.core.lines import Kind, Line
from echo_notes.core.transcript import Transcript
from echo_notes.minutes.builtin.findings import Finding, find_outright
from echo_notes.text.due_dates import with_due
from echo_notes.text.sentences import line_of, read_sentences

_KINDS: tuple[Kind, ...] = "decisions", "actions", "risks", "questions"


def select_lines(transcript: Transcript) -> dict[Kind, list[Line]]:
    """What was said outright, in the meeting's own words. There is no summary, nor topics."""
    findings = find_outright(read_sentences(transcript), transcript.speakers)
    return {
        kind: [_line(transcript, each) for each in findings if each.kind == kind] for kind in _KINDS
    }


def _line(transcript: Transcript, finding: Finding) -> Line:
    line = line_of(transcript, [replace(finding.sentence, text=finding.text)])
    evidence = line.evidence + (
        finding.acceptance.evidence(transcript) if finding.acceptance else ()
    )
    line = line.model_copy(update={"evidence": evidence, "owner_id": finding.owner_id})
    return with_due(line, finding.due, transcript.recorded_at)

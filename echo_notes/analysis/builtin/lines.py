"""Words a finding as a line of the minutes. Words are deleted, and never added."""

import re
from collections.abc import Sequence
from dataclasses import replace

from echo_notes.analysis.builtin import acts
from echo_notes.analysis.builtin.assignments import due
from echo_notes.analysis.builtin.findings import Finding
from echo_notes.analysis.builtin.headings import missing_subject
from echo_notes.analysis.builtin.lexicon import find, has, is_chinese
from echo_notes.analysis.builtin.sentences import Sentence, line_of
from echo_notes.analysis.builtin.terms import terms
from echo_notes.analysis.minutes import Line
from echo_notes.transcript import Transcript

# A fuller sentence names its own subject.
_MOST_TERMS_OF_A_FRAGMENT = 5
_QUESTION_END = re.compile(r"(?:, please|[，,](?:可以|行|好)吗|吗)?[?？]$")


def finding_line(
    transcript: Transcript, sentences: Sequence[Sentence], finding: Finding, *, with_subject: bool
) -> Line:
    said = [finding.context, *finding.said] if finding.context else finding.said
    line = line_of(transcript, said)
    details = {"owner": finding.owner, "owner_id": finding.owner_id, "due": finding.due}
    if _is_plainly_accepted(finding):
        details["text"] = line_of(transcript, [*said[:-2], _as_task(finding)]).text
    if with_subject and len(said[0].terms) <= _MOST_TERMS_OF_A_FRAGMENT:
        details["topic"] = missing_subject(sentences, said[0])
    return line.model_copy(update=details)


def _is_plainly_accepted(finding: Finding) -> bool:
    """Whether a request got a yes that adds nothing. It is then cited, but not quoted."""
    if len(finding.said) != 2 or not acts.is_request(finding.said[0].text):
        return False
    reply = finding.said[1]
    return acts.is_assent(reply.text) and not reply.terms and not due(reply.text)


def _as_task(finding: Finding) -> Sentence:
    """The request without "Ana, can you", as the line names its owner apart."""
    request = finding.said[0]
    text = request.text
    if asking := next(find("asking", text), None):
        lead_in = asking[0]
        if terms(lead_in) - terms(finding.owner or "") or has("negation", lead_in):
            return request
        text = text[asking.end() :].lstrip()
    elif not is_chinese(text):
        return request
    return replace(request, text=_QUESTION_END.sub("。" if is_chinese(text) else ".", text))

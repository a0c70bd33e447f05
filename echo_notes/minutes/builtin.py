"""The `builtin` analysis provider: highlights made by selecting sentences, with no model.

It finds the decisions, tasks, risks and open questions that are said outright, and not taken back.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from echo_notes.core.lines import Kind, Line
from echo_notes.core.transcript import Transcript
from echo_notes.text import speech_acts
from echo_notes.text.due_dates import spoken_deadline, with_due
from echo_notes.text.lexicon import expression, find, fold, has, is_chinese, opening
from echo_notes.text.sentences import Sentence, line_of, read_sentences, replies
from echo_notes.text.speech_acts import is_clear
from echo_notes.text.terms import find_terms, overlap, terms

# How far back a later word reaches. It keeps the work linear.
_REVISABLE = 200
_NEAR_SENTENCES = 2
_LEADS = {False: re.compile(expression("en", "lead")), True: re.compile(expression("zh", "lead"))}
_NUMBERED = re.compile(r"([A-Za-z]+)[ #-]+(\d+)\b(?![,.]\d)")
_QUESTION_END = re.compile(r"(?:, please|[，,](?:可以|行|好)吗|吗)?[?？]$")


@dataclass(frozen=True, eq=False)
class Finding:
    kind: Kind
    sentence: Sentence
    text: str
    """The sentence from its cue on; of a request, the task alone."""
    acceptance: Sentence | None = None
    owner_id: str | None = None
    """Always a speaker, since a name that is only mentioned may be a product's."""
    due: str | None = None


def select_lines(transcript: Transcript) -> dict[Kind, list[Line]]:
    """What was said outright, in the meeting's own words. There is no summary, nor topics."""
    lines: dict[Kind, list[Line]] = {"decisions": [], "actions": [], "risks": [], "questions": []}
    for found in find_outright(read_sentences(transcript), transcript.speakers):
        line = line_of(transcript, replace(found.sentence, text=found.text))
        accepted = found.acceptance.evidence(transcript) if found.acceptance else ()
        line = Line(text=line.text, evidence=line.evidence + accepted, owner_id=found.owner_id)
        lines[found.kind].append(with_due(line, found.due, transcript.recorded_at))
    return lines


def find_outright(sentences: Sequence[Sentence], speakers: Mapping[str, str]) -> list[Finding]:
    """The findings in the order they were said. `speakers` holds the names by id."""
    findings: list[Finding] = []
    for sentence in sentences:
        found = _finding(sentences, sentence, speakers) if has("point", sentence.text) else None
        if found or has("revision", sentence.text):
            recent = findings[-_REVISABLE:]
            findings[-_REVISABLE:] = [
                old for old in recent if not _is_superseded(old, sentence, found)
            ]
        if found:
            findings.append(found)
    return findings


def _finding(
    sentences: Sequence[Sentence], sentence: Sentence, speakers: Mapping[str, str]
) -> Finding | None:
    lead = _LEADS[is_chinese(sentence.text)].match(fold(sentence.text))
    text = sentence.text[lead.end() if lead else 0 :]
    found = _request(sentences, sentence, text, speakers) or _statement(sentence, text, speakers)
    if not found or not is_clear(found.text):
        return None
    if found.kind in ("decisions", "actions") and has("hedge", text):
        return None
    before = sentences[max(0, sentence.position - _NEAR_SENTENCES) : sentence.position + 1]
    if found.kind == "decisions" and any(has("recap", each.text) for each in before):
        return None
    is_task = found.due and not speech_acts.is_idle(text) and _has_object(found, speakers)
    return found if found.kind != "actions" or is_task else None


def _has_object(task: Finding, speakers: Mapping[str, str]) -> bool:
    """Whether a task says what is to be done, which "Ben will check tomorrow" does not."""
    verb = next((match[0].split()[0] for match in find("task_verb", task.text)), "")
    return bool(
        terms(task.text) - terms(f"{verb} {task.due} {speakers.get(task.owner_id or '', '')}")
    )


def _statement(sentence: Sentence, text: str, speakers: Mapping[str, str]) -> Finding | None:
    if speech_acts.is_question(text):
        return None
    if (cue := opening("decided", text)) and terms(text[cue.end() :]):
        return Finding("decisions", sentence, text)
    if opening("warned", text):
        return Finding("risks", sentence, text)
    if opening("left_open", text):
        return Finding("questions", sentence, text)
    if opening("promised", text):
        return Finding(
            "actions", sentence, text, owner_id=sentence.speaker_id, due=spoken_deadline(text)
        )
    if (cue := opening("given", text)) and (owner_id := _speaker_id(cue[1], speakers)):
        return Finding("actions", sentence, text, owner_id=owner_id, due=spoken_deadline(text))
    return None


def _request(
    sentences: Sequence[Sentence], sentence: Sentence, text: str, speakers: Mapping[str, str]
) -> Finding | None:
    """The task in "Ben, can you send the plan?", if another speaker then says yes."""
    if not (cue := opening("asked", text)) or not (following := replies(sentences, sentence, 1)):
        return None
    yes, named_id = following[0], _speaker_id(cue[1], speakers)
    if yes.speaker_id in (None, sentence.speaker_id) or named_id not in (None, yes.speaker_id):
        return None
    is_unsure = has("reservation", yes.text) or speech_acts.is_question(yes.text)
    if is_unsure or not has("assent", yes.text):
        return None
    task = _QUESTION_END.sub("。" if is_chinese(text) else ".", text[cue.end() :].lstrip())
    found = Finding("actions", sentence, task, yes, yes.speaker_id, spoken_deadline(task))
    # "Yes, by Monday" accepts another deadline than the one that the line would show.
    return None if spoken_deadline(yes.text) not in (None, found.due) else found


def _speaker_id(name: str, speakers: Mapping[str, str]) -> str | None:
    alike = [id for id, known in speakers.items() if [name] == fold(known).split()[:1]]
    return alike[0] if len(alike) == 1 else None


def _is_superseded(old: Finding, sentence: Sentence, new: Finding | None) -> bool:
    """Whether a later sentence repeats, settles, replaces or takes back a finding."""
    if sentence is old.acceptance:
        return False
    matter, later = _subject_terms(old.text), _subject_terms(sentence.text)
    if new and (new.kind, new.owner_id) == (old.kind, old.owner_id) and matter == later:
        # "Close ticket 4" is another matter than "Close ticket 7". A new price or day replaces.
        return _numbered(old.text) == _numbered(new.text)
    if old.kind == "questions":
        return (
            new is not None and new.kind == "decisions" and len(matter & later) >= len(matter) / 2
        )
    is_near = sentence.position - (old.acceptance or old.sentence).position <= _NEAR_SENTENCES
    if is_near and has("retraction", sentence.text):
        return True
    return has("revision", sentence.text) and overlap(matter, later) >= 1 / 2


def _numbered(text: str) -> set[str]:
    """The numbers that may name a thing, since each follows a word with content."""
    named = (found for found in _NUMBERED.finditer(text) if terms(found[1]))
    return {found[2] for found in named if not has("month", found[1])}


@lru_cache(maxsize=1024)
def _subject_terms(text: str) -> frozenset[str]:
    """The terms without the days and figures, which a change of mind would replace."""
    days = terms(" ".join(day[0] for cue in ("moment", "month") for day in find(cue, text)))
    words = frozenset(term.stem for term in find_terms(text) if not has("figure", term.word))
    return words - days or terms(text)

"""Finds the decisions, commitments and lasting facts that are stated outright."""

import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from echo_notes.memory.extract.builtin.rules import find, first, has, predicate
from echo_notes.memory.extract.builtin.subjects import is_name, named_project
from echo_notes.minutes.builtin import Finding
from echo_notes.text import lexicon, speech_acts
from echo_notes.text.sentences import Sentence, replies
from echo_notes.text.speech_acts import is_clear
from echo_notes.text.terms import find_terms, terms, word_count
from echo_notes.text.words import capitalised, without_spans

_LONGEST_LEAD_IN_WORDS = 12
_EDGES = " ,，、;；:：.。!！?？"
_ATTRIBUTES = ("budget", "price", "launch", "deadline")
# In the order they are tried.
_ABOUT_PEOPLE = (
    *("role", "responsibility", "manager", "employer", "location", "background"),
    *("constraint", "preference", "aim", "relationship"),
)
_ABOUT_WORK = (*_ATTRIBUTES, "goal")
# In speech these are mostly about the choice in hand, or garbled.
_TYPED_ONLY = ("preference", "budget")
# These say what their subject is. Elsewhere a name that is only mentioned may be a product's.
_INTRODUCING = ("role", "employer", "relationship")


def without_padding(text: str) -> str:
    """The sentence without the padding that minutes keep, such as "sort of" and "的话"."""
    return without_spans(text, (filler.span() for filler in find("filler", text)))


def statement(text: str, start: int, end: int) -> str | None:
    """The clauses of `text[start:end]` with their clear neighbours, if they are clear too."""
    joints = sorted({0, len(text), *(joint.end() for joint in find("joint", text))})
    left = max(joint for joint in joints if joint <= start)
    right = min(joint for joint in joints if joint >= end)
    for before, after in reversed(list(pairwise(joints))):
        if after == left and _sets_the_scene(text[before:after]):
            left = before
    if not _stands_alone(text[left:right]):
        return None
    for later in (joint for joint in joints if joint > right):
        clause = text[right:later].strip(_EDGES)
        if has("digression", clause) or not terms(clause) or not _stands_alone(text[left:later]):
            break
        right = later
    return trimmed(text[left:right])


def trimmed(text: str) -> str:
    """The text without the words that only lead into it or trail off."""
    text = text.strip(_EDGES)
    if preamble := first("preamble", text):
        text = text[preamble.end() :].lstrip(_EDGES)
    if tail := first("tail", text):
        text = text[: tail.start()].rstrip(_EDGES)
    return text if lexicon.is_chinese(text) else capitalised(text)


def _stands_alone(text: str) -> bool:
    return is_clear(trimmed(text)) and not has("unfinished", trimmed(text))


def _sets_the_scene(clause: str) -> bool:
    short = word_count(clause) <= _LONGEST_LEAD_IN_WORDS
    return short and has("scene", clause.strip(_EDGES)) and _stands_alone(clause)


@dataclass(frozen=True)
class Candidate:
    key: str
    """A table of `predicates.toml`."""
    sentence: Sentence
    value: str
    subject: str = ""
    owner_id: str | None = None
    acceptance: Sentence | None = None
    decided: bool = False

    @property
    def speaker_id(self) -> str | None:
        return self.owner_id or self.sentence.speaker_id


def finding_candidate(finding: Finding) -> Candidate | None:
    """A task or a decision. A decision that sets a date, budget or price is filed under that."""
    sentence, value = finding.sentence, trimmed(without_padding(finding.text))
    if has("mechanics", value) or has("private_life", value):
        return None
    if finding.kind == "decisions" and len(terms(value)) > 1 and _specifics(value):
        key = next((key for key in _ATTRIBUTES if has(f"sets_{key}", value)), "decision")
        return Candidate(key, sentence, value, named_project(value), decided=True)
    task = terms(value) - terms(finding.due or "")
    if finding.kind == "actions" and (len(task) > 2 or task <= _specifics(value)):
        return Candidate("commitment", sentence, value, "", finding.owner_id, finding.acceptance)
    return None


def stated_candidates(
    sentences: Sequence[Sentence], sentence: Sentence, present: Container[str] | None
) -> list[Candidate]:
    """What a sentence says outright about people and about the work.

    `present` holds the folded words of the participants' names, and is None for a typed message.
    """
    text = without_padding(sentence.text)
    is_denied = any(has("contradiction", reply.text) for reply in replies(sentences, sentence, 1))
    if is_denied or speech_acts.is_question(text) or has("private_life", text):
        return []
    candidates: list[Candidate] = []
    for key in _ABOUT_PEOPLE + _ABOUT_WORK:
        for candidate in _matched(key, sentence, text, present):
            words = candidate.value[1:]
            if not any(words in other.value or other.value[1:] in words for other in candidates):
                candidates.append(candidate)
    return candidates


def _matched(
    key: str, sentence: Sentence, text: str, present: Container[str] | None
) -> Iterator[Candidate]:
    if present is not None and key in _TYPED_ONLY:
        return
    for match in find(f"says_{key}", text):
        who = _group(match, "who", text)
        is_affirmed = speech_acts.is_affirmed(text, match.start())
        if not is_affirmed or (who and not _is_subject(who, key, present)):
            continue
        value = statement(text, match.start(), match.end())
        if not value or len(terms(value)) < (1 if key in _ABOUT_PEOPLE else 2):
            continue
        if _is_unsure(text, value) or has("supposition", f"{text[: match.end()]} {value}"):
            continue
        if key != "role" and has("mechanics", value):
            continue
        project = named_project(value) or _group(match, "what", text)
        if key == "responsibility" and who and project:
            yield Candidate("owner", sentence, value, project)
        else:
            is_project = predicate(key).subject_type == "project"
            yield Candidate(key, sentence, value, project if is_project else who)


def _is_subject(who: str, key: str, present: Container[str] | None) -> bool:
    is_known = present is None or key in _INTRODUCING or lexicon.fold(who).split()[0] in present
    return is_known and is_name(who)


def _specifics(value: str) -> frozenset[str]:
    """The terms that tell what it is about, which those of "make it two days" do not."""
    vague = " ".join(match[0] for match in find("unspecific", value))
    return frozenset(t.stem for t in find_terms(value) if not has("figure", t.word)) - terms(vague)


def _group(match: re.Match[str], name: str, text: str) -> str:
    return text[slice(*match.span(name))] if match.groupdict().get(name) else ""


def _is_unsure(text: str, value: str) -> bool:
    """Whether the sentence has a condition, or a doubt that is not about a later clause."""
    end = max(0, text.find(value[1:]) - 1) + len(value)
    reach = text[:end] if has("digression", text[end:].lstrip(" ,，")) else text
    return has("conditional", text) or has("doubtful", reach)

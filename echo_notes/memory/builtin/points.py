"""Finds the decisions, commitments and lasting facts that a meeting states clearly."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from echo_notes.analysis.builtin import acts, lexicon
from echo_notes.analysis.builtin.findings import Finding
from echo_notes.analysis.builtin.sentences import Sentence, replies
from echo_notes.analysis.builtin.terms import terms
from echo_notes.memory.builtin.rules import find, has, predicate
from echo_notes.memory.builtin.statements import clause_edges, plain, statement, without_asking
from echo_notes.memory.builtin.subjects import is_name, named_project

_ATTRIBUTES = ("budget", "price", "launch", "deadline")
# In the order they are tried.
_ABOUT_PEOPLE = (
    *("role", "responsibility", "manager", "employer", "location", "background"),
    *("constraint", "preference", "aim", "relationship", "organization_fact"),
)
_ABOUT_WORK = (*_ATTRIBUTES, "decision", "goal", "requirement", "lesson", "fact")
_SMALL_TALK_REACH = 2


@dataclass(frozen=True)
class Point:
    key: str
    """A table of `predicates.toml`."""
    sentence: Sentence
    value: str
    subject: str = ""
    acceptance: Sentence | None = None
    """The reply of someone who takes on a request that named nobody."""
    heading: str | None = None
    decided: bool = False
    firm: bool = True

    @property
    def speaker_id(self) -> str | None:
        return (self.acceptance or self.sentence).speaker_id


def decision(finding: Finding, heading: str | None) -> Point | None:
    """The decision, filed under the date, budget or price that it sets, if it sets one.

    `heading` is the subject that was announced before it, where it does not name that itself.
    """
    sentence = next((each for each in finding.said if each.terms), finding.said[0])
    text = plain(sentence.text)
    cues = (match for cue in ("decision", "plan") for match in lexicon.find(cue, text))
    values = [statement(text, cue.start(), _end_of_object(text, cue.end())) for cue in cues]
    if values:
        value = max(filter(None, values), key=lambda each: len(terms(each)), default=None)
    else:
        text = without_asking(text)
        value = statement(text, 0, _end_of_object(text, 0))
    if (
        not value
        or _is_unsure(text, value)
        or has("mechanics", value)
        or has("private_life", value)
    ):
        return None
    if heading:
        value += f"（{heading}）" if lexicon.is_chinese(heading) else f" ({heading})"
    if len(terms(value)) < (1 if finding.explicit and has("proper_inside", value) else 2):
        return None
    if not _specifics(value):
        return None
    key = next((key for key in _ATTRIBUTES if has(f"sets_{key}", value)), "decision")
    project = named_project(value)
    return Point(
        key, sentence, value, project, heading=heading, decided=True, firm=finding.explicit
    )


def commitment(finding: Finding) -> Point | None:
    """The task of someone who promised it, accepted it or was told to do it."""
    sentence = finding.said[0]
    promised = acts.is_commitment(finding.said[-1].text)
    if not (finding.owner or finding.owner_id or promised):
        return None
    if len(finding.said) == 1 and acts.is_question(sentence.text):
        return None
    said = plain(sentence.text)
    text = said if acts.is_commitment(said) else without_asking(said)
    if text == said and acts.is_question(text):
        return None
    cue = next(lexicon.find("commitment", text), None)
    start = cue.start() if cue else max(0, text.find(finding.owner or ""))
    value = statement(text, start, _end_of_object(text, cue.end() if cue else start))
    if not value or _is_unsure(text, value) or has("errand", value) or has("private_life", value):
        return None
    task = terms(value) - terms(f"{finding.due or ''} {finding.owner or ''}")
    if len(task) < 2 or (len(task) == 2 and not task <= _specifics(value)):
        return None
    if finding.due and finding.due not in value:
        value += f" ({finding.due})"
    firm = bool(finding.due or finding.owner) and (finding.explicit or promised)
    reply = finding.said[:2][-1]
    acceptance = reply if not finding.owner and reply.speaker_id != sentence.speaker_id else None
    return Point("commitment", sentence, value, finding.owner or "", acceptance, firm=firm)


def stated(sentences: Sequence[Sentence], sentence: Sentence) -> Iterator[Point]:
    """What a sentence says outright about people and about the work."""
    text = plain(sentence.text)
    if acts.is_question(text) or has("private_life", text) or _is_denied(sentences, sentence):
        return
    points: list[Point] = []
    for point in (
        point for key in _ABOUT_PEOPLE + _ABOUT_WORK for point in _matched(key, sentence, text)
    ):
        words = point.value[1:]
        if not any(words in other.value or other.value[1:] in words for other in points):
            points.append(point)
    if _amid_small_talk(sentences, sentence):
        points = [point for point in points if not _is_casual(point.value)]
    yield from points


def _matched(key: str, sentence: Sentence, text: str) -> Iterator[Point]:
    for match in find(f"says_{key}", text):
        who = _group(match, "who", text)
        if (who and not is_name(who)) or not acts.is_affirmed(text, match.start()):
            continue
        value = statement(text, match.start(), match.end())
        if not value or len(terms(value)) < (1 if key in (*_ABOUT_PEOPLE, "decision") else 2):
            continue
        said = text[: match.end()] + " " + value
        if _is_unsure(text, value) or has("supposition", said) or acts.is_proposal(said):
            continue
        if key != "role" and has("mechanics", value):
            continue
        project = named_project(value) or _group(match, "what", text)
        if key == "responsibility" and who and project:
            yield Point("owner", sentence, value, project)
        elif predicate(key).subject_type == "project":
            yield Point(key, sentence, value, project, firm=not has("passing_fact", value))
        else:
            yield Point(key, sentence, value, who)


def _specifics(value: str) -> frozenset[str]:
    """The terms that tell what it is about, which those of "make it two days" do not."""
    vague = " ".join(match[0] for match in find("unspecific", value))
    return frozenset(term for term in terms(value) - terms(vague) if not has("figure", term))


def _is_casual(value: str) -> bool:
    return has("casual", value) and not has("about_work", value)


def _group(match: re.Match[str], name: str, text: str) -> str:
    return text[slice(*match.span(name))] if match.groupdict().get(name) else ""


def _end_of_object(text: str, offset: int) -> int:
    """Far enough to take in what follows a cue, even across "we decided, after a vote, to"."""
    least = 1 if offset else 2
    ends = (end for end in clause_edges(text) if len(terms(text[offset:end])) >= least)
    return next(ends, len(text))


def _is_unsure(text: str, value: str) -> bool:
    """A condition counts anywhere in the sentence; a doubt, unless it is about a later clause."""
    end = max(0, text.find(value[1:]) - 1) + len(value)
    reach = text[:end] if has("digression", text[end:].lstrip(" ,，")) else text
    return has("conditional", text) or has("doubtful", reach) or acts.is_unsettled(value)


def _is_denied(sentences: Sequence[Sentence], sentence: Sentence) -> bool:
    return any(has("contradiction", reply.text) for reply in replies(sentences, sentence, 1))


def _amid_small_talk(sentences: Sequence[Sentence], sentence: Sentence) -> bool:
    start = max(0, sentence.position - _SMALL_TALK_REACH)
    near = sentences[start : sentence.position + _SMALL_TALK_REACH + 1]
    return any(has("private_life", each.text) for each in near)

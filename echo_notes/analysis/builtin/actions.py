"""Finds what someone is to do after the meeting."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from echo_notes.analysis.builtin import acts
from echo_notes.analysis.builtin.assignments import addressee, assignee, due, trailing_addressee
from echo_notes.analysis.builtin.findings import Finding, antecedent
from echo_notes.analysis.builtin.lexicon import find, fold, has
from echo_notes.analysis.builtin.sentences import Sentence, may_be_two_voices, replies
from echo_notes.analysis.builtin.terms import overlap, terms

# How far back a cancellation looks. It keeps the work linear.
_CANCELLABLE_ACTIONS = 50
_OBJECT_REACH = 4
_CLAUSE_END = re.compile("[,;，；]")


class Actions(NamedTuple):
    standing: list[Finding]
    cancelled: set[Sentence]


def find_actions(sentences: Sequence[Sentence], speakers: Iterable[str]) -> list[Finding]:
    return read_actions(sentences, speakers).standing


def read_actions(sentences: Sequence[Sentence], speakers: Iterable[str]) -> Actions:
    names = {part for speaker in speakers for part in fold(speaker).split()}
    found: list[Finding] = []
    cancelled: set[Sentence] = set()
    for sentence in sentences:
        if found and sentence in found[-1].said:
            continue
        if found and _withdraws(sentence, found[-1]):
            cancelled.update(found.pop().said)
        if called_off := _cancelled(found[-_CANCELLABLE_ACTIONS:], sentence):
            found.remove(called_off)
            cancelled.update(called_off.said)
        if action := _action(sentences, sentence, names):
            if found and action.said[0] in found[-1].said:
                found.pop()
            found.append(_with_object(sentences, action))
    return Actions(found, cancelled)


def _action(sentences: Sequence[Sentence], sentence: Sentence, names: set[str]) -> Finding | None:
    text = sentence.text
    if has("agenda", text):
        return None
    if acts.is_commitment(text):
        return _commitment(sentences, sentence)
    if not sentence.terms:
        return None
    if has("call_for_owner", text) and (taken := _volunteered(sentences, sentence)):
        return taken
    if owner := assignee(text, names):
        return _answered(sentences, Finding((sentence,), True, owner=owner, due=due(text)))
    if acts.is_request(text):
        owner = addressee(text) or trailing_addressee(text)
        date = due(text)
        explicit = bool(owner) or (bool(date) and has("firm_request", text))
        request = Finding((sentence,), explicit, owner=owner, due=date)
        answered = _answered(sentences, request)
        return answered if owner or date or has("firm_task", text) else None
    is_order = not acts.is_question(text) or has("deadline", text)
    if (owner := addressee(text)) and is_order and not acts.is_chatter(text):
        return _answered(sentences, Finding((sentence,), True, owner=owner, due=due(text)))
    if acts.is_task(text):
        return Finding((sentence,), explicit=True, due=due(text))
    if acts.is_need(text) and len(sentence.terms) > 1:
        return Finding((sentence,), explicit=has("deadline", text), due=due(text))
    return None


def _commitment(sentences: Sequence[Sentence], sentence: Sentence) -> Finding | None:
    date = due(sentence.text)
    said: tuple[Sentence, ...] = (sentence,)
    if _lacks_object(sentence):
        if subject := antecedent(sentences, sentence, lambda text: not acts.is_chatter(text)):
            said = (subject, sentence)
            asked = acts.is_request(subject.text) or acts.is_need(subject.text)
            date = date or (due(subject.text) if asked or acts.is_task(subject.text) else None)
        elif len(sentence.terms) < 2:
            return None
    explicit = bool(date) or has("firm_commitment", sentence.text)
    return Finding(said, explicit, owner_id=sentence.speaker_id, due=date)


def _with_object(sentences: Sequence[Sentence], action: Finding) -> Finding:
    """Puts what "that" is before "Ana will do that"."""
    first = action.said[0]
    substance = first.terms - terms(f"{action.owner} {action.due or ''}")
    if not action.owner or len(substance) > 1 or not has("bare_task", first.text):
        return action
    earlier = reversed(sentences[max(0, first.position - _OBJECT_REACH) : first.position])
    task = next((each for each in earlier if len(each.terms) > 1), None)
    return replace(action, context=task)


def _volunteered(sentences: Sequence[Sentence], call: Sentence) -> Finding | None:
    """The "I will" that answers "Who will write it?", with a date that the same voice adds."""
    following = replies(sentences, call, 2)
    if not following or not has("volunteer", following[0].text):
        return None
    offer = following[0]
    dated = [
        later
        for later in following[1:]
        if later.speaker_id == offer.speaker_id and has("deadline", later.text)
        if not later.terms - terms(due(later.text) or "")
    ]
    date = due(dated[0].text if dated else call.text)
    return Finding((call, offer, *dated), True, owner_id=offer.speaker_id, due=date)


def _lacks_object(sentence: Sentence) -> bool:
    """True of "I'll do it by Friday", which means nothing without the sentence before it."""
    substance = sentence.terms - terms(due(sentence.text) or "")
    return not substance or (len(substance) < 3 and has("bare_task", sentence.text))


def _answered(sentences: Sequence[Sentence], request: Finding) -> Finding | None:
    """The request with its acceptance, or nothing if it was refused."""
    asked = request.said[0]
    following = [reply for reply in replies(sentences, asked, 2) if may_be_two_voices(asked, reply)]
    if not following:
        return request
    if has("refusal", following[0].text):
        return None
    accepting = [following[0]] if acts.is_assent(following[0].text) else []
    for reply in following[: len(accepting) + 1]:
        if acts.is_commitment(reply.text):
            same_task = _lacks_object(reply) or overlap(reply.terms, asked.terms) >= 0.5
            accepting = [reply] if same_task else []
            if not same_task:
                break
    if not accepting or (len(accepting[0].terms) > 2 and not acts.is_commitment(accepting[0].text)):
        return request
    reply = accepting[0]
    if not acts.is_request(asked.text) and not due(reply.text):
        return request
    return replace(
        request,
        said=(asked, reply),
        owner_id=None if request.owner else reply.speaker_id,
        due=due(reply.text) or request.due,
    )


def _withdraws(sentence: Sentence, action: Finding) -> bool:
    return sentence.position == action.said[-1].position + 1 and has("retraction", sentence.text)


def _cancelled(recent: Sequence[Finding], sentence: Sentence) -> Finding | None:
    """The action that "no need to book the room" calls off."""
    cue = next(find("cancellation", sentence.text), None)
    if not cue or has("condition", sentence.text) or acts.is_question(sentence.text):
        return None
    # Every word must fit: "don't send the contract to Ben" leaves a contract for Ana alone.
    named = terms(_CLAUSE_END.split(sentence.text[cue.start() :])[0])
    matching = (each for each in reversed(recent) if len(named) > 1 and named <= each.terms)
    return next(matching, None)

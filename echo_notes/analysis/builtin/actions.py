"""Finds what someone is to do after the meeting."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from echo_notes.analysis.builtin import acts
from echo_notes.analysis.builtin.assignments import addressee, assignee, due, trailing_addressee
from echo_notes.analysis.builtin.findings import Finding, antecedent
from echo_notes.analysis.builtin.lexicon import fold, has
from echo_notes.analysis.builtin.sentences import Sentence, may_be_two_voices, replies
from echo_notes.analysis.builtin.terms import overlap, terms


def find_actions(sentences: Sequence[Sentence], speakers: Iterable[str]) -> list[Finding]:
    names = {part for speaker in speakers for part in fold(speaker).split()}
    found: list[Finding] = []
    for sentence in sentences:
        if found and sentence in found[-1].said:
            continue
        if found and _withdraws(sentence, found[-1]):
            found.pop()
        if action := _action(sentences, sentence, names):
            if found and action.said[0] in found[-1].said:
                found.pop()
            found.append(action)
    return found


def _action(sentences: Sequence[Sentence], sentence: Sentence, names: set[str]) -> Finding | None:
    text = sentence.text
    if acts.is_commitment(text):
        return _commitment(sentences, sentence)
    if not sentence.terms:
        return None
    if owner := assignee(text, names):
        return _answered(sentences, Finding((sentence,), True, owner=owner, due=due(text)))
    if acts.is_request(text):
        owner = addressee(text) or trailing_addressee(text)
        date = due(text)
        explicit = bool(owner) or (bool(date) and has("firm_request", text))
        request = Finding((sentence,), explicit, owner=owner, due=date)
        answered = _answered(sentences, request)
        return answered if owner or date or has("firm_task", text) else None
    if (owner := addressee(text)) and not acts.is_question(text) and not acts.is_chatter(text):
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

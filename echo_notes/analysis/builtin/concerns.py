"""Finds risks, and the questions that the meeting left open."""

import re
from collections.abc import Sequence

from echo_notes.analysis.builtin import acts
from echo_notes.analysis.builtin.findings import Finding, antecedent
from echo_notes.analysis.builtin.lexicon import find, has
from echo_notes.analysis.builtin.sentences import Sentence, may_be_two_voices, replies
from echo_notes.analysis.builtin.terms import overlap, terms

# How many later decisions are checked for the answer to a question. It keeps the work linear.
_LATER_DECISIONS = 200
_LIST_JOINT = re.compile(r", | and |[，、和]")


def find_risks(sentences: Sequence[Sentence]) -> list[Finding]:
    found: list[Finding] = []
    for sentence in sentences:
        if found and sentence in found[-1].said:
            continue
        if (risk := _risk(sentences, sentence)) and not acts.is_small_talk(risk.said[0].text):
            if found and risk.said[0] in found[-1].said:
                risk = Finding((*found.pop().said[:1], sentence), explicit=True)
            found.append(risk)
    return found


def _risk(sentences: Sequence[Sentence], sentence: Sentence) -> Finding | None:
    text = sentence.text
    explicit = acts.is_risk(text)
    if not explicit and not (len(sentence.terms) > 1 and acts.is_trouble(text)):
        return None
    if has("refers_back", text) and (cause := antecedent(sentences, sentence)):
        return Finding((cause, sentence), explicit)
    if sentence.terms and not has("bare_risk", text):
        return Finding((sentence,), explicit)
    detail = replies(sentences, sentence, 1)
    return Finding((sentence, *detail), False) if detail and len(detail[0].terms) > 1 else None


def find_questions(sentences: Sequence[Sentence], decisions: Sequence[Finding]) -> list[Finding]:
    found: list[Finding] = []
    passed = 0
    for sentence in sentences:
        if found and sentence in found[-1].said:
            continue
        if question := _open_question(sentences, sentence):
            while passed < len(decisions) and decisions[passed].position <= sentence.position:
                passed += 1
            later = decisions[passed : passed + _LATER_DECISIONS]
            if not _is_settled(question, later) and not (
                found and question.said[0] in found[-1].said
            ):
                found.append(question)
    return found


def _open_question(sentences: Sequence[Sentence], sentence: Sentence) -> Finding | None:
    text = sentence.text
    if has("agenda", text):
        return None
    if acts.is_question(text):
        return _unanswered(sentences, sentence) if _is_real_question(sentence) else None
    if acts.is_unsettled(text):
        if sentence.terms and not has("bare_question", text):
            return Finding((sentence,), explicit=True)
        subject = antecedent(sentences, sentence)
        return Finding((subject, sentence), explicit=True) if subject else None
    if len(sentence.terms) > 1 and has("doubt", text) and not acts.is_small_talk(text):
        return Finding((sentence,), explicit=False)
    return None


def _is_real_question(sentence: Sentence) -> bool:
    text = sentence.text
    idle = acts.is_small_talk(text) or acts.is_chatter(text) or has("rhetorical", text)
    return bool(sentence.terms) and not idle and not acts.is_request(text)


def _unanswered(sentences: Sequence[Sentence], question: Sentence) -> Finding | None:
    if has("unsettled", question.text):
        return Finding((question,), explicit=True)
    for reply in replies(sentences, question):
        not_known = has("asks_if_known", question.text) and acts.is_rejection(reply.text)
        if not_known or has("deferral", reply.text):
            needed = len(reply.terms) < 3 or overlap(reply.terms, question.terms) > 0
            return Finding((question, reply) if needed else (question,), explicit=True)
        if _changes_subject(question, reply):
            break
        if not has("stalling", reply.text):
            return None
    return Finding((question,), explicit=False)


def _changes_subject(question: Sentence, reply: Sentence) -> bool:
    text = reply.text
    if has("transition", text) or has("closing", text):
        return True
    if reply.terms & question.terms or acts.is_assent(text) or acts.is_rejection(text):
        return False
    if has("call_for_owner", question.text) and acts.is_commitment(text):
        return False
    if acts.is_question(text):
        return may_be_two_voices(question, reply) and len(reply.terms) > 1
    new_business = acts.is_risk(text) or acts.is_unsettled(text) or acts.is_commitment(text)
    return new_business and len(reply.terms) > 2 and not has("dependent", text)


def _is_settled(question: Finding, later: Sequence[Finding]) -> bool:
    asked = question.said[0]
    if not has("to_decide", asked.text):
        return any(len(each.terms & asked.terms) > len(asked.terms) / 2 for each in later)
    # "We need to settle the date and the budget" takes a decision for each matter.
    cue = next(find("to_decide", asked.text))
    matters = [terms(part) for part in _LIST_JOINT.split(asked.text[cue.end() :])]
    return all(
        any(overlap(each.terms, matter) >= 1 / 2 for each in later)
        for matter in list(filter(None, matters)) or [question.terms]
    )

"""Finds the decisions that still stand when the meeting ends."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from echo_notes.analysis.builtin import acts
from echo_notes.analysis.builtin.assignments import assignee
from echo_notes.analysis.builtin.findings import Finding, antecedent
from echo_notes.analysis.builtin.lexicon import find, has
from echo_notes.analysis.builtin.sentences import Sentence, may_be_two_voices, replies
from echo_notes.analysis.builtin.terms import overlap, terms

# How far back a reversal looks. It keeps the work linear.
_REVERSIBLE_DECISIONS = 200
_ADJACENT_SENTENCES = 4


class Decisions(NamedTuple):
    standing: list[Finding]
    overruled: set[Sentence]
    """Rejected proposals and reversed decisions, which would mislead anywhere on the page."""


def find_decisions(sentences: Sequence[Sentence]) -> Decisions:
    found: list[Finding] = []
    recent: deque[Finding] = deque(maxlen=_REVERSIBLE_DECISIONS)
    overruled: set[Sentence] = set()
    for sentence in sentences:
        if recent and sentence in recent[-1].said:
            continue
        decision = _stated(sentences, sentence)
        proposed = acts.is_proposal(sentence.text) and bool(sentence.terms)
        contestable = proposed or (decision and not decision.explicit)
        if contestable and _is_rejected(sentences, sentence):
            overruled.add(sentence)
            continue
        if proposed and not decision:
            decision = _accepted(sentences, sentence)
        if recent and (undone := _reversed(recent, sentence, decision)):
            recent.remove(undone)
            overruled.update(undone.said)
            decision = decision or _replacement(sentences, sentence)
            if decision and has("amendment", sentence.text):
                decision = replace(decision, explicit=True, context=undone.said[0])
        if decision and not (recent and decision.said[0] in recent[-1].said):
            found.append(decision)
            recent.append(decision)
    return Decisions([each for each in found if each.said[0] not in overruled], overruled)


def _stated(sentences: Sequence[Sentence], sentence: Sentence) -> Finding | None:
    if has("agenda", sentence.text):
        return None
    if acts.is_decision(sentence.text):
        if not has("bare_decision", sentence.text) and sentence.terms:
            return Finding((sentence,), explicit=True)
        if subject := antecedent(sentences, sentence, _is_decidable):
            return Finding((subject, sentence), explicit=True)
        following = replies(sentences, sentence, 1)
        if following and following[0].terms and _is_decidable(following[0].text):
            return Finding((sentence, following[0]), explicit=True)
    elif sentence.terms and acts.is_plan(sentence.text):
        return Finding((sentence,), explicit=False)
    elif (consent := _consent(sentences, sentence)) and (
        subject := antecedent(sentences, sentence, _is_put_forward)
    ):
        return Finding((subject, sentence, consent), explicit=True)
    return None


def _consent(sentences: Sequence[Sentence], poll: Sentence) -> Sentence | None:
    """The yes to "Is everyone happy with that?", or the no to "Any objections?"."""
    for reply in replies(sentences, poll, 1):
        if has("poll", poll.text) and (acts.is_assent(reply.text) or acts.is_agreement(reply.text)):
            return reply
        if has("call_for_objections", poll.text) and has("no_objection", reply.text):
            return reply
    return None


def _is_put_forward(text: str) -> bool:
    return acts.is_proposal(text) or (has("intent", text) and _is_decidable(text))


def _is_decidable(text: str) -> bool:
    if acts.is_question(text):
        return acts.is_proposal(text)
    if acts.is_agreement(text) and len(terms(text)) < 2:
        return False
    return not (acts.is_chatter(text) or acts.is_small_talk(text) or acts.is_unsettled(text))


def _is_rejected(sentences: Sequence[Sentence], proposal: Sentence) -> bool:
    for reply in replies(sentences, proposal):
        if _consent(sentences, reply):
            break
        if acts.is_rejection(reply.text) and may_be_two_voices(proposal, reply):
            return True
        if acts.is_agreement(reply.text) or len(reply.terms) > 2:
            break
    return False


def _accepted(sentences: Sequence[Sentence], proposal: Sentence) -> Finding | None:
    # A bare "yeah" only shows that someone is listening, unless it answers a question.
    for step, reply in enumerate(replies(sentences, proposal)):
        if _settles_otherwise(reply, proposal):
            break
        if may_be_two_voices(proposal, reply):
            firm = has("firm_proposal", proposal.text) and not has("hedge", proposal.text)
            if acts.is_agreement(reply.text):
                return Finding((proposal, reply), explicit=firm)
            if step == 0 and firm and acts.is_assent(reply.text) and len(reply.terms) < 2:
                return Finding((proposal, reply), explicit=False)
        if len(reply.terms) > 2 or acts.is_proposal(reply.text) or assignee(reply.text):
            break
    return None


def _settles_otherwise(reply: Sentence, proposal: Sentence) -> bool:
    """True of "Agreed, we're staying with Acme" after "We could change supplier"."""
    settles = acts.is_decision(reply.text) or acts.is_plan(reply.text)
    return settles and len(reply.terms) > 1 and not reply.terms & proposal.terms


def _reversed(
    recent: deque[Finding], sentence: Sentence, decision: Finding | None
) -> Finding | None:
    """The earlier decision that a sentence takes back or replaces."""
    text = sentence.text
    retracts = has("retraction", text) and not (acts.is_question(text) or has("hedge", text))
    if not retracts and not decision:
        return None
    closest = max(reversed(recent), key=lambda earlier: len(earlier.terms & sentence.terms))
    shared = overlap(closest.terms, sentence.terms)
    if _contradicts(sentence, closest.said[0]):
        return closest
    if retracts or has("revision", text):
        if shared >= (1 / 3 if retracts else 1 / 2):
            return closest
        adjacent = sentence.position - recent[-1].said[-1].position <= _ADJACENT_SENTENCES
        return recent[-1] if adjacent and (retracts or has("second_thought", text)) else None
    return None


def _replacement(sentences: Sequence[Sentence], retraction: Sentence) -> Finding | None:
    """What holds after a retraction: its own words, or after a bare "scratch that" the next."""
    cue = " ".join(match[0] for match in find("retraction", retraction.text))
    if retraction.terms - terms(cue):
        return None if acts.is_unsettled(retraction.text) else Finding((retraction,), explicit=True)
    for reply in replies(sentences, retraction, 1):
        is_statement = _is_decidable(reply.text) and not acts.is_proposal(reply.text)
        if reply.terms and is_statement and reply.speaker_id == retraction.speaker_id:
            return Finding((retraction, reply), explicit=True)
    return None


def _contradicts(later: Sentence, earlier: Sentence) -> bool:
    """The same matter with the old choice ruled out, the opposite sign, or another figure."""
    if any(terms(old[0]) & earlier.terms for old in find("replaced", later.text)):
        return not has("replaced", earlier.text) and overlap(later.terms, earlier.terms) >= 1 / 2
    matters = [
        {term for term in each.terms if not has("figure", term)}
        - terms(" ".join(day[0] for day in find("moment", each.text)))
        for each in (later, earlier)
    ]
    if matters[0] != matters[1]:
        return False
    if not matters[0]:
        # "Start at six" has no term but its figure.
        leads = [_before_figure(each.text) for each in (later, earlier)]
        return bool(leads[0]) and leads[0] == leads[1] and later.terms != earlier.terms
    opposed = has("denial", later.text) != has("denial", earlier.text)
    return opposed or (later.terms != earlier.terms and later.terms != matters[0])


def _before_figure(text: str) -> list[str]:
    figure = next(find("figure", text), None)
    return text[: figure.start()].lower().split()[-2:] if figure else []

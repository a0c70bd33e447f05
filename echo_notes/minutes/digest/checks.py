"""Turns a model's draft into a cited line, and says what the cited speech does not bear out.

A small model agrees with whatever it has just written, so it is not asked for a second opinion.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import takewhile
from typing import get_args

from echo_notes.core.lines import Doubt, Line
from echo_notes.core.transcript import Transcript
from echo_notes.minutes.builtin import select_lines
from echo_notes.minutes.digest.cues import SentenceCues, work_start
from echo_notes.minutes.digest.owners import People, find_owner
from echo_notes.minutes.digest.queries import NoteKind, Query, prompts
from echo_notes.minutes.digest.stored import DraftLine, StretchReading
from echo_notes.minutes.digest.stretches import Stretch
from echo_notes.text.due_dates import spoken_deadline, with_due
from echo_notes.text.figures import figures, has_figures_of
from echo_notes.text.key_phrases import main_phrases
from echo_notes.text.lexicon import find, first, fold, has, is_chinese
from echo_notes.text.sentences import Sentence
from echo_notes.text.support import LEAST_COVERAGE, SupportFinder
from echo_notes.text.terms import stem, terms
from echo_notes.text.words import split_words

_LEAST_TOPIC_COVERAGE = 0.35
# In sentences: between those of one line, and around a cited one.
_REACH, _NEAR = 10, 3
# In words, from "would you" to the task's verb.
_VERB_REACH = 8
# A question mark does not end a model's line, so it goes on until it reaches a full stop.
_REMARK_ON_QUESTION = re.compile(r"(?i)(?<=[?？])\s*(?:[(（]|none\b|the transcript\b).*")
# A model may put its answer in quotes and then explain it. The opening one went with the owner.
_QUOTED_ANSWER = re.compile(r'([^"]*\S)"(?= )')
_LAST_COMMA = re.compile(r",(?=(?: [\w'-]+){1,3}$)")


class DraftChecker:
    """Checks drafted lines against one transcript."""

    def __init__(self, transcript: Transcript) -> None:
        self._recorded_at, self._speakers = transcript.recorded_at, transcript.speakers
        self.support, self.people = SupportFinder(transcript), People(transcript.speakers)
        self.sentences, self.discussion = self.support.sentences, cache(self.support.discussion)
        self.cues = SentenceCues(self.sentences, self.people)
        self._outright = {str(kind): lines for kind, lines in select_lines(transcript).items()}

    def lines(self, query: Query, stretch: Stretch, reading: StretchReading) -> Iterator[Line]:
        """The checked lines for one query. A vague task gets the heading of its stretch."""
        topics = reading.drafts.get("topics", ())
        if query.kind == "decisions":
            yield from filter(None, (self._choice_in(topic, stretch) for topic in topics))
        for draft in reading.drafts[query.key]:
            if line := self.line(query.kind, draft, stretch):
                if query.kind == "actions" and len(topics) == 1 and has("vague_task", line.text):
                    heading = self._heading(topics[0].label, stretch)
                    line = line.model_copy(update={"topic": heading})
                yield line

    def with_outright(self, kind: NoteKind, drafted: list[Line]) -> list[Line]:
        """The drafted lines and those said outright that the model missed, in order of time."""
        cited = {said for line in drafted if not line.doubts for said in line.evidence}
        missed = [
            line.model_copy(update={"text": _as_task(line) if kind == "actions" else line.text})
            for line in self._outright.get(kind, ())
            if line.evidence[0] not in cited
        ]
        return sorted([*drafted, *missed], key=lambda line: line.evidence[0].start_s)

    def line(self, kind: NoteKind, draft: DraftLine, stretch: Stretch) -> Line | None:
        """The draft as a cited line, with any doubts. None if the speech does not support it."""
        if kind != "topics":
            return self._checked(kind, _plain(draft.text), draft, stretch)
        tried = (self._checked(kind, text, draft, stretch) for text in _shortened(draft.text))
        if not (line := next(filter(None, tried), None)):
            return None
        text = line.text
        if has("reports_choice", text) and not self._choice_in(draft, stretch):
            for claim, weaker in prompts(stretch.language)["unsettled"].items():
                text = re.sub(claim, weaker, text)
        return line.model_copy(update={"text": text, "topic": self._heading(draft.label, stretch)})

    def _choice_in(self, topic: DraftLine, stretch: Stretch) -> Line | None:
        """The decision in a topic's conclusion, which a model often leaves out of its list."""
        if not (lead := first("reports_choice", topic.text)):
            return None
        choices = _shortened(
            _plain(topic.text[lead.end() :].strip()).replace(", and to ", ", and ")
        )
        tried = (self._checked("decisions", text, topic, stretch) for text in choices)
        sure = [line for line in tried if line and not line.doubts]
        # With a clause on someone's task, it would be dropped as a repeat of that task.
        return min(sure, key=_cites_task, default=None)

    def _heading(self, drafted: str, stretch: Stretch) -> str:
        """The heading up to a figure that nobody said, or the main phrases if little is left."""
        if has_figures_of(stretch.text, drafted):
            return drafted
        words = list(takewhile(lambda word: has_figures_of(stretch.text, word), drafted.split()))
        while words and not terms(words[-1]):
            words.pop()
        own = " ".join(words) if len(words) > 1 else ", ".join(main_phrases(stretch.sentences, 2))
        return own[:1].upper() + own[1:]

    def _checked(
        self, kind: NoteKind, text: str, draft: DraftLine, stretch: Stretch
    ) -> Line | None:
        is_point = kind not in ("topics", "own")
        passage = self.support.passage(
            text,
            stretch.sentences,
            _REACH if is_point else len(self.sentences),
            lambda said: is_point and self.cues.has(kind, said),
        )
        least = _LEAST_TOPIC_COVERAGE if kind == "topics" else LEAST_COVERAGE
        if not passage or passage.coverage < least:
            return None
        # "I don't know, so I'll check" denies nothing of the task, and a topic holds both sides.
        may_deny = kind in ("topics", "actions", "questions", "risks")
        cited, doubts = passage.cited, (d for d in passage.doubts if d != "denial" or not may_deny)
        line = Line(text=text[0].upper() + text[1:], evidence=(), doubts=tuple(doubts))
        line = self._citing(line, cited)
        if kind == "decisions":
            return self._decision(line, cited)
        if kind == "actions":
            return self._action(line, draft, cited)
        if kind == "facts" and not figures(text):
            return None
        if line.doubts or not any(self.cues.has(kind, said) for said in self._near(cited, 1)):
            return None
        return line

    def _decision(self, line: Line, cited: Sequence[Sentence]) -> Line | None:
        main = cited[0]
        before = self.sentences[max(0, main.position - _NEAR) : main.position + 1]
        if has("procedure", line.text) or any(has("looks_back", said.text) for said in before):
            return None
        if has("tentative", line.text) or self.people.is_subject_of(line.text):
            return None
        # "No, we don't need a light" turns an idea down, and so settles that there is none.
        answers = self.cues.answers(main)
        if answers and has("rejection", answers[0].text) and not has("denial", line.text):
            return None
        # What was agreed to must be this line, and not another remark that has one of its words.
        key_terms = self.support.key_terms(line.text)
        bearing = (own for own in cited if own is main or len(key_terms & own.terms) > 1)
        if settled := next(filter(None, map(self.cues.settling, bearing)), None):
            return self._citing(line, [*cited, *settled])
        return _doubted(line, decision=True) if has("states_choice", line.text) else None

    def _action(self, line: Line, draft: DraftLine, cited: Sequence[Sentence]) -> Line | None:
        # "I'll check that" follows the sentence that says what is to be checked.
        around = [*cited, *self._near(cited, _NEAR)]
        fits = {
            said: self._fit(line.text, said) for said in around if self.cues.has("actions", said)
        }
        main = max(fits, key=fits.__getitem__, default=None)
        if not main or not fits[main] or (main.english and not draft.label):
            return None
        if self.cues.is_only_decision(main):
            return None  # as a task of whoever spoke, it would displace the decision
        cited = [main, *(own for own in cited if abs(own.position - main.position) <= _REACH)]
        is_later = any(has("later", said.text) for said in cited)
        if has("unfit_task", line.text) or (has("in_meeting", line.text) and not is_later):
            return None
        owner = find_owner(draft, main, self._near([main], _NEAR), self.people)
        if owner.speaker_id and fold(self._speakers[owner.speaker_id]) in fold(line.text):
            return None  # the model has mixed up who does it and for whom
        cited = [*cited, *owner.shown_by]
        answers = self.cues.answers(main)
        is_refused = bool(answers) and has("refusal", answers[0].text)
        # "By Friday?" "By Monday." The later word counts.
        replies = [own for own in answers[:1] if self._is_about(line.text, own)]
        dated = [own for own in [main, *replies] if spoken_deadline(own.text)][-1:]
        dated = dated or [own for own in cited if spoken_deadline(own.text)][:1]
        said_due = spoken_deadline(dated[0].text) if dated else None
        details = {
            "text": _without_ending(line.text, said_due),
            "owner": None if owner.speaker_id else owner.name,
            "owner_id": owner.speaker_id,
        }
        line = with_due(line.model_copy(update=details), said_due, self._recorded_at)
        line = self._citing(line, [*cited, *dated])
        # In the wrap-up "You will do the tests" is a task, though only the room saw who was meant.
        is_addressed = self.cues.is_in_wrap_up(main) and has("addresses", main.text)
        is_unclear = owner.is_doubtful and not is_addressed
        return _doubted(line, owner=is_unclear, action=is_refused and not said_due)

    def _is_about(self, task: str, reply: Sentence) -> bool:
        """Whether a reply stays on this task, and does not go on to other work."""
        rest = reply.terms - terms(spoken_deadline(reply.text) or "")
        is_brief = len(rest) < 3 and not has("small_talk", reply.text)  # "See you next week."
        return is_brief or bool(rest & self.support.key_terms(task))

    def _fit(self, task: str, said: Sentence) -> int:
        """How much of a task is in the work that this sentence takes on or asks for. 0 is none."""
        work = said.text[work_start(said.text) or 0 :]
        shared = len(self.support.key_terms(task) & terms(work))
        if stem(fold(task).split()[0]) in map(stem, split_words(fold(work))[:_VERB_REACH]):
            return shared + 2
        return shared if shared > 1 else 0

    def _near(self, cited: Sequence[Sentence], reach: int) -> list[Sentence]:
        places = {own.position + step for own in cited for step in range(-reach, reach + 1)}
        return [self.sentences[at] for at in sorted(places) if 0 <= at < len(self.sentences)]

    def _citing(self, line: Line, cited: Sequence[Sentence]) -> Line:
        return line.model_copy(update={"evidence": self.support.evidence(cited)})


def _cites_task(line: Line) -> bool:
    return any(has("takes_on", said.quote) for said in line.evidence)


def _plain(text: str) -> str:
    """The text without a model's reporting words, and the remarks that it adds at the end."""
    text = _REMARK_ON_QUESTION.sub("", text)
    if (quoted := _QUOTED_ANSWER.match(text)) and quoted[1].strip():
        text = f"{quoted[1].rstrip('.')}."
    start = next((lead.end() for lead in find("preamble", text)), 0)
    end = next((tail.start() for tail in find("aside_at_end", text)), None)
    return (f"{text[start:end].rstrip(' ,')}." if end else text[start:]).strip() or text


def _shortened(text: str) -> list[str]:
    """The text, then ever fewer of its clauses: a model invents most at a sentence's end."""
    found = [text]
    for clause in reversed(list(find("afterthought", text))):
        start = text[: clause.start()].rstrip(" ,;")
        # What is left of "plans, tools, and costs" is "plans and tools".
        found.append(f"{_LAST_COMMA.sub(' and', start) if clause[0] == 'and' else start}.")
    return found


def _as_task(said: Line) -> str:
    text = _without_ending(re.sub(r"^\w+(?:['’]ll| will) ", "", said.text), said.due)
    return text[0].upper() + text[1:]


def _doubted(line: Line, **doubts: bool) -> Line:
    found = (doubt for doubt in get_args(Doubt) if doubts.get(doubt))
    return line.model_copy(update={"doubts": (*line.doubts, *found)})


def _without_ending(text: str, ending: str | None) -> str:
    """The task without the deadline at its end, which the page shows beside it."""
    bare = text.rstrip(".。")
    if not ending or is_chinese(text) or not fold(bare).endswith(f" {fold(ending)}"):
        return text
    return re.sub(r",?(?: by| on| before| for)? $", "", bare[: -len(ending)]) + "."

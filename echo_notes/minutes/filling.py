"""Fills out the user's own points with what was said, and puts their tasks among the actions."""

from collections.abc import Sequence

from echo_notes.core.lines import Line, Section
from echo_notes.core.strings import join_lines
from echo_notes.core.transcript import Transcript
from echo_notes.minutes.digest.queries import Query
from echo_notes.minutes.digest.stored import Digest
from echo_notes.minutes.note_points import Point
from echo_notes.text.due_dates import spoken_deadline, with_due
from echo_notes.text.sentences import line_of
from echo_notes.text.support import SupportFinder
from echo_notes.text.terms import overlap

_MOST_ASKED = 40
"""Each point costs the model a question. Further ones are filled out with quotes."""
_LONGEST_LEAD = 280
_RELATED, _SAME = 0.6, 0.75


def point_queries(points: Sequence[Point]) -> list[Query]:
    return [Query("point", point.text) for point in points if not point.is_task][:_MOST_ASKED]


def with_points(
    sections: Sequence[Section],
    points: Sequence[Point],
    transcript: Transcript,
    digest: Digest | None,
    labels: dict[str, str],
) -> tuple[Section, ...]:
    """Put the user's points first, each in their words and with the speech behind it."""
    if not points:
        return tuple(sections)
    filler = _Filler(transcript, digest, sections)
    actions = next((section for section in sections if section.kind == "actions"), None)
    tasks = [point for point in points if point.is_task and actions]
    lines = tuple(filler.filled(point) for point in points if point not in tasks)
    own = [Section(heading=labels["my_notes"], lines=lines, is_users=True)] if lines else []
    return *own, *(
        filler.with_tasks(section, tasks, labels["my_note"]) if section is actions else section
        for section in sections
    )


class _Filler:
    def __init__(
        self, transcript: Transcript, digest: Digest | None, sections: Sequence[Section]
    ) -> None:
        self._transcript, self._digest = transcript, digest
        self._support = SupportFinder(transcript)
        self._decisions = [
            line for own in sections if own.kind == "decisions" for line in own.lines
        ]

    def filled(self, point: Point) -> Line:
        """The point, then what was decided or said about it. Without either, the point alone."""
        wanted = self._support.key_terms(point.text)
        found = [line for line in self._decisions if self._holds(line, wanted)][-1:]
        asked = self._digest.lines(Query("point", point.text).key) if self._digest else []
        # A small model adds whatever else it has read. A point in another language shares no word.
        asked = [line for line in asked if wanted & self._support.key_terms(line.text)] or asked[:1]
        found += [line for line in asked if not any(self._repeats(line, own) for own in found)]
        if not found:
            quoted = (
                line_of(self._transcript, own) for own in self._support.discussion(point.text)
            )
            found = [line.model_copy(update={"text": f"“{line.text}”"}) for line in quoted]
        evidence = tuple(dict.fromkeys(said for line in found[:2] for said in line.evidence))
        if not found or len(point.text) > _LONGEST_LEAD:
            return Line(text=point.text, evidence=evidence)
        said = join_lines([line.text for line in found[:2]])
        return Line(topic=point.text, text=said, evidence=evidence)

    def with_tasks(self, actions: Section, tasks: Sequence[Point], label: str) -> Section:
        """A task of the user's takes the place of the same one that was found in the speech."""
        others, own = list(actions.lines), []
        for task in tasks:
            line = Line(text=task.text, evidence=(), topic=label)
            if same := next((other for other in others if self._repeats(line, other)), None):
                others.remove(same)
                line = same.model_copy(update={"text": task.text, "topic": label})
            elif said := self._support.discussion(task.text):
                line = line.model_copy(update={"evidence": self._support.evidence(said[:1])})
            due = spoken_deadline(task.text)
            own.append(with_due(line, due, self._transcript.recorded_at) if due else line)
        return actions.model_copy(update={"lines": (*own, *others)})

    def _holds(self, line: Line, wanted: frozenset[str]) -> bool:
        return len(wanted & self._support.key_terms(line.text)) >= max(1, _RELATED * len(wanted))

    def _repeats(self, first: Line, second: Line) -> bool:
        terms = [self._support.key_terms(line.text) for line in (first, second)]
        is_telling = len(terms[0] & terms[1]) > 1 or terms[0] == terms[1]
        return is_telling and overlap(*terms) >= _SAME

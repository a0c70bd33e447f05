"""Asks the model about one stretch, one thing at a time."""

import re
from collections.abc import Iterator, Sequence

from echo_notes.minutes.digest.checks import DraftChecker
from echo_notes.minutes.digest.owners import People, split_task
from echo_notes.minutes.digest.queries import Query, point_question, prompts
from echo_notes.minutes.digest.stored import DraftLine, StretchReading
from echo_notes.minutes.digest.stretches import SHORT_WORDS, Stretch
from echo_notes.models.llm.client import ChatModel
from echo_notes.models.llm.interview import Interview
from echo_notes.text.lexicon import has
from echo_notes.text.sentences import Sentence

# For a short stretch. A longer one may give more.
_MOST_LINES = {"decisions": 3, "actions": 5, "facts": 2, "own": 2}
_EMPTY_WORDS = re.compile(
    r"(?i)^main subject: |^(?:\w+ )?(?:meeting )?discussion (?:on|of|about) (?:the )?"
    r"|(?: and \w+)? (?:discussions?|meeting summary)$|^关于(?=.*的讨论$)|的讨论$"
)


def read_stretch(
    model: ChatModel, checks: DraftChecker, stretch: Stretch, queries: Sequence[Query]
) -> StretchReading:
    own, people = prompts(stretch.language), checks.people
    drafts = {query.key: list[DraftLine]() for query in queries}
    material = own["material"].format(text=stretch.text)
    with model.interview(own["instructions"], material) as interview:
        for query in queries:
            for key, draft in _drafts(interview, stretch, query, checks):
                if key == "actions" and people.are_strangers(draft.label):
                    is_person = interview.is_yes(
                        own["questions"]["person"].format(name=draft.label)
                    )
                    draft = draft.model_copy(update={"is_person": is_person})
                drafts[key].append(draft)
    return StretchReading(
        of=stretch.digest(),
        start=stretch.start,
        speakers=dict(stretch.names),
        drafts={key: tuple(dict.fromkeys(found)) for key, found in drafts.items()},
        trace_ids=tuple(interview.trace_ids[:1]),
    )


def _drafts(
    interview: Interview, stretch: Stretch, query: Query, checks: DraftChecker
) -> Iterator[tuple[str, DraftLine]]:
    """The model's drafts for one query, each with the key that it belongs under."""
    kind, own = query.kind, prompts(stretch.language)
    size = max(1, round(stretch.size / SHORT_WORDS))
    if kind == "topics":
        question = own["questions"]["topics_several" if size > 1 else "topics"]
        for heading, text in interview.headed_lines(question, size, *own["topic_labels"]):
            short = _EMPTY_WORDS.sub("", heading) or heading
            yield kind, DraftLine(label=short[:1].upper() + short[1:], text=text)
        return
    if kind == "point":
        said = checks.discussion(query.heading)
        if said and said[0] in stretch.sentences:
            quotes = "\n".join(f'"{Stretch((own,), stretch.names).text}"' for own in said)
            question = point_question(stretch.language).format(note=query.heading, quotes=quotes)
            yield from (
                (query.key, DraftLine(text=own))
                for own in interview.lines(question, 2, or_none=False)
            )
        return
    # Only a line with such a sentence behind it could pass its check.
    cues = [said for said in stretch.sentences if checks.cues.has(kind, said)]
    most = _MOST_LINES.get(kind, 1) * size
    if not cues:
        return
    if kind == "actions" and interview.is_slow:
        answers = list(_tasks(interview, stretch, query, cues[-most:], checks.people))
    else:
        answers = _answers(interview, stretch, query, cues[-most:], most)
    for text in answers:
        task = split_task(text)
        if kind == "actions":
            yield kind, task or DraftLine(text=text)
        # Asked for decisions, a model also lists who will do what.
        elif kind == "decisions" and task and _is_work(task, checks.people):
            yield "actions", task
        else:
            yield query.key, DraftLine(text=text)


def _answers(
    interview: Interview, stretch: Stretch, query: Query, cues: Sequence[Sentence], most: int
) -> list[str]:
    """Ask one question with the cue sentences quoted, as a small model finds none by itself."""
    quotes = "\n".join(f'"{Stretch((said,), stretch.names).text}"' for said in cues)
    question = prompts(stretch.language)["questions"][query.kind]
    most = min(most, len(cues) + (" and " in cues[0].text)) if interview.is_slow else most
    asked = question.format(quotes=quotes, **query._asdict())
    return interview.lines(asked, most, or_none=query.kind != "actions")


def _tasks(
    interview: Interview, stretch: Stretch, query: Query, cues: Sequence[Sentence], people: People
) -> Iterator[str]:
    """Ask for each task alone, and begin the answer where the words show its owner."""
    own = prompts(stretch.language)
    for said in cues:
        if name := stretch.names.get(people.evident_owner(said) or ""):
            opening = own["task_opening"].format(name=name)
            question = own["questions"]["task"].format(quote=said.text, name=name)
            yield from interview.begun_lines(question, [opening])
        else:
            yield from _answers(interview, stretch, query, [said], 2)


def _is_work(task: DraftLine, people: People) -> bool:
    return people.took_part(task.label) or (
        people.is_nobody(task.label) and has("chore", task.text)
    )

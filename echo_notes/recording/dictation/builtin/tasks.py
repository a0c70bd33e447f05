"""Finds the separate tasks in a dictation, and makes a checkbox of each."""

import re
from collections.abc import Iterator

from echo_notes.core.strings import join_lines, split_sentences
from echo_notes.recording.dictation.builtin.cues import cue, has_cue, with_cues
from echo_notes.recording.dictation.builtin.filing import type_of
from echo_notes.recording.dictation.builtin.prose import without_preamble
from echo_notes.text.lexicon import fold
from echo_notes.text.terms import terms
from echo_notes.text.words import capitalised

CHECKBOX = "- [ ] "
_LIST_ITEM = re.compile(r" *(?:[-*•]|\d{1,3}[.)]) +(?:\[ \] )?")
_JOINT = r"(?:(?:[,;] | )(?=<next_task>)|[,;] |[，；、])(?:<next_task>[, ，]*)?"


def with_checkboxes(text: str) -> str:
    """Put each task on a line of its own. The other sentences stay where they were said."""
    blocks: list[list[str]] = []
    is_to_do = _is_task(text)
    for line in text.split("\n"):
        if item := _LIST_ITEM.match(line):
            blocks.append([CHECKBOX + line[item.end() :] if is_to_do else line])
            continue
        blocks.append([])
        for sentence in split_sentences(line):
            if _is_task(sentence) and not sentence.endswith((":", "：")) and _has_object(sentence):
                blocks += [*([CHECKBOX + task] for task in _tasks(sentence)), []]
            else:
                blocks[-1].append(sentence)
        if not line.strip():
            blocks[-1].append("")
    lines = [join_lines(block) for block in blocks if block]
    if not any(line.startswith(CHECKBOX) for line in lines):
        return text
    # Without an empty line, Markdown would read the next sentence as part of the task.
    return re.sub(r"(?m)^(- \[ \] .*\n)(?=[^\n])(?!- \[ \] )", r"\1\n", "\n".join(lines))


def _is_task(text: str) -> bool:
    if (kind := type_of(text)) == "reminder":
        return not has_cue("deadline", text) or without_preamble(text) != text
    return kind == "task" and not has_cue("no_order", text)


def _has_object(text: str) -> bool:
    return bool(terms(without_preamble(text)))


def _tasks(sentence: str) -> Iterator[str]:
    start = 0
    for joint in with_cues(_JOINT).finditer(fold(sentence)):
        head, rest = sentence[start : joint.start()], sentence[joint.end() :]
        if _stands_alone(head) and _opens_task(rest):
            yield capitalised(head)
            start = joint.end()
    yield capitalised(sentence[start:])


def _stands_alone(head: str) -> bool:
    """Whether it is a whole task, with no "not" or "if" that could reach over the next."""
    bare = fold(without_preamble(head))
    is_open = with_cues("(?:<verb>|<unfinished>)$").search(bare) and len(terms(bare)) < 2
    is_bound = has_cue("negation", bare) or has_cue("binds_next", bare)
    return _is_task(capitalised(head)) and _has_object(head) and not (is_open or is_bound)


def _opens_task(rest: str) -> bool:
    """Whether it starts with a task that needs nothing before it, as "and sign it" does."""
    clause = re.split(r"[,;，；]| and ", fold(rest))[0]
    is_leaning = cue("leans_back").search(clause) or cue("noun_or_verb").match(clause)
    starts = cue("task").match(clause) or without_preamble(clause) != clause
    return bool(starts or cue("own_task").match(clause)) and _has_object(clause) and not is_leaning

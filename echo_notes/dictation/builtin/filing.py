"""The third phase: a dictation's type and tags, from its own words."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from echo_notes.analysis.builtin.lexicon import fold, is_chinese
from echo_notes.analysis.builtin.terms import find_terms
from echo_notes.dictation.builtin.cues import cue, holds, is_a
from echo_notes.dictation.builtin.units import VALUES
from echo_notes.dictation.entry import NoteType
from echo_notes.text import sentence_spans

_TYPES: tuple[NoteType, ...] = ("reminder", "decision", "idea", "question", "task")
_OWN_TAGS = 3
_NO_TOPIC = re.compile(r"\d.*|[a-z]{1,2}|[a-z]{3,}(?:ly|[^e]ed)|.*'.*")


def type_of(text: str) -> NoteType:
    """That of the first sentence which has one. A question counts only at either end."""
    sentences = [text[start:end] for start, end in sentence_spans(text)]
    for number, sentence in enumerate(sentences):
        found = _type_of_sentence(sentence)
        if found and (found != "question" or number in (0, len(sentences) - 1)):
            return found
    return "note"


def _type_of_sentence(sentence: str) -> NoteType | None:
    said = cue("unneeded").sub("…", cue("undecided").sub("…", fold(sentence)))
    if named := next((kind for kind in _TYPES if cue(f"named_{kind}").match(said)), None):
        return named
    found = [kind for kind in _TYPES if holds(kind, said)]
    if sentence.endswith(("?", "？")):
        return next((kind for kind in found if kind in ("reminder", "idea")), "question")
    if {"question", "task"} <= set(found):  # "I need to ask why it failed"
        asked, wanted = cue("question").search(said), cue("task").search(said)
        if (
            asked
            and wanted
            and wanted.end() <= asked.start()
            and not said.endswith(("吗。", "呢。"))
        ):
            found.remove("question")
    return next(iter(found), None)


def topics_of(text: str, known: Iterable[str]) -> list[str]:
    """`known` are the vault's tags and notes that the text names. Nouns fill up, names first."""
    topics = list(dict.fromkeys(map(fold, known)))
    scores: Counter[str] = Counter()
    for word, score in _nouns(text):
        scores[word] += score
    for word, _ in scores.most_common():
        is_new = not any(fold(word).removesuffix("s") in topic for topic in topics)
        if is_new and len(topics) < _OWN_TAGS:
            topics.append(word)
    return topics


def _nouns(text: str) -> Iterator[tuple[str, int]]:
    """Words that may be nouns, each with a score for how surely it is one and a topic."""
    found = list(find_terms(text))
    for term, following in zip(found, [*found[1:], None], strict=False):
        word, before = text[term.start : term.end], text[max(0, term.start - 20) : term.start]
        if _NO_TOPIC.fullmatch(fold(word)) and not word.isupper():
            continue
        if any(is_a(kind, word) for kind in (*VALUES, "meridiem", "scale", "no_topic")):
            continue
        previous = "".join(before.split()[-1:])
        is_name = word[0].isupper() and bool(re.search(r"[\w,] ?$", before))
        is_noun = term.noun or is_a("verb", previous)
        if is_chinese(word):
            if not holds("verb", word) or term.noun:
                yield word, len(word) + 3 * term.noun
        elif is_name or is_noun:
            is_head = not following or text[term.end : following.start] != " "
            yield word.lower(), 3 + 2 * is_name + is_head
        elif not (is_a("verb", word) or is_a("before_a_verb", previous) or word.endswith("ing")):
            yield word.lower(), 1

"""Chooses a dictation's type and tags from its own words."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from echo_notes.core.strings import split_sentences
from echo_notes.recording.dictation.builtin.cues import cue, has_cue, is_a
from echo_notes.recording.dictation.builtin.units import VALUES
from echo_notes.recording.dictation.entry import NoteType
from echo_notes.text.lexicon import fold, is_chinese
from echo_notes.text.terms import find_terms, terms
from echo_notes.text.words import tag_chinese

_TYPES: tuple[NoteType, ...] = ("reminder", "decision", "idea", "question", "task")
_OWN_TAGS = 3
_NO_TOPIC = re.compile(r"\d.*|[a-z]{1,2}|[a-z]{3,}(?:ly|[^e]ed)|.*'.*")
_THIRD_PERSON = re.compile(r"[a-z]+[^sui]s")
_NOUN_TAGS = ("n", "vn", "j")


def type_of(text: str) -> NoteType:
    """The type of the first sentence that has one. A question counts only at either end."""
    sentences = split_sentences(text)
    for number, sentence in enumerate(sentences):
        found = _type_of_sentence(sentence)
        if found and (found != "question" or number in (0, len(sentences) - 1)):
            return found
    return "note"


def _type_of_sentence(sentence: str) -> NoteType | None:
    said = cue("unneeded").sub("…", cue("undecided").sub("…", fold(sentence)))
    if named := next((kind for kind in _TYPES if cue(f"named_{kind}").match(said)), None):
        return named
    found = [kind for kind in _TYPES if has_cue(kind, said)]
    if sentence.endswith(("?", "？")):
        return next((kind for kind in found if kind in ("reminder", "idea")), "question")
    # "I need to ask why it failed" is a task.
    asked, wanted = cue("question").search(said), cue("task").search(said)
    if asked and wanted and wanted.end() <= asked.start() and not said.endswith(("吗。", "呢。")):
        found.remove("question")
    return next(iter(found), None)


def topics_of(text: str, known: Iterable[str]) -> list[str]:
    """The `known` tags and notes that the text names, filled up with its nouns, names first."""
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
    """Words that are likely to be nouns, each with a score for how surely it is a topic."""
    for term in find_terms(text):
        word = text[term.start : term.end]
        before, after = text[max(0, term.start - 60) : term.start], text[term.end : term.end + 30]
        if _NO_TOPIC.fullmatch(fold(word)) and not word.isupper():
            continue
        if any(is_a(kind, word) for kind in (*VALUES, "meridiem", "scale", "no_topic")):
            continue
        if is_chinese(word):
            if _is_chinese_noun(fold(word), term.noun, fold(before), fold(after)):
                yield word, 3 + len(word)
        elif score := _score(word, term.noun, before, after):
            yield word.lower(), score


def _score(word: str, follows_determiner: bool, before: str, after: str) -> int:
    previous, following = "".join(before.split()[-1:]), "".join(after.split()[:1])
    if word[0].isupper() and re.search(r"[\w,] ?$", before):
        return 6
    is_head = not (after[:1] == " " and terms(following))
    has_verb_after = is_a("auxiliary", following) or is_a("verb", following)
    ends_subject = cue("subject_phrase").search(fold(before).rstrip()) and not has_verb_after
    if ends_subject and _THIRD_PERSON.fullmatch(word):  # "the flight lands"
        return 0
    if follows_determiner or is_a("verb", previous):
        return 4 if is_head else 3
    if is_a("verb", word) or word.endswith("ing"):
        return 0
    is_subject = not previous and (has_verb_after or is_a("preposition", following))
    is_object = is_a("before_a_noun", previous) or previous[:1].isdigit()
    is_listed = previous.endswith(",") or previous == "and"
    return int(is_subject or is_object or (is_listed and not is_a("determiner", following)))


def _is_chinese_noun(word: str, is_tagged: bool, before: str, after: str) -> bool:
    """Whether it is a noun. The tagger alone takes "打电话" for one, and "预算" for a verb."""
    if any(has_cue(kind, word) for kind in ("day", "period", "number")) or word.endswith("给"):
        return False
    if is_tagged and all(tag.startswith(_NOUN_TAGS) for _, tag, _ in tag_chinese(word)):
        return True
    is_subject = not before[-1:].isalnum() and after.startswith(("是", "的"))
    return is_subject or is_a("before_a_noun", before[-1:])

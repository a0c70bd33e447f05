"""A small model's answer to a question: one checked sentence from each of a few meetings.

It cannot weigh one meeting against another, so it reads one at a time and code puts them in order.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from echo_notes.core.resources import packaged_toml
from echo_notes.models.retry import with_retries
from echo_notes.search.citations import NumberedSources
from echo_notes.search.claims import Claim, check_answer
from echo_notes.search.excerpts import Part, as_material
from echo_notes.search.readings import Reading, ScoredExcerpt, score_excerpts
from echo_notes.search.searcher import Hit, Searcher
from echo_notes.text.figures import figures
from echo_notes.text.grounding import translation_doubts
from echo_notes.text.lexicon import has, is_chinese
from echo_notes.text.support import names_in
from echo_notes.text.terms import terms
from echo_notes.vault.folder import Vault

if TYPE_CHECKING:
    from echo_notes.models.llm.client import ChatModel

_TELL_THE_LANGUAGE = 10


def in_both_languages(
    searcher: Searcher,
    model: "ChatModel",
    question: str,
    search: Callable[[str], list[Hit]],
) -> list[ScoredExcerpt]:
    """Score the excerpts for a question, which is translated for those in the other language."""
    asked, hits = searcher.understand(question), search(question)
    in_chinese = is_chinese(asked.topic)
    own = [hit for hit in hits if is_chinese(hit.plain) == in_chinese]
    scored = score_excerpts(searcher, question, own)
    best = hits[:_TELL_THE_LANGUAGE]
    if sum(is_chinese(hit.plain) != in_chinese for hit in best) >= max(1, len(best) // 3):
        again = " ".join([*asked.project_names, _translated(model, asked.topic, not in_chinese)])
        others = [hit for hit in search(again) if is_chinese(hit.plain) != in_chinese]
        scored += score_excerpts(searcher, again, others)
    return scored


def short_answers(
    vault: Vault, model: "ChatModel", readings: Sequence[Reading], in_chinese: bool
) -> Iterator[Claim | None]:
    """Yield the latest answer, and then an earlier one that differs. None failed its check."""
    if not readings:
        return
    best = max(readings, key=lambda own: own.best.score)
    latest: Reading | None = None
    known, last_word = frozenset[str](), best.day
    for reading, said in _replies(model, readings):
        if latest and not (
            reading.is_near(best) and reading.day < latest.day and terms(said) - known
        ):
            return
        # What a later meeting has dwelt on may have changed, even if the model cannot say how.
        if not latest and reading.day and reading.day < last_word:
            return
        if reading.best.is_sure:
            last_word = max(last_word, reading.day)
        claim = _checked(vault, reading, said)
        if claim and not claim.doubts:
            claim.is_earlier = bool(latest)
            if is_chinese(reading.best.question) != in_chinese:
                translation = _translated(model, said, in_chinese)
                if translation != said and _is_faithful(translation, said, reading):
                    claim.text, claim.translated = translation, True
        yield claim
        if claim and not claim.doubts:
            if latest:
                return
            latest, known = reading, terms(f"{reading.best.question} {said}")


def _replies(model: "ChatModel", readings: Sequence[Reading]) -> Iterator[tuple[Reading, str]]:
    """Yield the model's answer from each reading in which it finds one.

    It often misses that a change answers a question too. So once an earlier meeting has an answer,
    a later one that is surely on the same matter counts, whatever the model thought of it. Where
    the model cannot word a change, its memory or line of minutes stands in.
    """
    doubted: list[tuple[Reading, str]] = []
    for place, reading in enumerate(readings, 1):
        may_be_later = any(own.day and own.day < reading.day for own in readings[place:])
        has_answer, said = _read(model, reading, insist=may_be_later and reading.best.is_sure)
        if reading.best.replaces and not _agrees_with_reader(reading, said):
            has_answer, said = False, _statement(reading.best.sentence)
        if said and has_answer:
            yield from (*doubted, (reading, said))
            doubted = []
        elif said:
            doubted.append((reading, said))


def _statement(sentence: Part) -> str:
    """What a memory or a line of minutes states. Raw speech is too loose to stand as an answer."""
    if sentence.hit.kind == "transcript":
        return ""
    has_label = sentence.hit.kind == "memory" and not sentence.start
    return sentence.text.partition(": ")[2] if has_label else sentence.text


def _read(model: "ChatModel", reading: Reading, insist: bool) -> tuple[bool, str]:
    """Ask whether the excerpts hold the answer, and if so, or to `insist`, what it is."""
    question = reading.best.question
    text, words = (
        as_material([own.excerpt for own in reading.excerpts]),
        _words(is_chinese(question)),
    )
    if reading.best.replaces:
        text = words["change"].format(earlier=reading.best.replaces, text=text)
    whether, what = (words[key].format(question=question) for key in ("has_answer", "answer"))
    model.protect(text)
    with model.interview(words["instructions"], words["material"].format(text=text)) as interview:
        has_answer = with_retries(lambda: interview.is_yes(whether))
        said = with_retries(lambda: interview.sentence(what)) if has_answer or insist else ""
    return has_answer, "" if re.search(words["no_answer"], said) else said


def _checked(vault: Vault, reading: Reading, said: str) -> Claim | None:
    if not _agrees_with_reader(reading, said):
        return None
    passages = {part.hit.id: part.hit for own in reading.excerpts for part in own.excerpt.parts}
    return check_answer(NumberedSources(vault, [*passages.values()]), reading.best.question, said)


def _agrees_with_reader(reading: Reading, said: str) -> bool:
    """Whether the answer has some of the words that the reader marked. The two err differently."""
    best, words = reading.best, _words(in_chinese=False)
    if best.marked is None or (said and said == _statement(best.sentence)):
        return True
    if re.match(words["yes_or_no_question"], best.question):
        return not (re.match(words["yes"], said) and has("denial", best.marked))
    marked = [own.marked or "" for own in reading.excerpts]
    # The reader sees no labels, so it cannot name whoever says "I".
    marked += [
        own.sentence.hit.speaker or ""
        for own in reading.excerpts
        if re.search(words["first_person"], own.sentence.text)
    ]
    new = _content(said) - _content(f"{best.question} {best.replaces}")
    return bool(new & _content("; ".join(marked)))


def _is_faithful(translation: str, said: str, reading: Reading) -> bool:
    """Whether it keeps the figures, and the name that is the answer: "Linear" is no adjective."""
    names = (name for name in names_in(said) if name in (reading.best.marked or ""))
    return all(name in translation for name in names) and not translation_doubts(translation, said)


def _content(text: str) -> set[object]:
    return {*terms(text.replace("-", " ")), *figures(text, generous=True)}


def _translated(model: "ChatModel", text: str, to_chinese: bool) -> str:
    words = _words(to_chinese)
    with model.interview(words["translator"], "") as interview:
        asked, label = words["translate"].format(text=text), words["translation_label"]
        found = with_retries(lambda: interview.sentence(asked, label)).strip('"“”')
    return found if found and is_chinese(found) == to_chinese else text


def _words(in_chinese: bool) -> dict[str, Any]:
    prompts = packaged_toml(__package__, "prompts/short_answer.toml")
    return dict(prompts["zh" if in_chinese else "en"])

"""A small model's answer to a question: one checked sentence from each of a few meetings.

It cannot weigh one meeting against another, so it reads one at a time and code puts them in order.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from echo_notes.core.resources import packaged_toml
from echo_notes.models.retry import with_retries
from echo_notes.search.citations import NumberedSources
from echo_notes.search.claims import Claim, check_answer
from echo_notes.search.excerpts import Excerpt, as_material, excerpts_of
from echo_notes.search.searcher import Hit, Searcher
from echo_notes.text.grounding import translation_doubts
from echo_notes.text.lexicon import is_chinese
from echo_notes.text.terms import terms

if TYPE_CHECKING:
    from echo_notes.models.llm.client import ChatModel

_BEST, _A_READING, _MOST_READINGS = 12, 4, 3
# In the reranker's log odds.
_COST_OF_A_RANK, _RIVALS_WITHIN, _HOPELESS, _SURE = 0.08, 2.5, -7.0, 3.0


class _Reading(NamedTuple):
    """The best excerpts of one meeting or note."""

    score: float
    excerpts: list[Excerpt]

    @property
    def day(self) -> str:
        """Empty for a note, whose date is often only that of its file."""
        return hit.date if (hit := self.excerpts[0].hit).transcript else ""


def short_answers(
    searcher: Searcher,
    model: "ChatModel",
    question: str,
    hits: list[Hit],
    search: Callable[[str], list[Hit]],
) -> Iterator[Claim | None]:
    """Yield the latest answer, and then an earlier one that differs. None failed its check."""
    asked = searcher.understand(question)
    topic, scored = asked.topic, _scored(searcher, question, hits)
    is_in_chinese = is_chinese(" ".join(excerpt.text for _, excerpt in scored[:_A_READING]))
    if is_foreign := is_in_chinese != is_chinese(topic):
        topic = _translated(model, topic, is_in_chinese)
        again = " ".join([*asked.project_names, topic])
        scored += _scored(searcher, again, search(again))
    latest: tuple[str, frozenset[str]] | None = None
    if not (readings := _readings(scored)):
        return
    best = max(readings, key=lambda own: own.score)
    for reading in readings:
        score, excerpts, day = reading.score, reading.excerpts, reading.day
        if latest and not (score > best.score - _RIVALS_WITHIN and day < latest[0]):
            return
        # What a later meeting has dwelt on more may have changed, even if the model cannot say how.
        if not latest and day and day < best.day:
            continue
        if not (said := _read(model, topic, excerpts, is_sure=score > _SURE)):
            continue
        passages = {part.hit.id: part.hit for excerpt in excerpts for part in excerpt.parts}
        claim = check_answer(NumberedSources(searcher.vault, [*passages.values()]), topic, said)
        if claim and not claim.doubts:
            if latest and terms(said) <= latest[1]:
                return
            claim.is_earlier = bool(latest)
            if is_foreign:
                claim.text, claim.translated = _translated(model, said, not is_in_chinese), True
                claim.doubts = translation_doubts(claim.text, said)
            latest = latest if claim.doubts else (day, terms(f"{topic} {said}"))
        yield claim
        if claim and claim.is_earlier:
            return


def _scored(searcher: Searcher, question: str, hits: list[Hit]) -> list[tuple[float, Excerpt]]:
    asked = searcher.understand(question)
    excerpts = excerpts_of(searcher, hits, asked.terms)
    texts = [f"{excerpt.hit.follows} {excerpt.text}".strip() for excerpt in excerpts]
    odds = searcher.relevance(asked.topic, texts) or [0] * len(excerpts)
    scores = (own - _COST_OF_A_RANK * rank for rank, own in enumerate(odds))
    return sorted(zip(scores, excerpts, strict=True), key=lambda pair: -pair[0])


def _readings(scored: list[tuple[float, Excerpt]]) -> list[_Reading]:
    """Group the best excerpts by meeting. The best one's rivals come first, the latest leading."""
    best: dict[int, tuple[float, Excerpt]] = {}
    for score, excerpt in sorted(scored, key=lambda pair: -pair[0]):
        if score > _HOPELESS:
            best.setdefault(excerpt.hit.id, (score, excerpt))
    by_source: dict[str, _Reading] = {}
    for score, excerpt in [*best.values()][:_BEST]:
        own = by_source.setdefault(excerpt.hit.transcript or excerpt.hit.path, _Reading(score, []))
        if len(own.excerpts) < _A_READING:
            own.excerpts.append(excerpt)
    found = [*by_source.values()][:_MOST_READINGS]
    rivals = [own for own in found if own.score > found[0].score - _RIVALS_WITHIN]
    return sorted(rivals, key=lambda own: own.day, reverse=True) + found[len(rivals) :]


def _read(
    model: "ChatModel", question: str, excerpts: Sequence[Excerpt], is_sure: bool
) -> str | None:
    text, words = as_material(excerpts), _words(is_chinese(question))
    model.protect(text)
    with model.interview(words["instructions"], words["material"].format(text=text)) as interview:
        has_answer, answer = (
            words[key].format(question=question) for key in ("has_answer", "answer")
        )
        if not (is_sure or with_retries(lambda: interview.is_yes(has_answer))):
            return None
        said = with_retries(lambda: interview.sentence(answer))
    return None if re.search(words["no_answer"], said) else said


def _translated(model: "ChatModel", text: str, to_chinese: bool) -> str:
    words = _words(to_chinese)
    with model.interview(words["translator"], "") as interview:
        asked, label = words["translate"].format(text=text), words["translation_label"]
        found = with_retries(lambda: interview.sentence(asked, label))
    return found if found and is_chinese(found) == to_chinese else text


def _words(in_chinese: bool) -> dict[str, Any]:
    prompts = packaged_toml(__package__, "prompts/short_answer.toml")
    return dict(prompts["zh" if in_chinese else "en"])

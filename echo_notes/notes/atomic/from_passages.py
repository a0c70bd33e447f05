"""Notes without a model: passages that can be understood alone, word for word. No I/O."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from echo_notes.core.lines import Kind, Line
from echo_notes.core.resources import packaged_toml
from echo_notes.core.strings import first_bytes, sentence_spans
from echo_notes.core.transcript import Transcript
from echo_notes.core.wording import wording
from echo_notes.minutes.builtin import select_lines
from echo_notes.notes.atomic.draft import NoteDraft, NoteType, spread
from echo_notes.notes.atomic.sources.prose import ENDS_SENTENCE
from echo_notes.notes.atomic.sources.source import Paragraph, SourceDocument, language_of
from echo_notes.text.disfluencies import without_opener
from echo_notes.text.lexicon import fold
from echo_notes.text.sentences import line_of, read_sentences
from echo_notes.text.speech_acts import is_report
from echo_notes.text.terms import find_terms, terms, word_count

WORDS_A_NOTE, FEWEST_WANTED = 150, 12
_FEWEST_WORDS, _FULL_WORDS, _MOST_WORDS = 8, 30, 110
_FEWEST_TERMS, _KEYWORDS = 4, 5
_TITLE_BYTES = 100
_MOST_QUOTES = 12
_PROSE_LETTERS = 0.8
"""A text with a smaller share of letters is mostly figures, paths or a program's output."""
_CLAUSE_END = re.compile(r"[,;:] |[，；：]| [—(]")
_NO_END = re.compile(r"(?:(?<![A-Za-z'’/])[A-Z]|^[\d.]+)\.$")
_SECTION_NUMBER = re.compile(r"\d+(?:\.\d+)+\.\s")
_LEADER = re.compile(r"(?:\. ?){8}")
"""The row of dots in a table of contents."""
_BRACKETS = ("(", ")"), ("（", "）"), ("“", "”"), ("「", "」")
_SPOKEN_TYPES: dict[Kind, NoteType] = {"decisions": "decision", "actions": "task", "risks": "quote"}


def select_notes(source: SourceDocument, unread: Collection[int], most: int) -> list[NoteDraft]:
    """Choose up to `most` passages from the paragraphs with the `unread` numbers."""
    own = [(number, source.paragraphs[number]) for number in sorted(unread)]
    words = sum(word_count(paragraph.text) for _, paragraph in own)
    if source.transcript:
        found = [draft for draft in _spoken(source, source.transcript) if draft.position in unread]
    else:
        found = [
            draft._replace(worth=draft.worth * _position_weight(source.paragraphs, pair[0]))
            for pair in own
            for draft in _passages(*pair)
        ]
        if not found and len(own) == len(source.paragraphs) == 1 and words <= _MOST_WORDS:
            found = [_passage(*own[0], own[0][1].text, 1)]  # the user has chosen it already
    rarity = _rarities(source)
    weighed = [draft._replace(worth=draft.worth * _density(draft, rarity)) for draft in found]
    chosen = spread(weighed, min(most, max(FEWEST_WANTED, words // WORDS_A_NOTE)))
    return [_described(draft, source, rarity) for draft in chosen]


def leans_back(sentence: str) -> bool:
    """Whether it opens with a word such as "however" or "they", and needs the one before it."""
    return _has_cue("continues", sentence)


def _position_weight(paragraphs: Sequence[Paragraph], number: int) -> float:
    """Weigh a paragraph by its place: high at a section's start, low after a listing."""
    own, before = paragraphs[number], paragraphs[max(0, number - 2) : number]
    if not before or before[-1].kind == "heading" or before[-1].heading != own.heading:
        return 2
    if before[-1].kind == "code" or before[-1].text.endswith((":", "：")):
        return 0.25
    return 0.6 if before[0].kind == "code" or not ENDS_SENTENCE.search(before[-1].text) else 1


def _passages(number: int, paragraph: Paragraph) -> Iterator[NoteDraft]:
    text = paragraph.text
    if paragraph.kind == "row":
        values = [line.partition(": ")[2] or line for line in text.split("\n")]
        if len(terms(" ".join(values))) >= _FEWEST_TERMS - 1:
            name = next((value for value in values if any(map(str.isalpha, value))), values[0])
            yield NoteDraft(_title(name), text, max(values, key=len), paragraph, number, 1, "fact")
    elif "\n" in text:
        lead = text.partition("\n")[0]
        if len(terms(lead)) > 1 and _opens(lead) and not _has_cue("points", text):
            yield _passage(number, paragraph, text, 1)._replace(note_type="procedure")
    elif paragraph.kind == "prose" and not _LEADER.search(text):
        for start, end in _runs(text):
            yield _passage(number, paragraph, text[start:end], 0.5 if start else 1)


def _runs(text: str) -> Iterator[tuple[int, int]]:
    """Find runs of sentences whose first needs nothing before it."""
    spans, first = _sentences(text), 0
    while first < len(spans):
        start, words, after = spans[first][0], 0, first
        for span in spans[first:] if _opens(text[slice(*spans[first])]) else ():
            sentence = text[slice(*span)]
            words += word_count(sentence)
            if (
                words > _MOST_WORDS
                or _has_cue("points", sentence)
                or _has_cue("announces", sentence)
            ):
                break
            after += 1
        while after > first and not _closes(text[start : spans[after - 1][1]], len(spans) == 1):
            after -= 1
        passage = text[start : spans[after - 1][1]] if after > first else ""
        # A lone sentence from within a paragraph mostly leans on the rest of it.
        fewest = _FULL_WORDS if first else _FEWEST_WORDS
        if word_count(passage) >= fewest and len(terms(passage)) >= _FEWEST_TERMS:
            yield start, start + len(passage)
        first = max(after, first + 1)


def _sentences(text: str) -> list[tuple[int, int]]:
    """Split into sentences, but not at the full stop of an initial or a line's number."""
    spans: list[tuple[int, int]] = []
    for start, end in sentence_spans(text):
        is_open = spans and _NO_END.search(text[slice(*spans[-1])][-12:])
        spans.append((spans.pop()[0] if is_open else start, end))
    return spans


def _opens(sentence: str) -> bool:
    word = sentence.lstrip("\"'“‘「《¿¡")[:12].partition(" ")[0]
    is_mid_sentence = word.islower() and language_of(sentence) == "en"
    is_astray = is_mid_sentence or _SECTION_NUMBER.match(sentence)
    return word[:1].isalnum() and not is_astray and not _has_cue("continues", sentence)


def _closes(passage: str, is_whole: bool) -> bool:
    """Whether a passage is complete. A whole paragraph, such as a list item, needs no full stop."""
    is_ended = ENDS_SENTENCE.search(passage) or (is_whole and passage[-1].isalnum())
    is_balanced = all(passage.count(left) == passage.count(right) for left, right in _BRACKETS)
    return bool(is_ended) and is_balanced and passage[-1] not in "?？"


def _passage(number: int, paragraph: Paragraph, text: str, worth: float) -> NoteDraft:
    opening = text[slice(*_sentences(text)[0])].partition("\n")[0]
    is_definition = _has_cue("defines", opening)
    factors = (
        (1.3, is_definition),
        (0.7, _has_cue("personal", text)),
        (0.5, _has_cue("assumes", opening)),
        (0.4, _has_cue("steps", opening)),
        (0.6, "://" in text),
        (1.4, bool(terms(opening) & terms(paragraph.heading))),
        (0.3, sum(map(str.isalpha, text)) < _PROSE_LETTERS * len("".join(text.split()))),
        (0.4, not ENDS_SENTENCE.search(text)),
    )
    worth *= math.prod(factor for factor, applies in factors if applies)
    note_type: NoteType = "concept" if is_definition else "quote"
    return NoteDraft(_title(opening), text, text, paragraph, number, worth, note_type)


def _spoken(source: SourceDocument, transcript: Transcript) -> Iterator[NoteDraft]:
    numbers = {paragraph.place: number for number, paragraph in enumerate(source.paragraphs)}
    for note_type, line in _statements(transcript):
        if len(terms(line.text)) < _FEWEST_TERMS - 1 or _has_cue("continues", line.text):
            continue
        evidence = max(line.evidence, key=lambda one: len(one.quote))
        paragraph = source.paragraphs[number := numbers[evidence.utterance_id]]
        speakers, text = {one.speaker_id for one in line.evidence}, line.text
        said = wording("atomic", language_of(text))["said"].format(
            speaker=paragraph.speaker, text=text
        )
        content = said if paragraph.speaker and len(speakers) == 1 else text
        worth = 1 if note_type == "quote" else 2
        yield NoteDraft(_title(text), content, evidence.quote, paragraph, number, worth, note_type)


def _statements(transcript: Transcript) -> Iterator[tuple[NoteType, Line]]:
    """Select sentences as for minutes, since speech seldom comes in whole paragraphs."""
    lines = select_lines(transcript)
    for kind, note_type in _SPOKEN_TYPES.items():
        yield from ((note_type, line) for line in lines[kind])
    reports = [own for own in read_sentences(transcript) if is_report(without_opener(own.text))]
    for sentence in sorted(reports, key=lambda own: -len(own.terms))[:_MOST_QUOTES]:
        yield "quote", line_of(transcript, sentence)


def _title(sentence: str) -> str:
    text = sentence.rstrip(".。:： ") or sentence
    if len(text.encode()) <= _TITLE_BYTES:
        return text
    start = first_bytes(text, _TITLE_BYTES)
    cuts = [cut.start() for cut in _CLAUSE_END.finditer(start) if cut.start() > len(start) * 0.4]
    ends = [term.end for term in find_terms(text) if term.end <= len(start)]
    return start[: (cuts or ends or [len(start)])[-1]] + "…"


def _rarities(source: SourceDocument) -> dict[str, float]:
    """Weigh each term: highest if it comes back, but not in every paragraph."""
    counts = Counter(term for paragraph in source.paragraphs for term in terms(paragraph.text))
    total = len(source.paragraphs)
    return {term: math.log(1 + total / n) * min(n, 3) ** 0.5 for term, n in counts.items()}


def _density(draft: NoteDraft, rarity: dict[str, float]) -> float:
    words = word_count(draft.content)
    return sum(rarity.get(term, 0) for term in terms(draft.content)) / (words + _FULL_WORDS)


def _described(draft: NoteDraft, source: SourceDocument, rarity: dict[str, float]) -> NoteDraft:
    weights, spelled = dict[str, float](), dict[str, str]()
    for term in find_terms(draft.content):
        word = draft.content[term.start : term.end]
        if not word.isdigit() and word not in draft.paragraph.speaker:
            spelled.setdefault(term.stem, word)
            weight = rarity.get(term.stem, 0) * (1 if term.noun else 0.4)
            weights[term.stem] = weights.get(term.stem, 0) + weight
    best = sorted(weights, key=lambda stem: -weights[stem])[:_KEYWORDS]
    words, heading = wording("atomic", language_of(draft.content)), draft.paragraph.heading
    title = source.title or heading
    form = "from_section" if heading not in ("", title) else "from_source" if title else "from_text"
    return draft._replace(
        category=title or words["general"],
        context=words[form].format(title=title, heading=heading),
        keywords=[spelled[stem] for stem in best],
    )


def _has_cue(cue: str, text: str) -> bool:
    cues = packaged_toml(__package__, "cues.toml")[language_of(text)]
    return bool(re.search(cues[cue], fold(text)))

"""A meeting's title where no model has written one."""

import re

from echo_notes.core.transcript import Transcript
from echo_notes.core.wording import LANGUAGES, wording
from echo_notes.text.key_phrases import main_phrases
from echo_notes.text.lexicon import find, fold, has, is_chinese
from echo_notes.text.sentences import Sentence, read_sentences
from echo_notes.text.terms import find_terms, word_count

_WORDS = {language: wording("meeting", language) for language in LANGUAGES}
_OPENING_SENTENCES, _MOST_WORDS = 30, 12
_LEADS = re.compile("|".join(own["subject_lead"] for own in _WORDS.values()))
_ENDS = re.compile("|".join(own["subject_end"] for own in _WORDS.values()))


def plain_title(transcript: Transcript) -> str:
    """The announced subject, or else the main phrases."""
    sentences = read_sentences(transcript)
    announced = filter(None, map(_announced, sentences[:_OPENING_SENTENCES]))
    title = next(announced, "") or _main_phrases(sentences)
    return title[:1].upper() + title[1:] if title.split(" ")[0].islower() else title


def _announced(sentence: Sentence) -> str:
    """As in "Today we need to settle the launch date"."""
    if not (found := next(iter(find("agenda", sentence.text)), None)):
        return ""
    rest = sentence.text[found.end() :]
    subject = rest[lead.end() :] if (lead := _LEADS.match(fold(rest))) else rest
    subject = subject[: end.start()] if (end := _ENDS.search(fold(subject))) else subject
    subject = subject.strip()
    is_phrase = next(find_terms(subject), None) and not has("unfit_heading", subject)
    return subject if is_phrase and word_count(subject) <= _MOST_WORDS else ""


def _main_phrases(sentences: list[Sentence]) -> str:
    phrases = main_phrases((own for own in sentences if not has("small_talk", own.text)), 2)
    return str(_WORDS["zh" if any(map(is_chinese, phrases)) else "en"]["and"]).join(phrases)

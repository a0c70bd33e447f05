"""The subjects that speakers announce, as in "Now, the budget."."""

from collections.abc import Sequence

from echo_notes.analysis.builtin.lexicon import find, has
from echo_notes.analysis.builtin.sentences import Sentence
from echo_notes.analysis.builtin.terms import find_terms, terms, word_count

_LONGEST_WORDS = 6
# Talk drifts, so a heading says little about what comes long after it.
_REACH_SENTENCES = 8


def heading(sentence: Sentence) -> str | None:
    """The subject, if the sentence does nothing but announce one."""
    start = max((match.end() for match in find("heading", sentence.text)), default=None)
    subject = sentence.text[start:].strip(" ,，.。!！?？") if start else ""
    first = next(find_terms(subject), None)
    if not first or word_count(subject) > _LONGEST_WORDS or has("unfit_heading", subject):
        return None
    return subject[first.start :] if has("dangling", subject[: first.start]) else subject


def changes_subject(sentence: Sentence) -> bool:
    return has("transition", sentence.text) or heading(sentence) is not None


def missing_subject(sentences: Sequence[Sentence], sentence: Sentence) -> str | None:
    """The heading that a sentence was said under, unless the sentence names it itself."""
    start = max(0, sentence.position - _REACH_SENTENCES)
    for earlier in reversed(sentences[start : sentence.position + 1]):
        if changes_subject(earlier):
            subject = heading(earlier)
            return subject if subject and not terms(subject) & sentence.terms else None
    return None

"""Holds back the sentences of the embedded model that go beyond what it was given."""

from collections.abc import Sequence

from echo_notes.chat.attribution import declines
from echo_notes.core.strings import sentence_spans
from echo_notes.text.figures import figures
from echo_notes.text.grounding import ground_in_passages
from echo_notes.text.lexicon import is_chinese
from echo_notes.text.speech_acts import is_question
from echo_notes.text.support import names_in
from echo_notes.text.terms import terms


class ReplyCheck:
    """`shown` is the whole prompt, and `passages` are what an answer may rest on, best first."""

    def __init__(self, shown: str, passages: Sequence[str]) -> None:
        self._figures, self._terms = figures(shown, generous=True), terms(shown)
        # "Do we support single sign-on?" does not bear out that we do.
        self._passages = list(filter(None, map(_without_questions, passages)))

    def invents_nothing(self, sentence: str) -> bool:
        """Whether each figure and name was shown. A suggestion may say anything else."""
        names = terms(" ".join(names_in(sentence)))
        return figures(sentence) <= self._figures and names <= self._terms

    def is_borne_out(self, sentence: str) -> bool:
        """Whether one passage says it too. Across languages, words cannot be compared."""
        if not self.invents_nothing(sentence):
            return False
        is_translated = self._passages and is_chinese(sentence) != is_chinese(self._passages[0])
        if is_translated or declines(sentence) or is_question(sentence):
            return True
        grounding = ground_in_passages(sentence, self._passages)
        return bool(grounding and not grounding.doubts)


def _without_questions(text: str) -> str:
    sentences = (text[slice(*span)] for span in sentence_spans(text))
    return " ".join(own for own in sentences if not is_question(own))

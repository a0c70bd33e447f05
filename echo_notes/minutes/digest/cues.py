"""Which sentences could bear out a line of each kind. The cues are in `checks.toml`."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import takewhile

from echo_notes.minutes.digest.owners import People
from echo_notes.minutes.digest.queries import NoteKind
from echo_notes.text import speech_acts
from echo_notes.text.figures import figures
from echo_notes.text.lexicon import find, has
from echo_notes.text.sentences import Sentence, replies

_PERSON = re.compile(
    r"(?:\b(?!(?:It|That|This|There|Which|What)\b)[A-Z][a-z]+|designer|manager|expert|team) $"
)
_LIST_REACH, _FEWEST_WORDS = 4, 4
# The wrap-up is in a meeting's last part, so many sentences around its end or a sign of it.
_LAST_PART, _BEFORE_SIGN, _AFTER_SIGN = 0.25, 15, 30


class SentenceCues:
    """Finds the cues in a meeting. Outside English and Chinese, any sentence counts as one."""

    def __init__(self, sentences: Sequence[Sentence], people: People) -> None:
        self._sentences, self._people = sentences, people
        self.has = cache(self._has)
        first = int(len(sentences) * (1 - _LAST_PART))
        signs = [said.position for said in sentences[first:] if has("wraps_up", said.text)]
        self._wrap_up = {
            position
            for sign in [*signs, len(sentences)]
            for position in range(max(first, sign - _BEFORE_SIGN), sign + _AFTER_SIGN)
        }

    def is_in_wrap_up(self, said: Sentence) -> bool:
        return said.position in self._wrap_up

    def answers(self, said: Sentence) -> list[Sentence]:
        following = replies(self._sentences, said)
        return [own for own in following if own.speaker_id != said.speaker_id or not own.speaker_id]

    def settling(self, said: Sentence) -> list[Sentence]:
        """The sentences in which this one was settled or agreed to, if there are any."""
        if not said.english or _decides(said) or self._concludes(said):
            return [said]
        if not said.terms or has("chatter", said.text):
            return []
        answers = list(takewhile(lambda own: not has("qualifies", own.text), self.answers(said)))
        # A listener's "right" may come before the answer that counts.
        is_heard = answers and not answers[0].terms and not has("rejection", answers[0].text)
        first = answers[: 2 if is_heard else 1]
        is_firm = has("intends", said.text) and not has("wavers", said.text)
        is_put_forward = (
            is_firm or speech_acts.is_proposal(said.text) or speech_acts.is_question(said.text)
        )
        agreed = [
            answer
            for answer in first
            if (is_firm and speech_acts.is_assent(answer.text))
            or (is_put_forward and (speech_acts.is_agreement(answer.text) or _decides(answer)))
            or (speech_acts.is_proposal(said.text) and has("endorses", answer.text))
        ]
        # As in "We have decided on three things. The case will be red."
        before = self._sentences[max(0, said.position - _LIST_REACH) : said.position]
        agreed += (
            own
            for own in (before if is_firm else ())
            if own.speaker_id == said.speaker_id and (_decides(own) or has("announces", own.text))
        )
        return [said, agreed[0]] if agreed else []

    def is_only_decision(self, said: Sentence) -> bool:
        """Whether it settles what "we" will do, and gives no work to a person or for a day."""
        text = said.text
        if not has("we_will", text) or not (speech_acts.is_decision(text) or self._concludes(said)):
            return False
        is_work = any(has(cue, text) for cue in ("takes_on", "asks_for", "later"))
        return not (is_work or self._people.named_by(said))

    def _concludes(self, said: Sentence) -> bool:
        """As in "Agreed. We're dropping Jira." Without the agreement, it may be a status report."""
        before = self._sentences[max(0, said.position - 1) : said.position]
        return (
            any(speech_acts.find_affirmed("changes_course", said.text, unless="wavers"))
            and not speech_acts.is_question(said.text)
            and any(
                speech_acts.is_agreement(own.text) or has("won_over", own.text) for own in before
            )
        )

    def _has(self, kind: NoteKind, said: Sentence) -> bool:
        text = said.text
        if kind in ("topics", "own", "point") or not said.english:
            return True
        if kind == "decisions":
            return bool(self.settling(said))
        if kind == "actions":
            is_work = work_start(text) is not None or self._hands_out(said)
            return is_work and (has("later", text) or not has("chatter", text))
        if kind == "risks":
            return has("warns", text) and not has("no_worry", text)
        if kind == "facts":
            return has("amount", text) and bool(figures(text)) and not has("wavers", text)
        return has("leaves_open", text)

    def _hands_out(self, said: Sentence) -> bool:
        """Whether it assigns work in the wrap-up, where "For Ana, the price list" is enough."""
        if not self.is_in_wrap_up(said) or speech_acts.is_question(said.text):
            return False
        if any(speech_acts.find_affirmed("plans_work", said.text)):
            return True
        is_bare = said.words > _FEWEST_WORDS and not has("clause", said.text)
        return is_bare and bool(self._people.named_by(said))


def _decides(said: Sentence) -> bool:
    """Whether it settles something by its own words, with no answer needed."""
    text = said.text
    is_meant = any(speech_acts.find_affirmed("settles", text, unless="wavers"))
    return speech_acts.is_decision(text) or (is_meant and not speech_acts.is_question(text))


def work_start(text: str) -> int | None:
    """Where a sentence begins to take on, ask for or hand out work."""
    own = speech_acts.find_affirmed("assigns", text)
    others = (cue for cue in find("given_work", text) if _PERSON.search(text[: cue.start()]))
    return min((cue.start() for cue in [*own, *others]), default=None)

"""Whose task it is: a participant who took it on or was given it, or a person who was named."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from echo_notes.minutes.digest.stored import DraftLine
from echo_notes.text import speech_acts
from echo_notes.text.lexicon import fold, has, is_chinese, opening, word_list
from echo_notes.text.sentences import Sentence
from echo_notes.text.words import split_words

_TASK = re.compile(
    r"(.{1,70}?)"
    r"(?:(?: will|:(?: will| to)?) (?:also )?(?!be [a-z]+(?<!ing)\b|not\b)|：|将|负责)(.+)"
)
_REQUEST = re.compile(r"(?<!will) (?:asks|asked|wants) (.{1,50}?) to (.+)")
_QUOTED_SPEAKER = re.compile(r"^[^:]{1,70}: (?=(?:[A-Z]\w+ ){1,3}will )")
_ROUNDABOUT = re.compile(
    r"will be (?:(?:asked|expected|tasked) to|(?:tasked with |responsible for )?(\w+)ing( \w+)?)"
)
_JOINED = re.compile(r"\s*(?:[,，、/&和与]\s*|\band\b\s*)+")
_ARTICLE = re.compile(r"(?i)^the ")
# Initials and codes, such as PBS and EIP-1559, name products.
_PRODUCT = re.compile(r"\d|\b[A-Z]{3,}s?\b")


class Owner(NamedTuple):
    name: str | None = None
    speaker_id: str | None = None
    shown_by: tuple[Sentence, ...] = ()
    is_doubtful: bool = False


class People:
    """Matches names to participants. A `label` is the owner or owners that a model wrote."""

    def __init__(self, speakers: Mapping[str, str]) -> None:
        self._speakers = speakers
        self._words = {key: set(split_words(fold(name))) for key, name in speakers.items()}

    def speaker_id(self, name: str) -> str | None:
        """The participant with this whole name, or the only one with this part of a name."""
        said = set(split_words(fold(name)))
        whole = [key for key, own in self._words.items() if said == own]
        alike = whole[:1] or [key for key, own in self._words.items() if said <= own or own <= said]
        return alike[0] if said and len(alike) == 1 else None

    def name_of(self, name: str) -> str:
        return self._speakers.get(self.speaker_id(name) or "", name)

    def is_nobody(self, label: str) -> bool:
        return not _names(label)

    def took_part(self, label: str) -> bool:
        return bool(names := _names(label)) and all(map(self.speaker_id, names))

    def are_strangers(self, label: str) -> bool:
        """Whether the label names someone who did not speak, and not plainly a product."""
        return not (self.is_nobody(label) or self.took_part(label) or _PRODUCT.search(label))

    def is_subject_of(self, text: str) -> bool:
        """Whether it begins with a participant: "Ana chose the cat" is no decision of the group."""
        folded = fold(_ARTICLE.sub("", text))
        return any(folded.startswith(f"{fold(name)} ") for name in self._speakers.values())

    def named_by(self, said: Sentence) -> list[str]:
        """The ids of the other participants whom a sentence names, by a capital if there is one."""
        others = {key: name for key, name in self._speakers.items() if key != said.speaker_id}
        capitals = " ".join(word for word in split_words(said.text) if not word.islower())
        found = (
            [key for key in others if self.is_named(others[key], text)]
            for text in (capitals, said.text)
        )
        return next(filter(None, found), [])

    def evident_owner(self, said: Sentence) -> str | None:
        """The id of whoever says "I will" in it, or else of the one participant whom it names."""
        if _is_offer(said):
            return said.speaker_id
        return named[0] if len(named := self.named_by(said)) == 1 else None

    def is_named(self, name: str, text: str) -> bool:
        """Whether the text has a word that tells this name from the others. Numbers do not."""
        if is_chinese(name):
            return fold(name) in fold(text)
        initials = "".join(word[0] for word in self.name_of(name).split() if word[0].isupper())
        if len(initials) > 1 and initials in split_words(text):
            return True
        others = [own for key, own in self._words.items() if key != self.speaker_id(name)]
        telling = set(split_words(fold(name))).difference(*others, word_list("nobody"))
        said = set(split_words(fold(text)))
        return any(len(word) > 1 and not word.isdigit() for word in telling & said)


def split_task(text: str) -> DraftLine | None:
    """The owner and the task in "Ana will send the plan" or "Ben asks Ana to send it"."""
    text = _ROUNDABOUT.sub(_plain_will, _QUOTED_SPEAKER.sub("", text.lstrip('"')))
    parts = _REQUEST.search(text) or _TASK.match(text)
    return parts and DraftLine(label=parts[1].strip(), text=parts[2].strip())


def find_owner(
    draft: DraftLine, given: Sentence, near: Sequence[Sentence], people: People
) -> Owner:
    """The owner of a task that was taken on or handed out in `given`, which `near` surround."""
    names, took_part = _names(draft.label), people.took_part(draft.label)
    shown = [_evidence(name, given, near, people) for name in names]
    is_offer = _is_offer(given)
    # A model often gives a task to whoever spoke most. "I will" settles it.
    if is_offer and given.speaker_id and not any(given in own for own in shown):
        return Owner(None, given.speaker_id)
    if names and all(shown) and (took_part or draft.is_person):
        speaker_id = people.speaker_id(names[0]) if len(names) == 1 else None
        return Owner(", ".join(map(people.name_of, names)), speaker_id, sum(shown, ()))
    if set(fold(draft.label).split()) & word_list("everyone"):
        return Owner(draft.label)
    return Owner(is_doubtful=bool(names) and not is_offer)


def _is_offer(said: Sentence) -> bool:
    return has("takes_on", said.text) and not has("asks_for", said.text)


def _plain_will(found: re.Match[str]) -> str:
    """Shorten "will be tasked with working on" to "will work on", if that verb is known."""
    if not (base := found[1]):
        return "will"
    phrases = (verb + (found[2] or "") for verb in (base, f"{base}e", base[:-1]))
    known = (own for own in phrases if opening("task_verb", own))
    return next((f"will {own}" for own in known), found[0])


def _names(label: str) -> list[str]:
    names = (_ARTICLE.sub("", name) for name in _JOINED.split(label.strip()))
    return [name for name in names if name and fold(name) not in word_list("nobody")]


def _evidence(
    name: str, given: Sentence, near: Sequence[Sentence], people: People
) -> tuple[Sentence, ...]:
    speaker_id = people.speaker_id(name)
    is_request = has("asks_for", given.text)
    if speaker_id and given.speaker_id == speaker_id:
        return (given,) if has("takes_on", given.text) or not is_request else ()
    # A name may stand just before the task, as in "Ana, one more thing. Could you send it?"
    before = [own for own in near if own.speaker_id == given.speaker_id]
    before = [own for own in before if own.position <= given.position]
    named = [own for own in reversed(before) if people.is_named(name, own.text)][:1]
    later = (own for own in near if own.position > given.position)
    reply = next((own for own in later if own.speaker_id != given.speaker_id), None)
    if reply and speaker_id and reply.speaker_id == speaker_id and (named or is_request):
        accepts = speech_acts.is_assent(reply.text) or has("takes_on", reply.text)
        return (*named, reply) if accepts else tuple(named)
    return tuple(named)

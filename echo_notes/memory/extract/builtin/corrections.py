"""Which approved memories a correction means, from its cue words and the words that they share."""

from collections.abc import Sequence
from typing import NamedTuple

from echo_notes.core.strings import split_sentences
from echo_notes.memory.extract.builtin.rules import find, has
from echo_notes.memory.extract.corrections import MOST_CHANGES, Action
from echo_notes.memory.store.entry import Entry
from echo_notes.memory.store.subjects import is_unnamed, mentions
from echo_notes.text.terms import terms

# The first cue that is found decides.
_CUES: dict[str, Action] = {
    "forgetting": "forget",
    "replacing": "supersede",
    "ending": "close",
    "amending": "supersede",
}


class CorrectionMatch(NamedTuple):
    action: Action
    entries: list[Entry]
    is_unclear: bool = False
    """The words fit each of the entries, and cannot mean them all."""


def action_of(text: str) -> Action | None:
    """What a message would do to a memory. None unless a sentence that asks nothing has a cue."""
    said = [
        own for own in split_sentences(text) if has("forgetting", own) or not has("request", own)
    ]
    return next((act for cue, act in _CUES.items() if any(has(cue, own) for own in said)), None)


def match_correction(
    text: str, earlier: str, entries: Sequence[Entry], user: str, is_asked: bool = False
) -> CorrectionMatch:
    """The entries that a correction means. "That project" may point at the `earlier` exchange."""
    action = action_of(text) or "supersede"
    people = _people(text, entries, user)
    about = _about(entries, people) if people else list(entries)
    wanted = _content_terms(text) - terms(" ".join(people))
    points_back = has("pointing_back", text)
    projects = {entry.subject for entry in entries if entry.subject_type == "project"}
    named = [name for name in projects if mentions(text, name)]
    if not named and points_back:
        named = [name for name in projects if mentions(earlier, name)]
        if not named and has("some_project", text):
            named = [name for name in projects if _about(about, [name])]
        if len(named) > 1:
            return CorrectionMatch(action, _about(about, named), is_unclear=True)
    if named:
        about = _about(about, named)
        wanted -= terms(" ".join(named))
    has_subject = bool(named or set(people) - {user})
    fitting = _best(about, wanted, 1 if has_subject or people or is_asked else 2)
    if not fitting and points_back and not named:
        fitting = _best(about, terms(earlier), 2)
    # "I left Atlas" ends all that ties the two, whatever other word it shares with one of them.
    # "I finished the Atlas report" ends nothing, unless the report is in memory.
    is_leaving = action == "close" and people and has("leaving", text)
    means_subject = is_leaving or is_asked or not wanted or action == "supersede"
    if has_subject and ((is_leaving and named) or (means_subject and not fitting)):
        fitting = about
    return CorrectionMatch(
        action, fitting, len(fitting) > (1 if action == "supersede" else MOST_CHANGES)
    )


def nearest(text: str, earlier: str, entries: Sequence[Entry]) -> list[Entry]:
    """The entries that a correction may bear on, best first, for a model to choose from."""
    own, before, is_own = _content_terms(text), terms(earlier), has("oneself", text)

    def score(entry: Entry) -> int:
        words, bonus = _words(entry), 2 if is_own and entry.subject_type == "user" else 0
        return 3 * len(own & words) + len(before & words) + bonus

    return sorted(filter(score, entries), key=score, reverse=True)


def _people(text: str, entries: Sequence[Entry], user: str) -> list[str]:
    names = {entry.subject for entry in entries if entry.subject_type in ("person", "user")}
    named = [name for name in sorted(names) if _names(text, name)]
    return [user] if not named and has("oneself", text) else named


def _names(text: str, name: str) -> bool:
    first = name.partition(" ")[0]
    return bool(mentions(text, name) or (not is_unnamed(first) and mentions(text, first)))


def _about(entries: Sequence[Entry], names: Sequence[str]) -> list[Entry]:
    return [entry for entry in entries if any(_concerns(entry, name) for name in names)]


def _concerns(entry: Entry, name: str) -> bool:
    return entry.subject == name or bool(mentions(f"{entry.predicate} {entry.value}", name))


def _content_terms(text: str) -> frozenset[str]:
    cues = (*_CUES, "some_project", "since_when")
    return terms(text) - terms(" ".join(match[0] for cue in cues for match in find(cue, text)))


def _best(entries: Sequence[Entry], wanted: frozenset[str], least: int) -> list[Entry]:
    shared = [len(wanted & _words(entry)) for entry in entries]
    most = max([least, *shared])
    return [entry for entry, count in zip(entries, shared, strict=True) if count == most]


def _words(entry: Entry) -> frozenset[str]:
    return terms(entry.subject) | terms(entry.predicate) | terms(entry.value)

"""Finds what the user changed in a transcript, and carries it over to a new transcript."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from itertools import groupby
from typing import NamedTuple

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.strings import separator, tokens
from echo_notes.core.transcript import (
    Change,
    Phrase,
    Transcript,
    Utterance,
    Word,
    assemble,
    is_crosstalk,
)
from echo_notes.vault.transcript_file import TranscriptFile
from echo_notes.vault.transcript_format import IMPORT_PROVIDER, RawTranscript
from echo_notes.vault.turns import is_numbered

Span = tuple[float, float]

_REACH_S = 3.0
_SAME_TIME_S = 0.5


class _SpeakerWord(NamedTuple):
    word: Word
    speaker: str | None
    language: str | None


def corrections(heard: RawTranscript, shown: Transcript) -> list[Change]:
    """List the user's changes of words: those carried over earlier, and those made since."""
    now = {utterance.id: utterance for utterance in shown.utterances}
    found = list(heard.corrections)
    for original in heard.transcript.utterances:
        edited = now.pop(original.id, None)
        found += _differences(original.words, edited.text if edited else "")
    return sorted([*found, *(Change(u.start_s, u.end_s, "", u.text) for u in now.values())])


def given_names(heard: RawTranscript | None, shown: Transcript) -> set[str]:
    """Find the speaker names that the user gave, not those that were recognised or imported."""
    own = set(heard.transcript.speakers.values()) - set(heard.given_names) if heard else set()
    return {name for name in shown.speakers.values() if not is_numbered(name)} - own


def with_users_changes(
    file: TranscriptFile, new: RawTranscript, known: Mapping[str, str], may_merge: bool = True
) -> RawTranscript:
    """Apply to `new` the words and speakers that the user has put into `file`.

    `known` has names for the voices that they left alone. Unless `may_merge`, a name goes to one
    new voice only.
    """
    with suppress(EchoNotesError):  # what cannot be read is kept as a backup by the writer
        former = file.raw()
        # An import has the same times before and after its audio has joined it.
        same = new.audio_sha256, new.text_sha256 if new.provider == IMPORT_PROVIDER else ""
        is_same = former and (former.audio_sha256 in same or file.is_cut_off(former))
        if former and is_same and file.file.exists():
            return _carry_over(former, file.read(), new, known, may_merge)
    speakers = {key: known.get(label, label) for key, label in new.transcript.speakers.items()}
    named = new.transcript.model_copy(update={"speakers": speakers})
    return new.model_copy(update={"transcript": named})


def _carry_over(
    former: RawTranscript,
    shown: Transcript,
    new: RawTranscript,
    known: Mapping[str, str],
    may_merge: bool,
) -> RawTranscript:
    changes = corrections(former, shown)
    # Crosstalk lies across other words in time, so it is set aside while those are spliced.
    aside = _crosstalk_spans(former, changes)
    edited = [entry for entry in _speaker_words(shown) if entry.word[1:] not in aside]
    entries = [e for e in _speaker_words(new.transcript) if not is_crosstalk(e.word.text)]
    for span in _joined(change[:2] for change in changes if change[:2] not in aside):
        entries = _spliced(entries, edited, span)
    renamed, moved = _speaker_edits(former, shown)
    shares = _shares(
        entries, shown.model_copy(update={"utterances": tuple(_without(aside, shown.utterances))})
    )
    labels = _labels(shares, shown)
    names = {label: name for label, name in known.items() if name not in renamed}
    for name in renamed:
        voices = [label for label, own in shares.items() if own[name] > own.total() / 2]
        voices.sort(key=lambda label: -shares[label][name])
        names |= dict.fromkeys(voices if may_merge else voices[:1], labels.get(name, name))
    moved_turns = [u for u in shown.utterances if (u.start_s, u.end_s) in moved]
    turns = list(_without(aside, moved_turns))

    def speaker(entry: _SpeakerWord) -> str | None:
        label = entry.speaker
        for turn in turns:
            if turn.start_s <= entry.word.middle_s <= turn.end_s:
                name = shown.speaker_name(turn.speaker_id)
                label = labels.get(name or "", name)
        return names.get(label or "", label)

    entries = [entry._replace(speaker=speaker(entry)) for entry in entries]
    decided = {*(change[:2] for change in changes), *(w[1:] for u in moved_turns for w in u.words)}
    unmatched = renamed - {*names.values()}
    kept = [
        entry._replace(speaker=labels.get(entry.speaker or "", entry.speaker))
        for entry in _speaker_words(shown)
        if entry.word[1:] in aside and (entry.word[1:] in decided or entry.speaker in unmatched)
    ]
    replaced = (aside & decided) | {entry.word[1:] for entry in kept}
    entries = list(_with_crosstalk(entries, [*kept, *_new_crosstalk(new, names, replaced)]))
    transcript = _with_former_ids(_as_transcript(entries, new.transcript), shown)
    own = given_names(former, shown) & set(transcript.speakers.values())
    return new.model_copy(
        update={
            "transcript": transcript,
            "replacements": tuple(r for r in new.replacements if not _touches(r, changes)),
            "corrections": tuple(changes),
            "given_names": tuple(sorted(own)),
            "moved_turns": tuple(sorted(moved)),
        }
    )


def _crosstalk_spans(former: RawTranscript, changes: Iterable[Change]) -> set[Span]:
    """The times of the crosstalk marks, also of those that the user has replaced."""
    words = (word for turn in former.transcript.utterances for word in turn.words)
    return {word[1:] for word in words if is_crosstalk(word.text)} | {
        change[:2] for change in changes if is_crosstalk(change.heard)
    }


def _new_crosstalk(
    new: RawTranscript, names: Mapping[str, str], replaced: set[Span]
) -> Iterator[_SpeakerWord]:
    for entry in _speaker_words(new.transcript):
        middle_s = entry.word.middle_s
        if is_crosstalk(entry.word.text) and not any(a <= middle_s <= b for a, b in replaced):
            yield entry._replace(speaker=names.get(entry.speaker or "", entry.speaker))


def _without(spans: set[Span], turns: Iterable[Utterance]) -> Iterator[Utterance]:
    for turn in turns:
        if words := tuple(word for word in turn.words if word[1:] not in spans):
            times = {"start_s": words[0].start_s, "end_s": max(word.end_s for word in words)}
            yield turn.model_copy(update={"words": words} | times)


def _with_crosstalk(
    entries: list[_SpeakerWord], crosstalk: list[_SpeakerWord]
) -> Iterator[_SpeakerWord]:
    """Put each piece of crosstalk after the sentence or turn in which it begins."""
    waiting = sorted(crosstalk, key=lambda entry: entry.word.start_s)
    for before, entry in zip([None, *entries], entries, strict=False):
        if not before or before.speaker != entry.speaker or before.word.ends_sentence:
            while waiting and waiting[0].word.start_s <= entry.word.start_s:
                yield waiting.pop(0)
        yield entry
    yield from waiting


def _differences(heard: Sequence[Word], text: str) -> Iterator[Change]:
    before = [word._replace(text=token) for word in heard for token in tokens(word.text)]
    old, new = [word.text for word in before], tokens(text)
    if old == new:
        return
    matcher = SequenceMatcher(a=[*map(str.strip, old)], b=[*map(str.strip, new)], autojunk=False)
    for kind, start, end, new_start, new_end in matcher.get_opcodes():
        if kind != "equal":
            # Added words have the time of the word after them, as `retime` gives it.
            touched = before[start:end] or [before[min(start, len(before) - 1)]]
            yield Change(
                touched[0].start_s,
                max(word.end_s for word in touched),
                "".join(old[start:end]).strip(),
                "".join(new[new_start:new_end]).strip(),
            )


def _speaker_words(transcript: Transcript) -> list[_SpeakerWord]:
    entries: list[_SpeakerWord] = []
    for utterance in transcript.utterances:
        first, *rest = utterance.words
        space = separator(entries[-1].word.text if entries else "", first.text)
        name = transcript.speaker_name(utterance.speaker_id)
        words = first._replace(text=space + first.text), *rest
        entries += [_SpeakerWord(word, name, utterance.language) for word in words]
    return entries


def _as_transcript(entries: list[_SpeakerWord], like: Transcript) -> Transcript:
    phrases = (
        Phrase(words=tuple(entry.word for entry in run), speaker=speaker, language=language)
        for (speaker, language), run in groupby(entries, lambda entry: entry[1:])
    )
    return assemble(like.recording_id, phrases, like.duration_s, like.recorded_at)


def _joined(spans: Iterable[Span]) -> list[Span]:
    """Join spans that are so near that one could mislead the search around the other."""
    joined: list[Span] = []
    for start_s, end_s in sorted(spans):
        if joined and start_s <= joined[-1][1] + _SAME_TIME_S:
            joined[-1] = joined[-1][0], max(end_s, joined[-1][1])
        else:
            joined.append((start_s, end_s))
    return joined


def _spliced(
    entries: list[_SpeakerWord], edited: list[_SpeakerWord], span: Span
) -> list[_SpeakerWord]:
    """Put the user's words in for a span, out to the nearest word that both versions share.

    Two recognisers time a word differently, so a cut by time alone could double or lose one.
    """
    (edit_start, edit_end), (start, end) = _range(edited, *span), _range(entries, *span)
    near = range(*_range(entries, span[0] - _REACH_S, span[1] + _REACH_S))
    first, last = _range(edited, span[0] - _REACH_S, span[1] + _REACH_S)
    if left := _common_word(edited, reversed(range(first, edit_start)), entries, near):
        edit_start, start = left[0] + 1, left[1] + 1
    if right := _common_word(edited, range(edit_end, last), entries, range(start, near.stop)):
        edit_end, end = right
    around = entries[max(0, start - 1) : max(start, end) + 1]
    taken = []
    for entry in edited[edit_start:edit_end]:
        nearest = min(around, key=lambda other: _gap_s(other.word, entry.word), default=entry)
        taken.append(nearest._replace(word=entry.word))
    return entries[:start] + taken + entries[max(start, end) :]


def _range(entries: list[_SpeakerWord], start_s: float, end_s: float) -> tuple[int, int]:
    start = bisect_left(entries, start_s, key=lambda entry: entry.word.middle_s)
    return start, bisect_right(entries, end_s, start, key=lambda entry: entry.word.middle_s)


def _common_word(
    edited: list[_SpeakerWord], places: Iterable[int], entries: list[_SpeakerWord], near: range
) -> tuple[int, int] | None:
    for place in places:
        word = edited[place].word
        gaps = [
            (abs(entries[other].word.middle_s - word.middle_s), other)
            for other in near
            if entries[other].word.letters == word.letters
        ]
        if gaps and min(gaps)[0] <= _SAME_TIME_S:
            return place, min(gaps)[1]
    return None


def _gap_s(word: Word, other: Word) -> float:
    return max(word.start_s - other.middle_s, other.middle_s - word.end_s)


def _touches(change: Change, others: Iterable[Change]) -> bool:
    return any(change.start_s < other.end_s and other.start_s < change.end_s for other in others)


def _speaker_edits(former: RawTranscript, shown: Transcript) -> tuple[set[str], set[Span]]:
    """Find the names that whole voices were given, and the turns that went to another voice."""
    before = former.transcript
    originals = {u.id: before.speaker_name(u.speaker_id) for u in before.utterances}
    names = {u.id: shown.speaker_name(u.speaker_id) for u in shown.utterances}
    new_names: dict[str | None, set[str | None]] = {}
    for turn in originals.keys() & names.keys():
        new_names.setdefault(originals[turn], set()).add(names[turn])
    whole = {old: min(new, key=str) for old, new in new_names.items() if old and len(new) == 1}
    renamed = {
        new for old, new in whole.items() if new and (new != old or old in former.given_names)
    }
    moved = {
        (turn.start_s, turn.end_s)
        for turn in shown.utterances
        for old in [originals.get(turn.id)]
        if names[turn.id] != whole.get(old or "", old)
        or any(
            start_s <= (turn.start_s + turn.end_s) / 2 <= end_s
            for start_s, end_s in former.moved_turns
        )
    }
    return renamed | (set(former.given_names) & set(shown.speakers.values())), moved


def _shares(entries: list[_SpeakerWord], shown: Transcript) -> dict[str, Counter[str | None]]:
    """Count, for each new speaker, their words that fall in the turns of each former one."""
    turns = sorted(shown.utterances, key=lambda turn: turn.start_s)
    shares: dict[str, Counter[str | None]] = {}
    for word, speaker, _ in entries:
        place = bisect_right(turns, word.middle_s, key=lambda turn: turn.start_s) - 1
        if speaker and place >= 0:
            shares.setdefault(speaker, Counter())[shown.speaker_name(turns[place].speaker_id)] += 1
    return shares


def _labels(shares: dict[str, Counter[str | None]], shown: Transcript) -> dict[str, str]:
    """Map each former "Speaker N" to its new label, since the numbers may have changed."""
    return {
        name: max(shares, key=lambda label: shares[label][name])
        for name in shown.speakers.values()
        if is_numbered(name) and any(own[name] for own in shares.values())
    }


def _with_former_ids(new: Transcript, shown: Transcript) -> Transcript:
    """Give each voice its former speaker id, and no other voice, since evidence holds the ids."""
    shares = _shares(_speaker_words(new), shown)
    former = {name: speaker_id for speaker_id, name in shown.speakers.items()}
    pairs = [(n, name, old) for name, own in shares.items() for old, n in own.items() if old]
    ids: dict[str, str] = {}
    for _, name, old in sorted(pairs, reverse=True):
        if name not in ids and former[old] not in ids.values():
            ids[name] = former[old]
    used = {*shown.speakers, *shown.merged}
    free = (f"s{n}" for n in range(1, len(used) + len(new.speakers) + 1) if f"s{n}" not in used)
    changed = {own: ids.get(name) or next(free) for own, name in new.speakers.items()}
    return new.model_copy(
        update={
            "speakers": {changed[own]: name for own, name in new.speakers.items()},
            "utterances": tuple(
                u.model_copy(update={"speaker_id": changed.get(u.speaker_id or "")})
                for u in new.utterances
            ),
        }
    )

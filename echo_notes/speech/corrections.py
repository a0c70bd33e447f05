"""What the user changed in a transcript's Markdown, and the same changes in a new transcript."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from difflib import SequenceMatcher
from itertools import groupby
from typing import NamedTuple

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.strings import separator, tokens
from echo_notes.core.transcript import Change, Phrase, Transcript, Word, assemble
from echo_notes.vault.transcript_file import Heard, TranscriptFile
from echo_notes.vault.turns import is_numbered

Span = tuple[float, float]

_REACH_S = 3.0
_SAME_TIME_S = 0.5


class _Said(NamedTuple):
    word: Word
    speaker: str | None
    language: str | None


def corrections(heard: Heard, shown: Transcript) -> list[Change]:
    """Those that were carried over, and those made since."""
    now = {utterance.id: utterance for utterance in shown.utterances}
    found = list(heard.corrections)
    for original in heard.transcript.utterances:
        edited = now.pop(original.id, None)
        found += _differences(original.words, edited.text if edited else "")
    return sorted([*found, *(Change(u.start_s, u.end_s, "", u.text) for u in now.values())])


def given_names(heard: Heard | None, shown: Transcript) -> set[str]:
    """The names that the user gave, unlike those that were recognised or imported."""
    own = set(heard.transcript.speakers.values()) - set(heard.given_names) if heard else set()
    return {name for name in shown.speakers.values() if not is_numbered(name)} - own


def with_users_changes(
    file: TranscriptFile, new: Heard, known: Mapping[str, str], may_merge: bool = True
) -> Heard:
    """`new` with the words and speakers that the user has put into `file`.

    `known` has names for the voices that they left alone. Unless `may_merge`, a name goes to one
    new voice only.
    """
    with suppress(EchoNotesError):  # what cannot be read is kept as a backup by the writer
        former = file.heard()
        is_same = former and (former.audio_sha256 == new.audio_sha256 or file.is_cut_off(former))
        if former and is_same and file.file.exists():
            return _carried(former, file.read(), new, known, may_merge)
    speakers = {key: known.get(label, label) for key, label in new.transcript.speakers.items()}
    named = new.transcript.model_copy(update={"speakers": speakers})
    return new.model_copy(update={"transcript": named})


def _carried(
    former: Heard, shown: Transcript, new: Heard, known: Mapping[str, str], may_merge: bool
) -> Heard:
    changes = corrections(former, shown)
    mine, said = _flat(shown), _flat(new.transcript)
    for span in _joined((change.start_s, change.end_s) for change in changes):
        said = _spliced(said, mine, span)
    renamed, moved = _speaker_edits(former, shown)
    shares = _shares(said, shown)
    labels = _labels(shares, shown)
    names = {label: name for label, name in known.items() if name not in renamed}
    for name in renamed:
        voices = [label for label, own in shares.items() if own[name] > own.total() / 2]
        voices.sort(key=lambda label: -shares[label][name])
        names |= dict.fromkeys(voices if may_merge else voices[:1], labels.get(name, name))
    turns = [u for u in shown.utterances if (u.start_s, u.end_s) in moved]

    def speaker(entry: _Said) -> str | None:
        label = entry.speaker
        for turn in turns:
            if turn.start_s <= entry.word.middle_s <= turn.end_s:
                name = shown.speaker_name(turn.speaker_id)
                label = labels.get(name or "", name)
        return names.get(label or "", label)

    said = [entry._replace(speaker=speaker(entry)) for entry in said]
    transcript = _with_former_ids(_laid_out(said, new.transcript), shown)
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


def _flat(transcript: Transcript) -> list[_Said]:
    said: list[_Said] = []
    for utterance in transcript.utterances:
        first, *rest = utterance.words
        space = separator(said[-1].word.text if said else "", first.text)
        name = transcript.speaker_name(utterance.speaker_id)
        words = first._replace(text=space + first.text), *rest
        said += [_Said(word, name, utterance.language) for word in words]
    return said


def _laid_out(said: list[_Said], like: Transcript) -> Transcript:
    phrases = (
        Phrase(words=tuple(entry.word for entry in run), speaker=speaker, language=language)
        for (speaker, language), run in groupby(said, lambda entry: entry[1:])
    )
    return assemble(like.recording_id, phrases, like.duration_s, like.recorded_at)


def _joined(spans: Iterable[Span]) -> list[Span]:
    """Spans so near that one could mislead the search around the other become one."""
    joined: list[Span] = []
    for start_s, end_s in sorted(spans):
        if joined and start_s <= joined[-1][1] + _SAME_TIME_S:
            joined[-1] = joined[-1][0], max(end_s, joined[-1][1])
        else:
            joined.append((start_s, end_s))
    return joined


def _spliced(said: list[_Said], mine: list[_Said], span: Span) -> list[_Said]:
    """The user's words for the span, out to the nearest word on which both versions agree.

    Two recognisers time a word differently, so a cut by time alone could double or lose one.
    """
    (my_start, my_end), (start, end) = _range(mine, *span), _range(said, *span)
    near = range(*_range(said, span[0] - _REACH_S, span[1] + _REACH_S))
    first, last = _range(mine, span[0] - _REACH_S, span[1] + _REACH_S)
    if left := _agreement(mine, reversed(range(first, my_start)), said, near):
        my_start, start = left[0] + 1, left[1] + 1
    if right := _agreement(mine, range(my_end, last), said, range(start, near.stop)):
        my_end, end = right
    around = said[max(0, start - 1) : max(start, end) + 1]
    taken = []
    for entry in mine[my_start:my_end]:
        nearest = min(around, key=lambda other: _gap_s(other.word, entry.word), default=entry)
        taken.append(nearest._replace(word=entry.word))
    return said[:start] + taken + said[max(start, end) :]


def _range(said: list[_Said], start_s: float, end_s: float) -> tuple[int, int]:
    start = bisect_left(said, start_s, key=lambda entry: entry.word.middle_s)
    return start, bisect_right(said, end_s, start, key=lambda entry: entry.word.middle_s)


def _agreement(
    mine: list[_Said], places: Iterable[int], said: list[_Said], near: range
) -> tuple[int, int] | None:
    for place in places:
        word = mine[place].word
        gaps = [
            (abs(said[other].word.middle_s - word.middle_s), other)
            for other in near
            if _letters(said[other].word) == _letters(word)
        ]
        if gaps and min(gaps)[0] <= _SAME_TIME_S:
            return place, min(gaps)[1]
    return None


def _letters(word: Word) -> str:
    return "".join(filter(str.isalnum, word.text)).casefold()


def _gap_s(word: Word, other: Word) -> float:
    return max(word.start_s - other.middle_s, other.middle_s - word.end_s)


def _touches(change: Change, others: Iterable[Change]) -> bool:
    return any(change.start_s < other.end_s and other.start_s < change.end_s for other in others)


def _speaker_edits(former: Heard, shown: Transcript) -> tuple[set[str], set[Span]]:
    """The names that whole voices were given, and the turns that went to another voice."""
    before = former.transcript
    originals = {u.id: before.speaker_name(u.speaker_id) for u in before.utterances}
    names = {u.id: shown.speaker_name(u.speaker_id) for u in shown.utterances}
    fates: dict[str | None, set[str | None]] = {}
    for turn in originals.keys() & names.keys():
        fates.setdefault(originals[turn], set()).add(names[turn])
    whole = {old: min(new, key=str) for old, new in fates.items() if old and len(new) == 1}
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


def _shares(said: list[_Said], shown: Transcript) -> dict[str, Counter[str | None]]:
    """For each new speaker, how many of their words fall in the turns of each former one."""
    turns = sorted(shown.utterances, key=lambda turn: turn.start_s)
    shares: dict[str, Counter[str | None]] = {}
    for word, speaker, _ in said:
        place = bisect_right(turns, word.middle_s, key=lambda turn: turn.start_s) - 1
        if speaker and place >= 0:
            shares.setdefault(speaker, Counter())[shown.speaker_name(turns[place].speaker_id)] += 1
    return shares


def _labels(shares: dict[str, Counter[str | None]], shown: Transcript) -> dict[str, str]:
    """The new label of each former "Speaker N", since the numbers may have changed."""
    return {
        name: max(shares, key=lambda label: shares[label][name])
        for name in shown.speakers.values()
        if is_numbered(name) and any(own[name] for own in shares.values())
    }


def _with_former_ids(new: Transcript, shown: Transcript) -> Transcript:
    """Evidence holds speakers' ids, so a voice keeps its id and no other voice gets it."""
    shares = _shares(_flat(new), shown)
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

"""A transcript's turns as Markdown, and back. The Markdown is the truth about the words.

A turn's id ends its speech, since Obsidian previews the paragraph that an id ends. An id on the
label's line is read too.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count

from echo_notes.core.strings import clock, fingerprint, join_lines, parse_clock
from echo_notes.core.transcript import Transcript, Utterance, Word, retime
from echo_notes.core.wording import LABELS
from echo_notes.vault.blocks import BOLD, escape, unescape

_CLOCK = r"\d{1,3}(?::\d\d){1,2}"
_RANGE = rf"(?P<start>{_CLOCK}) ?[-–] ?(?P<end>{_CLOCK})"
_BOLD = re.compile(rf"{BOLD}(?P<rest>.*)")
_TIMED = re.compile(rf"(?P<name>.*?) ?[(（]?(?<![\d:]){_RANGE}[)）]?")
_NUMBERED = re.compile(r"(?:Speaker|Participant|说话人|参会者) ?\d+", re.IGNORECASE)
_SEGMENT = re.compile(rf"#+ (?:Segment|分段) \d+ ?[(（]{_RANGE}[)）]")
_PLAY_LINK = re.compile(r"^ ?(?:\[\[[^\]#]*#t=[^\]]*\]\]|\[[^\]]*\]\([^#]*#t=[^)]*\))")
_ID = re.compile(r"(?<!\S)\^([A-Za-z0-9-]+)(?!\S)")
_OWN_ID = re.compile(r"(?:^| )\^(t\d+(?:-\d+)?)(?!\S)")
TITLE = re.compile(r"^#+ (?:转写稿|Transcribed manuscript)(?: .*)?$", re.MULTILINE | re.IGNORECASE)
_PLACEHOLDER = re.compile(r"\(No transcript text|（本段暂无(?!.*）.)")
_SEAL = re.compile(r"^<!-- echo-notes-seal:.*", re.MULTILINE)
_CHECKPOINT = re.compile(
    r"^%% echo-notes-.*?(?:^echo-notes-[^\n]*%%$|\Z)", re.MULTILINE | re.DOTALL
)
_COMMENT = re.compile(r"%%.*?%%|<!--(?:(?!<!--).)*?-->", re.DOTALL)
_HEADING = re.compile(r"#{1,6}\s")
_MASK = "\udfff"  # no UTF-8 file can hold it


@dataclass
class _Turn:
    name: str | None = None
    times: tuple[float, float] | None = None
    id: str | None = None
    lines: list[str] = field(default_factory=list)
    label_at: int | None = None
    id_at: int | None = None
    lines_at: list[int] = field(default_factory=list)
    """The numbers of the lines with its label, its id and its speech, from 0."""


def render_turns(transcript: Transcript, language: str, play_link: Callable[[float], str]) -> str:
    turns = (render_turn(transcript, u, language, play_link) for u in transcript.utterances)
    return "\n\n".join(turns) or LABELS[language]["no_text"]


def render_turn(
    transcript: Transcript, utterance: Utterance, language: str, play_link: Callable[[float], str]
) -> str:
    label = _time_range(utterance)
    if name := transcript.speaker_name(utterance.speaker_id):
        label = escape(name) + LABELS[language]["time_range"].format(range=label)
    speech = _speech(utterance.text)
    return f"**{label}** {play_link(utterance.start_s)}\n\n{speech} ^{utterance.id}"


def _time_range(utterance: Utterance) -> str:
    return f"{clock(utterance.start_s)}-{clock(utterance.end_s)}"


def parse_turns(body: str, raw: Transcript) -> Transcript:
    """The transcript as the Markdown has it now, with the exact times of the `raw` one."""
    by_id = {utterance.id: utterance for utterance in raw.utterances}
    by_label = {_label_times(utterance): utterance for utterance in raw.utterances}
    turns = _spoken_turns(body)
    originals = [by_id.get(turn.id or "") or by_label.get(turn.times or (-1, -1)) for turn in turns]
    speaker_ids = _speaker_ids(turns, originals, raw)
    utterances: dict[str, Utterance] = {}
    kept_ids = {None, *speaker_ids.values()}
    end_s = 0.0
    for position, (turn, original) in enumerate(zip(turns, originals, strict=True)):
        text = unescape(join_lines(turn.lines))
        if original and turn.times in (None, _label_times(original)):
            start_s, end_s = original.start_s, original.end_s
            words = retime(text, original.words)
        else:
            start_s, end_s = sorted(turn.times or (end_s, end_s))
            words = (Word(text, start_s, end_s),)
        utterance_id = turn.id or (original.id if original else f"t{round(start_s * 1000)}")
        while utterance_id in utterances:
            utterance_id += f"-p{position}"
        utterances[utterance_id] = Utterance(
            id=utterance_id,
            start_s=start_s,
            end_s=end_s,
            speaker_id=speaker_ids.get(turn.name or ""),
            language=original.language if original else None,
            words=words,
        )
    return raw.model_copy(
        update={
            "utterances": tuple(utterances.values()),
            "speakers": {speaker_id: name for name, speaker_id in speaker_ids.items()},
            "merged": {
                original.speaker_id: utterance.speaker_id
                for original, utterance in zip(originals, utterances.values(), strict=True)
                if original and original.speaker_id not in kept_ids
                if utterance.speaker_id
            },
            "duration_s": raw.duration_s
            or max((u.end_s for u in utterances.values()), default=0.0),
        }
    )


def is_numbered(name: str) -> bool:
    """Whether it is a label such as "Speaker 2", and so nobody's name."""
    return bool(_NUMBERED.fullmatch(name))


def with_names(body: str, name_of: Callable[[str | None, str], str]) -> str:
    """Relabel each turn that has a speaker, given its id and its present name."""
    lines, spare_ids = body.split("\n"), _spare_ids(body)
    for turn in _read_turns(body):
        at = turn.label_at
        if at is not None and turn.name and (name := name_of(turn.id, turn.name)) != turn.name:
            lines[at] = _relabelled(lines[at], name, spare_ids)
    return "\n".join(lines)


def with_speaker(body: str, position: int, name: str) -> str:
    """Give one turn, counted from 0, to this speaker."""
    turn, lines = _spoken_turns(body)[position], body.split("\n")
    if turn.label_at is None:
        lines.insert(turn.lines_at[0], f"**{escape(name)}** ^{next(_spare_ids(body))}\n")
    else:
        lines[turn.label_at] = _relabelled(lines[turn.label_at], name, _spare_ids(body))
    return "\n".join(lines)


def with_text(body: str, position: int, text: str) -> str:
    """Put other words in one turn, counted from 0. The user's remarks and comments in it stay."""
    turn, lines = _spoken_turns(body)[position], body.split("\n")
    masked, speech = _masked(body).split("\n"), _speech(text)
    loses_id = turn.id_at != turn.label_at and turn.id_at in turn.lines_at
    for at in turn.lines_at:
        # One comment may end on this line, and another begin. The speech belongs between them.
        first = len(masked[at]) - len(masked[at].lstrip(f"{_MASK} "))
        pairs = zip(lines[at][first:], masked[at][first:], strict=True)
        after = "".join(own for own, shown in pairs if shown == _MASK)
        parts = [lines[at][:first].strip(), speech, after]
        if at == turn.label_at:
            label = masked[at].replace(_MASK, "").rstrip()
            block_id = f" ^{turn.id}" if turn.id_at == at else ""
            label = _ID.sub("", label, count=1).strip().removesuffix(turn.lines[0]).rstrip()
            parts[1] = f"{label}{block_id}\n\n{speech}"
        if speech and loses_id:
            parts.insert(2 if at in _commented_ends(body) else 3, f"^{turn.id}")
        lines[at] = " ".join(filter(None, parts))
        speech = ""
    return "\n".join(line for at, line in enumerate(lines) if line or at not in turn.lines_at)


def lengthened(body: str, former: Utterance, utterance: Utterance) -> str | None:
    """Append the words that were said since to a turn. Return None if it has been deleted."""
    turns, times = _spoken_turns(body), _label_times(former)
    own = [turn for turn in turns if turn.id == former.id]
    if not (own := own or [turn for turn in turns if not turn.id and turn.times == times]):
        return None
    turn, lines, added = own[0], body.split("\n"), utterance.text[len(former.text) :]
    at = _paragraph_end(turn)
    line, ids = _OWN_ID.subn("", lines[at], count=1)
    block_id = f" ^{former.id}" if ids or not turn.id else ""
    lines[at] = line.rstrip() + (" " if added.startswith(" ") else "") + escape(added) + block_id
    if (label := turn.label_at) is not None:
        lines[label] = lines[label].replace(_time_range(former), _time_range(utterance), 1)
    return "\n".join(lines)


def with_ids_last(body: str) -> str:
    """Move each turn's id to the end of a paragraph of its speech. No other byte changes."""
    lines, masked, commented = body.split("\n"), _masked(body).split("\n"), _commented_ends(body)
    for turn in _spoken_turns(body):
        mark, at = f" ^{turn.id}", _paragraph_end(turn)
        if turn.id_at is None or not _OWN_ID.fullmatch(mark) or at in commented:
            continue
        # A paragraph has one id. This is in place, or one that the user's own links lead to.
        if _ID.fullmatch(lines[at].split()[-1]):
            continue
        if not (found := re.search(rf" \^{turn.id}(?!\S)", masked[turn.id_at])):
            continue
        rest = lines[turn.id_at][: found.start()] + lines[turn.id_at][found.end() :]
        if turn.id_at != turn.label_at or _read_label(rest.strip()):
            lines[turn.id_at] = rest
            lines[at] = re.sub(r"(?=\r?$)", mark, lines[at], count=1)
    return "\n".join(lines)


def block_ids(text: str) -> frozenset[str]:
    return frozenset(_ID.findall(text))


def first_lines(body: str) -> dict[str, int]:
    """The number of the line on which each turn starts, from 0, by its id."""
    return {
        turn.id: turn.lines_at[0] if turn.label_at is None else turn.label_at
        for turn in _spoken_turns(body)
        if turn.id
    }


def _paragraph_end(turn: _Turn) -> int:
    """The last line of the paragraph of speech that has its id, or else of the first one."""
    at = next((at for at in turn.lines_at if at == turn.id_at), turn.lines_at[0])
    while at + 1 in turn.lines_at:
        at += 1
    return at


def _commented_ends(body: str) -> set[int]:
    """The numbers of the lines that end inside a comment."""
    found, at, offset = set[int](), 0, 0
    for comment in _COMMENT.finditer(body):
        at, offset = at + body.count("\n", offset, comment.start()), comment.start()
        found.update(range(at, at + comment[0].count("\n")))
    return found


def _speech(text: str) -> str:
    text = escape(text)
    return f"\\{text}" if text.startswith("(No transcript text") else text


def _relabelled(line: str, name: str, spare_ids: Iterator[str]) -> str:
    bold = _BOLD.search(line)
    assert bold
    timed = _TIMED.fullmatch(label := bold["label"].strip())
    times = label[len(timed["name"]) :] if timed else ""
    times = f" ({times})" if times[:1].isdigit() else times
    label = f"{bold['sign']}{escape(name)}{times}{bold['sign']}"
    # Without times, a play link or an id, a name in bold would read as speech.
    mark = "" if _read_label(label + bold["rest"]) else f" ^{next(spare_ids)}"
    return f"{line[: bold.start()]}{label}{mark}{bold['rest']}"


def _spare_ids(body: str) -> Iterator[str]:
    return (f"n{number}" for number in count(1) if f"^n{number}" not in body)


def _spoken_turns(body: str) -> list[_Turn]:
    return [turn for turn in _read_turns(body) if turn.lines]


def _label_times(utterance: Utterance) -> tuple[float, float]:
    return parse_clock(clock(utterance.start_s)), parse_clock(clock(utterance.end_s))


def _read_turns(body: str) -> Iterator[_Turn]:
    turn, segment_times = _Turn(), None
    for at, line in enumerate(_masked(body).replace(_MASK, "").split("\n")):
        line = line.strip()
        # A quote is the plugin's notice or the user's remark: speech has that sign escaped.
        if not line or line.startswith(">") or _PLACEHOLDER.match(line):
            continue
        if segment := _SEGMENT.fullmatch(line):
            yield turn
            segment_times = parse_clock(segment["start"]), parse_clock(segment["end"])
            turn = _Turn(times=segment_times)
        elif labelled := _read_label(line):
            yield turn
            turn = labelled
            turn.times = turn.times or segment_times
            turn.label_at, turn.lines_at = at, [at] * len(turn.lines)
            turn.id_at = at if turn.id else None
        elif not _HEADING.match(line):
            if not turn.id and (block_id := _OWN_ID.search(line)):
                turn.id, turn.id_at = block_id[1], at
            if speech := _OWN_ID.sub("", line).strip():
                turn.lines.append(speech)
                turn.lines_at.append(at)
    yield turn


def _masked(body: str) -> str:
    """Mask comments and everything up to the title, keeping all offsets."""

    def mask(text: str) -> str:
        return "\n".join(_MASK * len(line) for line in text.split("\n"))

    # If the user has reworded the title, the seal still stands below the links to the sources.
    start = title.end() if (title := TITLE.search(body) or _SEAL.search(body)) else 0
    text = mask(body[:start]) + body[start:]
    for hidden in _CHECKPOINT, _COMMENT:
        text = hidden.sub(lambda found: mask(found[0]), text)
    return text


def _read_label(line: str) -> _Turn | None:
    if not (bold := _BOLD.fullmatch(line)):
        return None
    label, rest = bold["label"].strip(), _PLAY_LINK.sub("", bold["rest"])
    timed, block_id = _TIMED.fullmatch(label), _ID.search(rest)
    if not (timed or block_id or rest != bold["rest"] or _NUMBERED.fullmatch(label)):
        return None
    return _Turn(
        name=unescape(timed["name"] if timed else label).strip() or None,
        times=(parse_clock(timed["start"]), parse_clock(timed["end"])) if timed else None,
        id=block_id[1] if block_id else None,
        lines=[text] if (text := _ID.sub("", rest, count=1).strip()) else [],
    )


def _speaker_ids(
    turns: list[_Turn], originals: Iterable[Utterance | None], raw: Transcript
) -> dict[str, str]:
    """Map names to speaker ids. A speaker whose turns were all renamed keeps their id."""
    shown = {turn.name for turn in turns}
    ids = {name: speaker_id for speaker_id, name in raw.speakers.items() if name in shown}
    for turn, original in zip(turns, originals, strict=True):
        if turn.name and turn.name not in ids:
            former = original.speaker_id if original else None
            is_free = former not in ids.values()
            ids[turn.name] = former if former and is_free else f"n{fingerprint(turn.name)[:6]}"
    return ids

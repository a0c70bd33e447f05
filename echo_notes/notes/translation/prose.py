"""The prose of a Markdown text, with a numbered placeholder for all that must stay. No I/O."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from markdown_it import MarkdownIt

from echo_notes.core.strings import HAN, join_lines, one_line, sentence_spans
from echo_notes.vault.blocks import escape
from echo_notes.vault.links import visible_text

Span = tuple[int, int]

_LONGEST_PART = 600
_HIDDEN = "\0"
_PLACEHOLDER = re.compile(r"\{(\d+)\}")
_HINT = re.compile(r"(?:\[\[(?:[^\[\]]*[|/])?)?(\w[\w :.'-]{1,40})(?:\]\])?")
_CHUNK = re.compile(
    rf"(?:\{{\d+\}}|.){{1,{_LONGEST_PART}}}(?<!\{{)(?:\s|$)|(?:\{{\d+\}}|.){{1,{_LONGEST_PART}}}"
)
_LINE = re.compile(r"[^\r\n]+")
_VERBATIM = re.compile(
    r"\$\$(?>(?:[^$]|\$(?!\$))*)\$\$|<(pre|code|script|style)\b(?>(?:[^<]|<(?!/?\1))*)</\1>"
)
_CLOCK = r"\d{1,3}(?::\d\d){1,2}"
_OPENING = re.compile(
    r"(?>(?:[\s>\0]|[-*+][ \t]|\d{1,9}[.)][ \t]|#{1,6}[ \t]|\[[^\]]\][ \t]|\[![\w-]+\][-+]?"
    r"|\[\^[^\]\s]+\]:|[\w-]{1,40}::|\[[^\[\]]+\]:[ \t]*\S+[:/.]\S.*"
    # A turn's label: with its times, with its id, numbered, or with the time of day after it.
    rf"|\*\*[^*]{{0,300}}?{_CLOCK}[)）]?\*\*|\*\*[^*]{{1,300}}\*\*(?= \^| ?[(（]{_CLOCK})"
    r"|\*\*(?:Speaker|Participant|说话人|参会者) ?\d+\*\*)*)"
)
# A citation, an id, or the date of a tick.
_CLOSING = re.compile(
    r" — [^—\[]{0,80}\[[^—]{0,600}#(?:t=|\^)[^—]{0,600}[\])]\s*$"
    r"|(?<!\S)\^[\w-]+\s*$| ✅ [\d-]{10}\s*$"
)
_SAID_BY = re.compile(r"\*{0,2}[^\W\d_][\w .'’-]{0,30}\*{0,2}(?::\*{0,2}\s|：\*{0,2})")
_KEPT = "|".join(
    [
        r"\0+",
        r"\\[!-/:-@\[-`{-~]",
        r"!?\[\[[^\[\]]*+\]\]",
        r"\[\^[^\[\]\s]+\]",
        r"\[[\w -]{1,60}::[^\[\]]*+\](?!\()|\([\w -]{1,60}:: [^()]*+\)",  # Dataview's fields
        r"\]\((?>(?:[^()]|\([^()]*+\))*)\)|\]\[[^\[\]]*+\]|!?\[|\]",
        r"</?[A-Za-z][^<>]*+>|&#?\w{1,30};",
        r"(?<![a-z])(?:[a-z]{2,20}://|www\.|mailto:)[^\s<>\[\]，。；！？）]*[^\s<>\[\].,;:!?)*，。；！？）]",
        r"(?<![\w.+-])[a-zA-Z0-9._+-]++@[a-zA-Z0-9-]+(?:\.[a-zA-Z0-9-]+)+",
        r"(?<!\S)[#^][\w/-]+",
        r"\$[^\s$](?:[^$]{0,200}[^\s$])?\$(?!\d)",
        r"\{+\w*\}*",
        rf"(?<!\d)(?:\d{{4}}-\d\d-\d\d|{_CLOCK})(?!\d)",
    ]
)
_CELL = re.compile(r"(?:\[\[[^\[\]]*+\]\]|\\.|[^|])+")
_ENDS_AT_A_SPACE = re.compile(r"[#^]|[a-z]+://|www\.|mailto:")
_INDENTED = re.compile(r"(?m)^(?:    |\t)")


class Prose(NamedTuple):
    """A line, a table's cell or a paragraph that is wrapped over lines."""

    start: int
    end: int
    parts: tuple[str, ...]
    """Short enough for any model."""
    kept: tuple[str, ...]
    """What the placeholders stand for, from {1} on."""


def find_prose(text: str, within: Span, names: Iterable[str] = ()) -> list[Prose]:
    """Find the prose to translate. The speakers' `names` stay wherever they stand."""
    shown = _without_code(text)
    spelled = sorted({escape(name) for name in names if name}, key=len, reverse=True)
    kept = re.compile("|".join([_KEPT, *map(_whole, spelled)]))
    spans = _without_labels(shown, list(_paragraphs(shown, within)))
    found = (_masked(text, shown, span, kept) for span in spans)
    return [prose for prose in found if prose]


def is_faithful(part: str, translation: str) -> bool:
    """Whether it has each placeholder once, and is not far too short to be a translation."""
    is_cut = len(translation.strip().encode()) <= (len(part.encode()) - 60) / 5
    has_all = sorted(_PLACEHOLDER.findall(part)) == sorted(_PLACEHOLDER.findall(translation))
    return bool(translation.strip()) and has_all and not is_cut


def with_hints(part: str, kept: Sequence[str]) -> tuple[str, dict[str, list[str]]]:
    """Show names, dates and links' texts in their braces. A small model cannot place a bare number.

    Also returns the placeholders that each of those stands for, in order.
    """
    meant: dict[str, list[str]] = {}

    def hint(found: re.Match[str]) -> str:
        plain = _HINT.fullmatch(kept[int(found[1]) - 1])
        shown = f"{{{plain[1]}}}" if plain and not plain[1].isdigit() else found[0]
        meant.setdefault(shown, []).append(found[0])
        return shown

    return _PLACEHOLDER.sub(hint, part), meant


def without_hints(translation: str, meant: dict[str, list[str]]) -> str:
    """Put the placeholders back, also where the model has dropped the braces around a hint."""
    waiting = {shown: list(placeholders) for shown, placeholders in meant.items()}
    bare = (_whole(shown[1:-1]) for shown in meant if not _PLACEHOLDER.fullmatch(shown))
    pattern = "|".join([r"\{[^{}]*\}", *sorted(bare, key=len, reverse=True)])

    def placeholder(found: re.Match[str]) -> str:
        own = waiting.get(f"{{{found[0].strip('{}')}}}")
        return own.pop(0) if own else found[0]

    return re.sub(pattern, placeholder, translation)


def with_translations(text: str, found: Sequence[Prose], translations: Iterator[str]) -> str:
    """Put the translations into the text. There is one for each part, in order."""
    pieces, position = [], 0
    for prose in found:
        translated = [one_line(next(translations)) for _ in prose.parts]
        if translated != list(prose.parts):
            pieces += [text[position : prose.start], _restored(prose, join_lines(translated))]
            position = prose.end
    return "".join([*pieces, text[position:]])


def _without_code(text: str) -> str:
    """Hide frontmatter, code, formulas and comments, keeping all offsets."""

    def hidden(part: str) -> str:
        return re.sub(r"[^\r\n]", _HIDDEN, part)

    pairs = zip(text, visible_text(text), strict=True)
    shown = "".join(own if own == seen or own == "\r" else _HIDDEN for own, seen in pairs)
    lines = _VERBATIM.sub(lambda found: hidden(found[0]), shown).split("\n")
    if _INDENTED.search(shown):
        for token in MarkdownIt("commonmark").parse(text.replace("\r", "")):
            for number in range(*token.map) if token.type == "code_block" and token.map else ():
                lines[number] = hidden(lines[number])
    return "\n".join(lines)


def _paragraphs(shown: str, within: Span) -> Iterator[Span]:
    """Find each paragraph's span, without the marks that open and close a line."""
    held: Span | None = None
    for line in _LINE.finditer(shown, *within):
        opening = _OPENING.match(shown, *line.span())
        assert opening
        start, end = opening.end(), line.end()
        while closing := _CLOSING.search(shown, max(start, end - 1400), end):
            end = closing.start()
        if held and _runs_on(shown[slice(*held)][-80:], shown[held[1] : start], shown[start:end]):
            held = held[0], end
            continue
        if held:
            yield held
        held = start, end
        if "|" in shown[start:end]:
            yield from (cell.span() for cell in _CELL.finditer(shown, start, end))
            held = None
    if held:
        yield held


def _runs_on(above: str, gap: str, line: str) -> bool:
    """Whether an editor wrapped one sentence over these lines."""
    is_open = len(above) >= 60 and (above[-1].isalnum() or above[-1] == ",")
    is_next = gap.count("\n") == 1 and gap.isspace()
    return is_open and is_next and line[:1].islower() and "|" not in line


def _without_labels(shown: str, spans: list[Span]) -> list[Span]:
    """Leave out the speakers' labels, if most lines open like "Ana:" with few such names."""
    labels = [_SAID_BY.match(shown, *span) for span in spans]
    counts = Counter(label[0] for label in labels if label)
    if counts.total() < max(2, len(spans) / 2) or len(counts) > max(2, counts.total() - 1):
        return spans
    pairs = zip(labels, spans, strict=True)
    return [(label.end() if label else start, end) for label, (start, end) in pairs]


def _masked(text: str, shown: str, span: Span, pattern: re.Pattern[str]) -> Prose | None:
    own = shown[slice(*span)]
    start, own = span[0] + len(own) - len(own.lstrip()), own.strip()
    kept: list[str] = []

    def placeholder(found: re.Match[str]) -> str:
        kept.append(text[start + found.start() : start + found.end()])
        return f"{{{len(kept)}}}"

    masked = one_line(pattern.sub(placeholder, own))
    if not any(map(str.isalpha, masked)):
        return None
    return Prose(start, start + len(own), tuple(_parts(masked)), tuple(kept))


def _parts(masked: str) -> Iterator[str]:
    start = end = 0
    for _, sentence_end in [*sentence_spans(masked), (0, -1)]:
        if sentence_end < 0 or (sentence_end - start > _LONGEST_PART and end > start):
            yield from filter(None, map(str.strip, _CHUNK.findall(masked, start, end)))
            start = end
        end = sentence_end


def _restored(prose: Prose, translation: str) -> str:
    """Fill in the placeholders, and escape all markup but the emphasis that the original has."""
    emphasis = set("*_~=") & set("".join(prose.parts))
    text = re.sub(
        r"\\(.)", lambda mark: mark[1] if mark[1] in emphasis else mark[0], escape(translation)
    )
    # A link's two ends pair up only in their own order, wherever the model has put them.
    ends = iter([own for own in prose.kept if _is_bracket(own)] if _is_tangled(prose, text) else [])

    def restored(found: re.Match[str]) -> str:
        kept = prose.kept[int(found[1]) - 1]
        kept = next(ends, kept) if _is_bracket(kept) else kept
        before, after = text[found.start() - 1 : found.start()], text[found.end() :][:1]
        if _ENDS_AT_A_SPACE.match(kept):
            is_joined = after.strip() and after not in ".,;:!?)*"
            kept = f"{kept} " if is_joined else kept
            return f" {kept}" if before.strip() and before not in "(*" else kept
        return f" {kept}" if before == "!" and kept[0] == "[" else kept

    return _PLACEHOLDER.sub(restored, text)


def _is_bracket(kept: str) -> bool:
    return kept in ("[", "![") or kept[0] == "]"


def _is_tangled(prose: Prose, translation: str) -> bool:
    placed = (prose.kept[int(number) - 1] for number in _PLACEHOLDER.findall(translation))
    return [own[0] == "]" for own in placed if _is_bracket(own)] != [
        own[0] == "]" for own in prose.kept if _is_bracket(own)
    ]


def _whole(name: str) -> str:
    if re.match(f"[{HAN}]", name):
        return re.escape(name) if len(name) > 1 else "(?!)"
    return rf"(?<![A-Za-z]){re.escape(name)}(?![A-Za-z])"

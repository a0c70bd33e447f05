"""Parses the chat that a meeting platform has saved."""

import posixpath
import re
from typing import NamedTuple

from echo_notes.core.strings import one_line, parse_clock
from echo_notes.speech.imports.dialogue import parse_dialogue
from echo_notes.vault.chat import Message
from echo_notes.vault.platform_names import is_from_zoom

_TIME = r"(?:\d{4}-\d\d-\d\d )?(?P<time>\d\d?:\d\d:\d\d)"
_SAVED = re.compile(
    rf"{_TIME}\s+(?:(?:From|Von|De|Da|Van)\s|发件人|来自|从)\s*(?:"
    r"(?P<name>[^:：]{1,80})\s+(?:(?:to|an|à|a|para|aan)\s|到|对|至|发给)\s*(?P<to>[^:：]{1,100}?)"
    r"|(?P<alone>.{1,80}?))\s*[:：](?:\s+|$)(?P<text>.*)",
    re.IGNORECASE,
)
_EVERYONE = re.compile(
    r"(?i)(?:everyone|all|alle|tout le monde|tous|todos|tutti|iedereen|所有人|全[员員]|大家)"
    r"(?: \(in meeting\)| panelists and attendees)?"
)
_IN_CLOUD = re.compile(rf"{_TIME}\s+(?P<to>)(?P<name>[^\t]{{1,80}}?):(?:\s+|$)(?P<text>.*)")
_DIRECT = re.compile(r"(?i)[(（](?:direct message|privately|私聊|私信|直接消息)[)）]")
# Zoom words these in each sender's language, always around the start of the message in quotes.
_QUOTED = re.compile(r'(?s)["“«„「]\s*(.*?)\s*(?:\.\.\.|…)?\s*["”»“」](?=[^"”]*$)')
_REACTION = re.compile(r'[^"“«„「]{0,30}["“«„「].*["”»“」][^"”]{0,30}', re.DOTALL)
_IN_ENGLISH = re.compile(r'Reacted to .* with |Removed an? .* reaction|Replying to "', re.DOTALL)
_EMOJI = re.compile("[\u20e3\u2190-\u2bff\U0001f000-\U0001faff]")
_REPLY = re.compile(
    r'[^"“«„「\n]{2,30}["“«„「].{1,400}?(?:(?:\.\.\.|…)["”»“」]:?\n|["”»“」]:?\n\s*\n)'
    r'|Replying to ".{1,2000}?":?\n',
    re.DOTALL,
)
_DAY_S, _MOST_REFERRED = 24 * 3600, 500


class Chat(NamedTuple):
    messages: list[Message]
    direct: int
    """How many messages were left out because they did not go to everyone."""


def parse_chat(path: str, text: str) -> Chat | None:
    """Returns None if it is no chat. Reactions and private messages are left out."""
    name, lines = posixpath.basename(path).casefold(), text.strip().splitlines()
    if not lines:
        return None
    may_be_cloud = "chat" in name or (is_from_zoom(path) and "caption" not in name)
    layouts = [_SAVED, _IN_CLOUD] if may_be_cloud else [_SAVED]
    if layout := next((own for own in layouts if own.fullmatch(lines[0].strip())), None):
        return _read(lines, layout)
    if "聊天" in name and (dialogue := parse_dialogue(text)) and dialogue.is_timed:
        turns = dialogue.turns
        return Chat(
            [Message(t.name or "", t.start_s or 0, one_line(" ".join(t.lines))) for t in turns], 0
        )
    return None


def from_start(messages: list[Message], start: str | None, duration_s: float) -> list[Message]:
    """Count the times from the meeting's start, if the chat shows the time of day."""
    if not messages or messages[0].start_s <= duration_s + 600:
        return messages
    zero_s = parse_clock(start[11:19]) if start and "T" in start else messages[0].start_s
    if abs(messages[0].start_s - zero_s) > duration_s + 3600:
        zero_s = messages[0].start_s
    since = [(own.start_s - zero_s + 3600) % _DAY_S - 3600 for own in messages]
    return [own._replace(start_s=max(0, s)) for own, s in zip(messages, since, strict=True)]


def _read(lines: list[str], layout: re.Pattern[str]) -> Chat:
    found: list[tuple[re.Match[str] | None, list[str]]] = []
    for line in map(str.strip, lines):
        opening = layout.fullmatch(line)
        # One in a language that we do not know may open a private message.
        if opening or (layout is _SAVED and re.match(rf"{_TIME}\s.*[:：]", line)):
            found.append((opening, [opening["text"] if opening else ""]))
        else:
            found[-1][1].append(line)
    messages, earlier, direct = [], list[str](), 0
    for opening, own in found:
        text = _own_words("\n".join(own).strip(), earlier)
        earlier.append(text)
        if not (opening and _is_public(opening)):
            direct += 1
        elif text:
            name = one_line(opening["name"] or opening["alone"])
            messages.append(Message(name, parse_clock(opening["time"]), text))
    return Chat(messages, direct)


def _is_public(opening: re.Match[str]) -> bool:
    is_marked = _DIRECT.search(opening.string[: opening.start("text")])
    return not is_marked and (not opening["to"] or bool(_EVERYONE.fullmatch(opening["to"])))


def _own_words(text: str, earlier: list[str]) -> str:
    """Drop a reaction, and the head of a reply. People put words in quotes too."""
    reply = _REPLY.match(text)
    quoted = _QUOTED.search(reply[0] if reply else text)
    start = one_line(quoted[1]) if quoted else ""
    is_of_earlier = start and any(own.startswith(start) for own in earlier[-_MOST_REFERRED:])
    if not (is_of_earlier or _IN_ENGLISH.match(text)):
        return one_line(text)
    if reply:
        return one_line(text[reply.end() :])
    is_reaction = _REACTION.fullmatch(text) and _EMOJI.search(_QUOTED.sub("", text))
    return (
        "" if is_reaction or (_IN_ENGLISH.match(text) and _EMOJI.search(text)) else one_line(text)
    )

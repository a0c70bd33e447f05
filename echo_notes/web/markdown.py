"""A note's Markdown as HTML. Its own HTML stays text, and it loads nothing from anywhere."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Any
from urllib.parse import unquote

from markdown_it.rules_core import StateCore
from markdown_it.token import Token
from markupsafe import Markup

from echo_notes.audio.formats import is_recording, is_text
from echo_notes.core.errors import EchoNotesError
from echo_notes.core.strings import earliest_rounded_to, parse_clock
from echo_notes.minutes.rendering import without_fields
from echo_notes.vault.folder import Vault
from echo_notes.vault.links import resolve
from echo_notes.vault.markdown import note_parser, without_comments
from echo_notes.vault.transcript_file import TranscriptFile
from echo_notes.web.rendering import link

_CALLOUT = re.compile(r"^((?:> ?)+)\[![\w-]+\](?!-)\+? ?", re.MULTILINE)
_FOLDED = re.compile(r"\[!(?P<type>[\w-]+)\]- ?(?P<title>.*)")
_FOLDED_LINE = re.compile(rf"^((?:> ?)+){_FOLDED.pattern}", re.MULTILINE)
_CLOCK = re.compile(r"\d{1,3}(?::\d\d){1,2}")
_BOX = re.compile(r"\[(.)\] +")
_SECOND = re.compile(r"t=(\d+(?::\d\d){0,2}(?:\.\d+)?)")
_WEB = re.compile(r"(?i)https?://|mailto:")
_HEADINGS_START_AT = 2


def as_html(vault: Vault, note: str, text: str) -> Markup:
    """Render Markdown whose links lead from `note`."""
    return html_renderer(vault, note)(text)


def html_renderer(vault: Vault, note: str, ticks: bool = False) -> Callable[[str], Markup]:
    """Like `as_html`, for many parts of one note. With `ticks`, its tasks can be ticked."""
    recording_of = cache(partial(_recording_of, vault, note))
    env = {"vault": vault, "note": note, "ticks": ticks, "recording_of": recording_of}

    def render(text: str) -> Markup:
        shown = _CALLOUT.sub(r"\1", without_fields(without_comments(text)))
        shown = _FOLDED_LINE.sub(r"\g<0>\n\1", shown)  # its title becomes a paragraph of its own
        return Markup(_PARSER.render(shown, dict(env)))

    return render


def _fold(state: StateCore) -> None:
    for place, token in enumerate(tokens := state.tokens):
        is_first = place > 1 and tokens[place - 2].type == "blockquote_open"
        if is_first and token.type == "inline" and (found := _FOLDED.fullmatch(token.content)):
            opening = tokens[place - 2]
            closing = next(own for own in tokens[place:] if own.level == opening.level)
            opening.tag = closing.tag = "details"
            tokens[place - 1].tag = tokens[place + 1].tag = "summary"
            token.content = found["title"] or found["type"].capitalize()


def _adapt(state: StateCore) -> None:
    for place, token in enumerate(state.tokens):
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{max(_HEADINGS_START_AT, int(token.tag[1]))}"
        token.attrs.pop("style", None)  # a table's alignment, which the page's policy refuses
        is_item = place > 1 and state.tokens[place - 2].type == "list_item_open"
        if is_item and token.children and (box := _BOX.match(token.children[0].content)):
            token.children[0].content = token.children[0].content[box.end() :]
            token.children.insert(0, _checkbox(box[1], token.content[box.end() :], state.env))
            state.tokens[place - 2].attrs["class"] = "task"


def _checkbox(mark: str, line: str, env: Any) -> Token:
    attributes: dict[str, str | int | float] = {"type": "checkbox", "aria-label": line[:60]}
    attributes |= {"checked": ""} if mark != " " else {}
    attributes |= {"data-tick": line.partition("\n")[0]} if env["ticks"] else {"disabled": ""}
    return Token("checkbox", "input", 0, attrs=attributes)


def _link_open(renderer: Any, tokens: Sequence[Token], at: int, options: Any, env: Any) -> str:
    address = str(tokens[at].attrs["href"])
    text = "".join(own.content for own in tokens[at + 1 : at + 2])
    attributes = _cited(address, text, env) or _destination(address, env["vault"], env["note"])
    tokens[at].attrs = {**attributes}
    return str(renderer.renderToken(tokens, at, options, env))


def _image(renderer: Any, tokens: Sequence[Token], at: int, options: Any, env: Any) -> str:
    address = str(tokens[at].attrs["src"])
    opening = Token("link_open", "a", 1, attrs={"href": address})
    text = Markup.escape(tokens[at].content or address)
    return f"{_link_open(renderer, [opening], 0, options, env)}{text}</a>"


def _cited(address: str, text: str, env: Any) -> dict[str, str] | None:
    """Make the attributes of a link to a turn, which plays from the time that it shows."""
    target, _, fragment = address.partition("#")
    if _WEB.match(address) or not (unquote(fragment).startswith("^") and _CLOCK.fullmatch(text)):
        return None
    second, recording = earliest_rounded_to(parse_clock(text)), env["recording_of"](target)
    sound = {"data-audio": recording} if recording and not is_text(recording) else {}
    opening = link("/open", target=target or env["note"], note=env["note"], t=second)
    return {"href": opening, "data-cites": unquote(fragment)[1:], "data-at": str(second), **sound}


def _recording_of(vault: Vault, note: str, target: str) -> str | None:
    with suppress(EchoNotesError, OSError, ValueError):
        vault.confined(path := resolve(vault, target, note) if target else note)
        return TranscriptFile(vault, path).find_recording()
    return None


def _destination(address: str, vault: Vault, note: str) -> dict[str, str]:
    if _WEB.match(address):
        return {"href": address, "rel": "noreferrer", "target": "_blank"}
    target, _, fragment = address.partition("#")
    if not is_recording(target):
        return {"href": link("/open", target=target or note, note=note)}
    second = parse_clock(found[1]) if (found := _SECOND.match(fragment)) else 0
    with suppress(EchoNotesError, OSError, ValueError):
        target = resolve(vault, target, note)
    sound = {} if is_text(target) else {"data-audio": target}
    return {"href": link("/open", target=target, t=second), "data-at": str(second), **sound}


_PARSER = note_parser()
_PARSER.core.ruler.before("inline", "fold", _fold)
_PARSER.core.ruler.push("adapt", _adapt)
_PARSER.add_render_rule("link_open", _link_open)
_PARSER.add_render_rule("image", _image)

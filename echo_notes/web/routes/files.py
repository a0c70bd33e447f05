"""The vault's files as a link leads to them: audio, notes and pictures."""

import posixpath
import re

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse, RedirectResponse

from echo_notes.audio.formats import is_recording, is_text, may_be_source
from echo_notes.core.errors import UsageError, about
from echo_notes.core.writer import as_typed, read_text
from echo_notes.search.api import Recall
from echo_notes.vault.blocks import unescape
from echo_notes.vault.finding import title_of
from echo_notes.vault.links import obsidian_address, resolve
from echo_notes.vault.markdown import without_comments
from echo_notes.vault.playable import media_type, playable
from echo_notes.vault.properties import body_start, read_properties
from echo_notes.vault.transcript_format import is_transcript
from echo_notes.web.context import Context
from echo_notes.web.markdown import as_html
from echo_notes.web.rendering import link

router = APIRouter()
_PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".webp")


@router.get("/audio")
def audio(ctx: Context, path: str, convert: bool = False) -> Response:
    if not is_recording(path) or is_text(path):
        raise UsageError(f"{path}: Not audio or video, so it cannot be played.")
    with about(path):
        file = playable(ctx.vault.confined(path), convert)
    return FileResponse(file, media_type=media_type(file))


@router.get("/open")
def open_link(ctx: Context, target: str, note: str = "", t: float | None = None) -> Response:
    file = ctx.vault.confined(path := resolve(ctx.vault, target, note))
    if may_be_source(path):
        own = (m.transcript for m in Recall(ctx.state.root).meetings() if m.recording == path)
        if not (path := next(own, "")):
            return RedirectResponse(link("/", words=posixpath.basename(target)))
    elif path.lower().endswith(_PICTURES):
        return FileResponse(file)
    elif not path.lower().endswith(".md"):
        raise UsageError(f"{path}: The app shows only notes and recordings. Open it in Obsidian.")
    else:
        with about(path):
            text = as_typed(read_text(file))
            if not is_transcript(path, read_properties(text)):
                title, words = _title_and_rest(title_of(path), text[body_start(text) :])
                shown = {"title": title, "body": as_html(ctx.vault, path, words)}
                return ctx.page("note", path=path, obsidian=obsidian_address(file), **shown)
    return RedirectResponse(link("/recording", path=path, t=t))


def _title_and_rest(name: str, body: str) -> tuple[str, str]:
    """A note that opens with a top heading is called by that."""
    if found := re.match(r"\s*# ([^\[\n]+)\n", shown := without_comments(body)):
        return unescape(found[1]), shown[found.end() :]
    return name, body

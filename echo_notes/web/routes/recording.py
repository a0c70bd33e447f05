"""One recording: its player, minutes and transcript, and the edits to them."""

from urllib.parse import quote

from fastapi import APIRouter, Response

from echo_notes import api
from echo_notes.audio.formats import is_subtitles
from echo_notes.editing.api import Editor
from echo_notes.minutes.page import shown_minutes, tick_line
from echo_notes.minutes.template_store import TemplateStore
from echo_notes.speech.export import Format
from echo_notes.vault.links import obsidian_address
from echo_notes.web.context import Context, Flag, Text
from echo_notes.web.markdown import as_html
from echo_notes.web.timelines import speaker_tracks, word_times

router = APIRouter(prefix="/recording")


@router.get("")
def recording(ctx: Context, path: str) -> Response:
    file = ctx.transcript(path)
    properties, source = file.properties(), file.find_recording()
    shared = {
        "file": file,
        "source": source,
        "audio": source if source and not is_subtitles(source) else None,
        "obsidian": obsidian_address(file.file),
    }
    if str(properties.get("status", "done")).lower() != "done":
        so_far = as_html(ctx.vault, path, file.shown_speech())
        return ctx.page("unfinished", **shared, so_far=so_far)
    transcript = file.read()
    return ctx.page(
        "recording",
        **shared,
        transcript=transcript,
        warnings=[*file.warnings(), *filter(None, [properties.get("analysis_error")])],
        voices=speaker_tracks(transcript),
        word_times=word_times,
        minutes=as_html(ctx.vault, path, shown_minutes(file), ticks=True),
        templates=TemplateStore(ctx.vault).readable(),
    )


@router.post("/text")
def correct(
    ctx: Context, path: Text, turn: Text, text: Text, was: Text, overrules: Flag = False
) -> Response:
    _editor(ctx, path).correct(turn, text, was, backs_up=overrules)
    ctx.notices[:] = [notice.removeprefix(f"{path}: ") for notice in ctx.notices]
    return ctx.done("saved")


@router.post("/speaker")
def reassign(ctx: Context, path: Text, turn: Text, text: Text, was: Text) -> Response:
    _editor(ctx, path).reassign(turn, text, was)
    return ctx.done("saved")


@router.post("/rename")
def rename(ctx: Context, path: Text, speaker: Text, name: Text) -> Response:
    _editor(ctx, path).rename(speaker, name)
    return ctx.done("saved")


@router.post("/merge")
def merge(ctx: Context, path: Text, speaker: Text, into: Text) -> Response:
    _editor(ctx, path).merge(into, speaker)
    return ctx.done("saved")


@router.post("/reset")
def reset(ctx: Context, path: Text, speaker: Text) -> Response:
    _editor(ctx, path).reset(speaker)
    return ctx.done("saved")


@router.post("/tick")
def tick(ctx: Context, path: Text, line: Text, ticked: Flag) -> Response:
    tick_line(ctx.transcript(path), line, ticked)
    return ctx.done()


@router.post("/analyze")
def analyze(ctx: Context, path: Text, template: Text) -> Response:
    file, root = ctx.transcript(path).file, ctx.state.root
    subject = f"{path} · {template}"
    ctx.state.jobs.add("analyze", subject, lambda: [api.analyze(file, root, [template])], False)
    return ctx.done()


@router.get("/export")
def export(ctx: Context, path: str, format: Format) -> Response:
    file = ctx.transcript(path)
    name = quote(f"{file.title}.{format}", safe="")
    return Response(
        api.export(file.file, format, ctx.state.root),
        headers={"Content-Disposition": f"attachment; filename*=UTF-8''{name}"},
        media_type="application/octet-stream",
    )


@router.get("/forget")
def preview_forgetting(ctx: Context, path: str) -> Response:
    preview = api.forget(ctx.vault.confined(path), ctx.state.root)
    return ctx.page("forget", path=path, preview=preview)


@router.post("/forget")
def forget(ctx: Context, path: Text, audio: Flag = False) -> Response:
    api.forget(ctx.vault.confined(path), ctx.state.root, audio, confirm=True)
    ctx.state.decided.clear()  # Undo cannot bring back what has been forgotten
    return ctx.done(go="/")


def _editor(ctx: Context, path: str) -> Editor:
    return Editor(ctx.transcript(path).file, ctx.state.root)

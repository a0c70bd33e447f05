"""One recording: its page, details, words and speakers, and its exports."""

from urllib.parse import quote

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse

from echo_notes import api
from echo_notes.audio.formats import is_text
from echo_notes.minutes.export.document import Part
from echo_notes.minutes.export.formats import Format, exported
from echo_notes.minutes.typed_notes import typed_notes
from echo_notes.vault.details import read_details
from echo_notes.vault.importing import safe_name
from echo_notes.vault.links import obsidian_address
from echo_notes.web.context import Context, Flag, Text
from echo_notes.web.markdown import as_html
from echo_notes.web.minutes_view import minutes_view
from echo_notes.web.timelines import speaker_tracks, word_times

router = APIRouter(prefix="/recording")


@router.get("")
def recording(ctx: Context, path: str, template: str = "") -> Response:
    file = ctx.transcript(path)
    properties, source = file.properties(), file.find_recording()
    shared = {
        "file": file,
        "source": source,
        "audio": source if source and not is_text(source) else None,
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
        details=read_details(file),
        has_memory=ctx.has_memory,
        chat=file.chat(),
        notes=typed_notes(file),
        minutes=minutes_view(file, template, ctx.templates),
        templates=ctx.templates.readable(),
        default=ctx.settings.analysis.default_template,
    )


@router.post("/text")
def correct(
    ctx: Context, path: Text, turn: Text, text: Text, was: Text, overrules: Flag = False
) -> Response:
    ctx.editor(path).correct(turn, text, was, backs_up=overrules)
    ctx.notices[:] = [notice.removeprefix(f"{path}: ") for notice in ctx.notices]
    return ctx.done("saved")


@router.post("/speaker")
def reassign(ctx: Context, path: Text, turn: Text, text: Text, was: Text) -> Response:
    ctx.editor(path).reassign(turn, text, was)
    return ctx.done("saved")


@router.post("/rename")
def rename(ctx: Context, path: Text, speaker: Text, name: Text) -> Response:
    ctx.editor(path).rename(speaker, name)
    return ctx.done("saved")


@router.post("/merge")
def merge(ctx: Context, path: Text, speaker: Text, into: Text) -> Response:
    ctx.editor(path).merge(into, speaker)
    return ctx.done("saved")


@router.post("/reset")
def reset(ctx: Context, path: Text, speaker: Text) -> Response:
    ctx.editor(path).reset(speaker)
    return ctx.done("saved")


@router.post("/details")
def details(
    ctx: Context, path: Text, title: Text, date: Text, people: Text, project: Text
) -> Response:
    ctx.editor(path).details(title, date or None, people.splitlines(), project)
    return ctx.done("saved")


@router.post("/redo")
def redo(ctx: Context, path: Text) -> Response:
    ctx.vault.confined(path)
    ctx.state.jobs.add("redo", path, path)
    return ctx.done()


@router.post("/notes")
def notes(
    ctx: Context, path: Text, text: Text, was: Text, rewrites: Flag = False, template: Text = ""
) -> Response:
    """Save the user's notes, and with `rewrites` have the minutes follow them."""
    saved = ctx.editor(path).notes(text, was)
    if rewrites:
        ctx.state.jobs.add("analyze", path, path, *filter(None, [template]))
    return ctx.done("saved" if rewrites else "", text=saved)


@router.get("/export")
def export(
    ctx: Context,
    path: str,
    format: Format,
    part: Part | None = None,
    template: str = "",
    clips: bool = False,
) -> Response:
    file = ctx.transcript(path)
    name = quote(safe_name(f"{file.title.replace('/', ' ')}.{format}"), safe="")
    content = exported(file, format, part, template or None, clips)
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{name}"}
    headers["X-Notices"] = quote(" ".join(ctx.worded_notices))
    return Response(content, headers=headers, media_type="application/octet-stream")


@router.get("/print")
def printable(ctx: Context, path: str, part: Part, template: str = "") -> Response:
    page = exported(ctx.transcript(path), "html", part, template or None)
    policy = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'self'"
    return HTMLResponse(page, headers={"Content-Security-Policy": policy})


@router.get("/forget")
def preview_forgetting(ctx: Context, path: str) -> Response:
    preview = api.forget(ctx.vault.confined(path), ctx.state.root)
    return ctx.page("forget", path=path, preview=preview, is_processed=path.lower().endswith(".md"))


@router.post("/forget")
def forget(ctx: Context, path: Text, audio: Flag = False) -> Response:
    done = api.forget(ctx.vault.confined(path), ctx.state.root, audio, confirm=True)
    ctx.state.jobs.dismiss_about({path, *done.kept, *(change.path for change in done.changes)})
    ctx.state.decided.clear()  # Undo cannot bring back what has been forgotten
    return ctx.done(go="/")

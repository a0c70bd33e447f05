"""One recording: its player, minutes and transcript, and the edits to them."""

from urllib.parse import quote

from fastapi import APIRouter, Response

from echo_notes import api
from echo_notes.audio.formats import is_subtitles
from echo_notes.editing.api import Editor
from echo_notes.minutes.page import shown_minutes, tick_line
from echo_notes.minutes.template_store import Shelf
from echo_notes.speech.export import Format
from echo_notes.vault.links import obsidian_address
from echo_notes.web.markdown import as_html
from echo_notes.web.timelines import speaker_tracks, word_times
from echo_notes.web.visit import Flag, Text, Visit

router = APIRouter(prefix="/recording")


@router.get("")
def recording(visit: Visit, path: str) -> Response:
    file = visit.transcript(path)
    properties, source = file.properties(), file.find_recording()
    shared = {
        "file": file,
        "source": source,
        "audio": source if source and not is_subtitles(source) else None,
        "obsidian": obsidian_address(file.file),
    }
    if str(properties.get("status", "done")).lower() != "done":
        so_far = as_html(visit.vault, path, file.shown_speech())
        return visit.page("unfinished", **shared, so_far=so_far)
    transcript = file.read()
    return visit.page(
        "recording",
        **shared,
        transcript=transcript,
        warnings=[*file.warnings(), *filter(None, [properties.get("analysis_error")])],
        voices=speaker_tracks(transcript),
        word_times=word_times,
        minutes=as_html(visit.vault, path, shown_minutes(file), ticks=True),
        templates=Shelf(visit.vault).readable(),
    )


@router.post("/text")
def correct(
    visit: Visit, path: Text, turn: Text, text: Text, was: Text, overrules: Flag = False
) -> Response:
    _editor(visit, path).correct(turn, text, was, backs_up=overrules)
    visit.notices[:] = [notice.removeprefix(f"{path}: ") for notice in visit.notices]
    return visit.done("saved")


@router.post("/speaker")
def reassign(visit: Visit, path: Text, turn: Text, text: Text, was: Text) -> Response:
    _editor(visit, path).reassign(turn, text, was)
    return visit.done("saved")


@router.post("/rename")
def rename(visit: Visit, path: Text, speaker: Text, name: Text) -> Response:
    _editor(visit, path).rename(speaker, name)
    return visit.done("saved")


@router.post("/merge")
def merge(visit: Visit, path: Text, speaker: Text, into: Text) -> Response:
    _editor(visit, path).merge(into, speaker)
    return visit.done("saved")


@router.post("/reset")
def reset(visit: Visit, path: Text, speaker: Text) -> Response:
    _editor(visit, path).reset(speaker)
    return visit.done("saved")


@router.post("/tick")
def tick(visit: Visit, path: Text, line: Text, ticked: Flag) -> Response:
    tick_line(visit.transcript(path), line, ticked)
    return visit.done()


@router.post("/analyze")
def analyze(visit: Visit, path: Text, template: Text) -> Response:
    file, root = visit.transcript(path).file, visit.site.root
    subject = f"{path} · {template}"
    visit.site.jobs.add("analyze", subject, lambda: [api.analyze(file, root, [template])], False)
    return visit.done()


@router.get("/export")
def export(visit: Visit, path: str, format: Format) -> Response:
    file = visit.transcript(path)
    name = quote(f"{file.title}.{format}", safe="")
    return Response(
        api.export(file.file, format, visit.site.root),
        headers={"Content-Disposition": f"attachment; filename*=UTF-8''{name}"},
        media_type="application/octet-stream",
    )


@router.get("/forget")
def preview_forgetting(visit: Visit, path: str) -> Response:
    preview = api.forget(visit.vault.confined(path), visit.site.root)
    return visit.page("forget", path=path, preview=preview)


@router.post("/forget")
def forget(visit: Visit, path: Text, audio: Flag = False) -> Response:
    api.forget(visit.vault.confined(path), visit.site.root, audio, confirm=True)
    visit.site.decided.clear()  # Undo cannot bring back what has been forgotten
    return visit.done(go="/")


def _editor(visit: Visit, path: str) -> Editor:
    return Editor(visit.transcript(path).file, visit.site.root)

"""What the web app refuses, and the forms in which it serves audio."""

import html
import io
import re
import socket
import string

import httpx
import psutil
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from echo_notes import Editor, forget, read_transcript
from echo_notes.vault.blocks import escape
from echo_notes.vault.playable import playable
from echo_notes.web.markdown import as_html
from echo_notes.web.rendering import words
from echo_notes.web.routes.library import MAX_UPLOAD_BYTES
from tests.support.browser import App
from tests.support.notes import saved_transcript, snapshot, write
from tests.support.speech import tone, write_audio
from tests.support.systems import symlink


def test_only_its_owner_and_its_own_pages_get_in(cli, vault):
    app = App(cli)
    listening = [own.laddr.ip for own in psutil.Process(app.process.pid).net_connections()]
    assert set(listening) == {"127.0.0.1"}
    browser = httpx.Client(base_url=app.url, trust_env=False)
    assert browser.get("/").status_code == browser.get("/?token=é").status_code == 401
    assert browser.get(f"/review?token={app.token}&id=a").headers["location"] == "/review?id=a"
    assert browser.get("/").status_code == 200
    assert browser.get("/", headers={"Host": f"example.com:{app.port}"}).status_code == 403
    assert browser.get("/activity", headers={"Sec-Fetch-Site": "same-site"}).status_code == 403
    change = {"name": "notes.import_folder", "value": "Elsewhere"}
    for headers in {}, {"Origin": "null"}, {"Origin": "http://127.0.0.1:1"}:
        assert browser.post("/settings/set", json=change, headers=headers).status_code == 403
    assert cli.json("config", "get", "notes.import_folder") == "Recordings"
    assert browser.post("/settings/set", json=change, headers={"Origin": app.url}).is_success

    assert cli.json("ui")["url"] == app.link  # a second one only says where the first is
    app.process.terminate()
    assert app.process.wait(30) == 0 and app.process.stderr.read() == ""
    assert App(cli).link == app.link


def test_no_path_leads_out_of_the_vault(cli, vault, tmp_path):
    write_audio(tmp_path / "secret.wav", tone(1))
    (tmp_path / "secret.md").write_text("---\ntype: audio-transcript\n---\nclassified")
    write(vault, ".obsidian/secret.md", "classified")
    symlink(vault.path("out"), tmp_path)
    app = App(cli)
    for folder in "..", str(tmp_path), "out", ".obsidian", "a/../..", "\0":
        for route, name, suffix in [
            ("/audio", "path", "wav"),
            ("/open", "target", "md"),
            ("/recording", "path", "md"),
            ("/recording/export", "path", "md"),
        ]:
            reply = app.http.get(route, params={name: f"{folder}/secret.{suffix}", "format": "txt"})
            assert reply.is_client_error and "Unexpected" not in reply.text, (route, folder)
        assert app.http.post("/process", json={"path": f"{folder}/secret.wav"}).is_client_error
        assert app.http.post("/live/start", json={"note": f"{folder}/new"}).is_client_error


def test_a_bad_upload_leaves_nothing_behind(cli, vault, home):
    app, before = App(cli), snapshot(vault.root)
    for name, content, cause in [
        ("notes.md", b"text", "is unsupported"),
        ("../../empty.wav", b"", "empty.wav: The file is empty"),
        ("noise.m4a", b"no audio", "noise.m4a: Not audio or video"),
    ]:
        reply = app.http.post("/upload", params={"name": name}, content=content)
        assert cause in reply.json()["error"] and str(home) not in reply.text
    head = (
        f"POST /upload?name=a.wav HTTP/1.1\r\nHost: 127.0.0.1:{app.port}\r\n"
        f"Authorization: Bearer {app.token}\r\nContent-Length: {{}}\r\n\r\nRIFF"
    )
    with socket.create_connection(("127.0.0.1", app.port)) as cut_off:
        cut_off.sendall(head.format(1000).encode())
    with socket.create_connection(("127.0.0.1", app.port)) as huge:
        huge.sendall(head.format(MAX_UPLOAD_BYTES + 1).encode())
        assert huge.recv(100).startswith(b"HTTP/1.1 400")
    assert snapshot(vault.root) == before

    wav = write_audio(vault.path("a.wav"), tone(2)).read_bytes()
    part = app.http.get("/audio?path=a.wav", headers={"Range": "bytes=100-199"})
    assert (part.status_code, part.content) == (206, wav[100:200])


@pytest.mark.parametrize(
    ("name", "tracks", "options", "is_copied"),
    [
        *((f"a.{suffix}", 1, {}, False) for suffix in ("wav", "mp3", "m4a", "ogg", "webm", "flac")),
        ("streamed.webm", 1, {"streamed": True}, True),
        ("lossless.m4a", 1, {"codec": "alac"}, True),
        ("two-tracks.mp4", 2, {}, True),
        ("a.aiff", 1, {}, True),
    ],
)
def test_what_a_browser_cannot_play_or_seek_is_copied(vault, name, tracks, options, is_copied):
    file = write_audio(vault.path(name), *[tone(3)] * tracks, **options)
    served = playable(file)
    assert (served != file) == is_copied
    if is_copied:
        assert soundfile.info(io.BytesIO(served.read_bytes())).duration == pytest.approx(3, abs=0.1)
        forget(file, confirm=True)
        assert not served.exists()


def test_both_languages_have_the_same_words_and_blanks():
    def shape(language):
        return {
            (section, key): {part[1] for part in string.Formatter().parse(str(text))} - {None}
            for section, own in words(language).items()
            for key, text in own.items()
        }

    assert shape("en") == shape("zh")


@given(st.text("ab 中[]()<>!#|*_`\\&:/%-=^~\"'", min_size=1).filter(str.strip))
def test_escaped_speech_is_shown_as_it_was_said(vault, said):
    shown = str(as_html(vault, "note.md", escape(said))).strip()
    assert html.unescape(re.fullmatch("<p>([^<]*)</p>", shown)[1]) == " ".join(said.split())


@given(st.integers(0, 2), st.text("ab 中*[]%^>#-:\\", min_size=1).filter(str.strip))
def test_a_correction_changes_its_own_turn_alone(vault, place, text):
    file = saved_transcript(vault, "Ana: One.", "Ben: Two.", "Ana: Three.")
    turns, editor = file.read().utterances, Editor(file.file)
    editor.correct(turns[place].id, text)
    wanted = [" ".join(text.split()) if turn is turns[place] else turn.text for turn in turns]
    assert [turn.text for turn in file.read().utterances] == wanted


def test_turns_without_ids_or_names_can_be_edited(vault):
    body = "## Segment 1 (00:00-03:00)\n\nOne,\ntwo.\n\n## Segment 2 (03:00-06:00)\n\n"
    body += "**Speaker 2** Three. %%a\nb%% Four.\n\n**04:00-05:00**\n\nFive."
    marks = "<!-- echo-notes-transcript:{} -->"
    text = f"---\nstatus: done\n---\n{marks.format('start')}\n{body}\n{marks.format('end')}\n"
    file = write(vault, "a.transcript.md", text.replace("\n", "\r\n"))

    for place, name in enumerate(["Ana", "Ben", "Cy"]):
        Editor(file).reassign(read_transcript(file).utterances[place].id, name)
        Editor(file).correct(read_transcript(file).utterances[place].id, f"Said by {name}.")
    read = read_transcript(file)
    assert [(read.speaker_name(u.speaker_id), u.text, u.start_s) for u in read.utterances] == [
        ("Ana", "Said by Ana.", 0),
        ("Ben", "Said by Ben.", 180),
        ("Cy", "Said by Cy.", 240),
    ]
    assert b"%%a\r\nb%%" in file.read_bytes()

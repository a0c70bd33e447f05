"""What `watch` and the sweep take, the schedules, and the service files."""

import configparser
import json
import os
import shlex
import time
from datetime import datetime
from errno import EACCES
from importlib.resources import files
from unittest.mock import patch

import pytest
from typer.main import get_command

from echo_notes.automation.discovery import RecordingFinder
from echo_notes.cli import app
from echo_notes.core.checkpoints import clear_older_than
from echo_notes.core.progress import listening
from echo_notes.core.settings.loading import load_settings
from echo_notes.recording.dictation.markers import new_block
from echo_notes.vault.forgotten import mark_forgotten
from echo_notes.vault.recording import Recording
from tests.support.command import LIMIT_S, wait_for
from tests.support.engine import api, log_of, runs_of
from tests.support.notes import write
from tests.support.speech import speak, tone, write_audio
from tests.support.speech_server import SpeechServer
from tests.support.stages import transcribed

SCHEDULED = {"sweep", "apply_inbox", "clear_checkpoints", "index", "report"}


def finder(vault, only_new=True, **sections):
    automation = {"settle_s": 0} | sections.pop("automation", {})
    return RecordingFinder(vault, load_settings({"automation": automation, **sections}), only_new)


def taken(finder):
    """Every ready recording, as if each got its run."""
    found = []
    while ready := next(finder.scan(), None):
        finder.mark_done(ready)
        found.append((ready.path, ready.note))
    return found


def record(vault, path, hertz=440):
    return write_audio(vault.path(path), tone(2, hertz))


def test_watch_takes_what_is_new_once_and_the_sweep_takes_the_rest(vault):
    record(vault, "old.wav", 300), record(vault, "linked later.wav", 400)
    watcher = finder(vault)
    assert taken(watcher) == []
    record(vault, "new.WAV", 500), record(vault, "码头 [1].m4a", 600)
    write(vault, "Day.md", "![[linked later.wav]]\n```\n![[old.wav]]\n```\n[[old.wav#t=1|00:01]]")
    write(vault, "Day.sync-conflict-20260101-A.md", "![[linked later.wav]]")
    for junk in "a.txt", ".b.m4a.icloud", "export.srt", ".trash/c.wav":
        write(vault, junk, "x")
    record(vault, "Dictation 20260601100000.webm", 700)
    record(vault, "memo.wav", 800)
    entry = new_block("abc", datetime(2026, 6, 1)).write("", "![[memo.wav]]")
    write(vault, "Dictations/Day.md", entry)
    expected = {("linked later.wav", "Day.md"), ("new.WAV", None), ("码头 [1].m4a", None)}
    assert set(taken(watcher)) == expected
    vault.path("new.WAV").rename(vault.path("renamed.wav"))
    assert taken(finder(vault)) == []
    assert taken(finder(vault, only_new=False)) == [("old.wav", None)]


def test_a_recording_that_another_program_holds_is_named_and_taken_once_it_is_free(vault):
    watcher, notices = finder(vault), []
    held = PermissionError(EACCES, "Permission denied", str(record(vault, "held.wav")))
    reading = patch("echo_notes.automation.discovery.content_hash", side_effect=held)
    with reading, listening(notices.append):
        assert taken(watcher) == taken(watcher) == []
    assert len(notices) == 1 and "held.wav" in notices[0].message
    assert taken(watcher) == [("held.wav", None)]


@pytest.mark.parametrize(
    "note",
    [
        "\ufeff---\r\necho_notes_private: true\r\n---\r\n![[a.wav]]",
        "---\necho_notes_disable_automation: true\nbroken: [\n---\n![[a.wav]]",
        "---\recho_notes_private: true\r---\r![[a.wav]]",
        "#echo-notes-no-auto\n![call](a.wav)",
    ],
)
def test_a_flagged_note_keeps_its_recording_out_also_for_other_notes(vault, note):
    watcher = finder(vault)
    record(vault, "a.wav")
    write(vault, "Private.md", note), write(vault, "Open.md", "![[a.wav]]")
    assert taken(watcher) == []
    write(vault, "Private.md", "")
    assert taken(watcher) == [("a.wav", "Open.md")]


def test_a_forgotten_recording_is_not_taken(vault):
    record(vault, "a.wav", 300), record(vault, "b.wav", 400)
    mark_forgotten(vault, Recording.read(vault, "b.wav").id)
    assert taken(finder(vault, only_new=False)) == [("a.wav", None)]


def test_confirmation_mode_stops_only_uploads(vault):
    record(vault, "a.wav")
    asking = {"only_new": False, "privacy": {"confirm_uploads": True}}
    with SpeechServer("ollama") as server:
        assert taken(finder(vault, transcription=server.settings(), **asking)) == []
    assert taken(finder(vault, **asking)) == [("a.wav", None)]


@pytest.mark.parametrize("suffix", [".m4a", ".wav", ".ogg"])
def test_a_file_from_the_inbox_is_taken_only_when_whole(vault, tmp_path, suffix):
    whole = write_audio(tmp_path / f"whole{suffix}", tone(4)).read_bytes()
    (inbox := tmp_path / "inbox").mkdir()
    watcher, said = finder(vault, automation={"inbox": str(inbox)}), []
    with listening(lambda progress: said.append(progress.text)):
        for part in b"", whole[: len(whole) // 2]:
            (inbox / f"memo{suffix}").write_bytes(part)
            assert taken(watcher) == [] and not vault.files
    assert len(said) == 2 and all("looked at again when it changes" in text for text in said)
    (inbox / f"memo{suffix}").write_bytes(whole)
    assert taken(watcher) == [(f"Recordings/memo{suffix}", None)]
    (inbox / f"memo{suffix}").rename(inbox / f"renamed{suffix}")
    assert taken(watcher) == [] and len(vault.files) == 1


def test_a_run_that_watch_did_not_see_end_is_taken_again(vault, tmp_path):
    (inbox := tmp_path / "inbox").mkdir()
    write_audio(inbox / "memo.ogg", speak("Good morning."))
    watcher = finder(vault, automation={"inbox": str(inbox)})
    watcher.begin(ready := next(watcher.scan()))
    with SpeechServer("ollama") as server:
        transcribed(vault, ready.path, **server.settings())
    assert taken(finder(vault, automation={"inbox": str(inbox)})) == [(ready.path, None)]
    assert taken(finder(vault, automation={"inbox": str(inbox)})) == []


def test_a_file_must_stay_the_same_for_a_while(vault, monkeypatch):
    watcher, start = finder(vault, automation={"settle_s": 5}), time.monotonic()
    for passed_s, hertz, expected in (0, 300, 0), (4, 400, 0), (8, None, 0), (10, None, 1):
        monkeypatch.setattr("time.monotonic", lambda passed_s=passed_s: start + passed_s)
        if hertz:
            os.utime(record(vault, "a.wav", hertz), (hertz, hertz))
        assert len(taken(watcher)) == expected


def test_only_old_checkpoints_are_cleared(home):
    for name, days in ("old", 15), ("young", 13):
        (folder := home / "checkpoints" / name).mkdir(parents=True)
        (folder / "chunk.json").touch()
        for path in folder / "chunk.json", folder:
            os.utime(path, (then := time.time() - days * 86_400, then))
    assert clear_older_than(14) == 1
    assert [folder.name for folder in (home / "checkpoints").iterdir()] == ["young"]


def test_watch_handles_a_link_and_a_phones_file_and_not_its_own_output(cli, vault, tmp_path):
    (inbox := tmp_path / "inbox").mkdir()
    with SpeechServer() as server:
        env = server.environment() | {"ECHO_NOTES_AUTOMATION__SETTLE_S": "0.5"}
        watch = cli.start("watch", "--json", env=env | {"ECHO_NOTES_AUTOMATION__INBOX": str(inbox)})
        assert "Watching" in watch.stderr.readline()
        assert "watched already" in cli.run("watch", status=1).stderr
        write(vault, "Day.md", "![[call.ogg]]\n")
        write_audio(vault.path("call.ogg"), speak("Good morning."))
        write_audio(inbox / "memo.m4a", speak("The budget is ready."))
        outcomes = [json.loads(watch.stdout.readline()) for _ in range(2)]
        time.sleep(2)
        watch.terminate()
        assert watch.communicate(timeout=LIMIT_S)[0] == "" and watch.returncode == 0
    sources = {(outcome["source"], outcome["note"]) for outcome in outcomes if outcome["analyses"]}
    assert sources == {("call.ogg", "Day.md"), ("Recordings/memo.m4a", None)}
    assert ".transcript|" in vault.path("Day.md").read_text()
    assert len(server.requests) == len(runs_of(vault)) == 2


def test_a_schedule_is_off_until_set_then_outlives_the_engine_and_fires(cli, vault):
    def schedules():
        found = api("POST", "/deployments/filter", {})
        return {d["entrypoint"].rpartition(".")[2]: d["schedules"] for d in found if d["schedules"]}

    service = cli.start("engine", "start", "--foreground")
    assert "is running" in service.stdout.readline()
    assert schedules().keys() == SCHEDULED
    assert not any(each["active"] for listed in schedules().values() for each in listed)
    vault.register()
    write_audio(vault.path("old.ogg"), speak("Good morning."))
    with SpeechServer("ollama") as server:
        settings = {"transcription": server.settings(), "automation": {"settle_s": 0}}
        mine = {"active": True, "parameters": {"vault": vault.id, "settings": settings}}

        def change(**fields):
            [schedule] = schedules()["sweep"]
            path = f"/deployments/{schedule['deployment_id']}/schedules/{schedule['id']}"
            api("PATCH", path, fields)

        try:
            change(**mine, schedule={"cron": "0 3 29 2 *", "timezone": "Asia/Shanghai"})
            service.terminate()
            assert service.wait(LIMIT_S) == 0 and not cli.json("engine", "status")["running"]
            [kept] = schedules()["sweep"]
            assert mine.items() <= kept.items() and kept["schedule"]["timezone"] == "Asia/Shanghai"

            change(schedule={"interval": 8})
            wait_for(lambda: server.requests)
        finally:
            change(active=False)
        wait_for(lambda: all(run["state_type"] == "COMPLETED" for run in runs_of(vault)))
    assert "status: done" in vault.path("old/old.transcript.md").read_text()
    listed = cli.json("tasks", "--vault", vault.root)
    assert sorted(run["flow"] for run in listed) == ["process", "sweep"]
    newest = next(run["id"] for run in listed if run["flow"] == "sweep")
    assert f"{newest}  completed  sweep" in cli.run("tasks").stdout
    sweep = next(run for run in runs_of(vault) if run["auto_scheduled"])
    wait_for(lambda: "Started 1 runs." in str(log_of(sweep["id"])))


def test_the_service_files_name_commands_that_exist():
    commands = []
    for unit in (files("deployments") / "systemd").iterdir():
        (parsed := configparser.ConfigParser(interpolation=None)).read_string(unit.read_text())
        commands.append(shlex.split(parsed["Service"]["ExecStart"])[1:])
    assert len(commands) == 2
    for words in commands:
        command = get_command(app)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        command.make_context("echo-notes", words)

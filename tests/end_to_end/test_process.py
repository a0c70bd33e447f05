"""The main job through the installed command and the real engine."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import httpx

from tests.support.command import wait_for
from tests.support.engine import runs_of, tasks_of
from tests.support.notes import saved_transcript, snapshot, vtt, write

EXAMPLE = Path(__file__).parents[2] / "examples" / "vault"
DECISION = "Ana: We decided to move the launch to September."


def test_the_example_vault_gets_a_transcript_and_cited_minutes(cli, vault):
    shutil.copytree(EXAMPLE, vault.root, dirs_exist_ok=True)
    [outcome] = cli.json("process", vault.root)
    page = vault.path(outcome["transcript"]).read_text()
    decisions = page.split("### Decisions")[1].split("###")[0]
    assert "limit advertising" in decisions and "[[#^t" in decisions
    assert "recorded_at: 2026-06-01T10:00:00" in page
    assert vault.path("Launch meeting.md").read_text().count(".transcript|") == 1

    [run] = runs_of(vault)
    assert run["deployment_id"] and str(vault.root) not in json.dumps(run["parameters"])
    wait_for(
        lambda: sum(task["name"].startswith("transcribe chunk") for task in tasks_of(run["id"])) > 1
    )

    before = snapshot(vault.root)
    assert cli.json("process", vault.root)[0]["transcription"] == "reused"
    assert snapshot(vault.root) == before


def test_each_bad_file_is_named_and_the_batch_goes_on(cli, vault, tmp_path):
    write(vault, "empty.m4a", b"")
    write(vault, "text.mp3", "This is no audio.")
    write(vault, "lost.md", "![[gone.wav]]")
    write(vault, "twins.md", "![[twin.vtt]]")
    write(vault, "broken.md", "---\ntitle: [\n---\n![[one/twin.vtt]]")
    for folder in "one", "two":
        write(vault, f"{folder}/twin.vtt", vtt(f"Ana: I am number {folder}."))
    outside = tmp_path / "-$(x) [1] #会议.vtt"
    outside.write_text(vtt(DECISION))
    bad = {
        "empty.m4a": "empty",
        "text.mp3": "not audio",
        "lost.md": "not in the vault",
        "twins.md": "ambiguous",
        "broken.md": "Broken frontmatter",
        "nowhere.wav": "No such file",
    }
    *failed, good = cli.json("process", *bad, outside, status=1)
    for (name, cause), outcome in zip(bad.items(), failed, strict=True):
        assert name in outcome["error"] and cause.lower() in outcome["error"].lower()
    assert good["analyses"] == {"work-minutes": "written"} and outside.exists()
    assert vault.path(good["source"]).read_bytes() == outside.read_bytes()


def test_the_python_api_does_the_same_without_importing_prefect(cli, vault):
    write(vault, "Note.md", "![[a.vtt]] ![[b.vtt]]")
    write(vault, "a.vtt", vtt("Ben: Hello."))
    write(vault, "b.vtt", vtt(DECISION))
    script = (
        "import sys, echo_notes\n"
        "[outcome] = echo_notes.transcribe('Note.md', audio='B')\n"
        "print(echo_notes.analyze(outcome.transcript).analyses, 'prefect' in sys.modules)\n"
        "print(echo_notes.export(outcome.transcript, 'txt'))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=vault.root, text=True)
    assert printed.split("\n")[:2] == ["{'work-minutes': 'written'} False", f"[00:00] {DECISION}"]
    assert not vault.path("a").exists()


def test_help_and_export_import_no_prefect(cli, vault):
    file = saved_transcript(vault, DECISION)
    for arguments in ["--help"], ["export", file.path]:
        imported = cli.run(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
        assert "typer" in imported and "prefect" not in imported


def test_a_wrong_call_exits_with_2(cli, vault):
    file = saved_transcript(vault, DECISION)
    assert "no format" in cli.run("export", file.path, "--format", "doc", status=2).stderr
    assert "Not a transcript" in cli.run("analyze", "meeting.vtt", status=2).stderr
    assert "no such vault" in cli.run("process", "x.wav", "--vault", "nowhere", status=2).stderr


def test_the_engine_is_on_loopback_and_needs_its_password(cli, home):
    url = cli.json("engine", "start")["url"]
    assert url.startswith("http://127.0.0.1:") and cli.json("engine", "status")["running"]
    assert httpx.post(f"{url}/api/flow_runs/filter", trust_env=False).status_code in (401, 403)
    assert httpx.get(f"{url}/api/admin/settings", trust_env=False).status_code == 401
    assert os.name == "nt" or home.stat().st_mode & 0o077 == 0

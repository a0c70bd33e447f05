"""Models for `maintain` and `translate`, and ways to run them without the engine."""

import json
import re

from echo_notes.core.outcome import Maintenance
from echo_notes.core.plans import run_directly
from echo_notes.core.settings.loading import load_settings
from echo_notes.notes.wiki import plan
from echo_notes.notes.wiki.raw import choose_raw
from tests.support.chat_server import ChatServer
from tests.support.stages import OPEN_GATE


def point(quote, page="wiki/Databases.md", section="Facts", text=None):
    return {"quote": quote, "text": text or f"Known: {quote}", "page": page, "section": section}


def file_each_line(instructions, material):
    """A line about Atlas goes on that project's page, and any other in the wiki."""
    lines = (line.rpartition(": ")[2] for line in json.loads(material)["text"].splitlines())
    places = {True: ("projects/Atlas.md", "Decisions"), False: ("wiki/Databases.md", "Facts")}
    return {"points": [point(line, *places["Atlas" in line]) for line in lines]}


def shout(instructions, material):
    """Capitals stand for another language, so whatever reached the model shows."""
    lines = json.loads(material)["lines"]
    return {"lines": [line | {"text": line["text"].upper()} for line in lines]}


def chat_model(monkeypatch, answer):
    server = ChatServer(answer=answer)
    for name, value in server.environment("chat").items():
        monkeypatch.setenv(name, value)
    return server


def maintained(vault, *wanted, result=None, **options):
    settings, result = load_settings(), result or Maintenance()
    vault.clear_listing()
    call = plan.MaintenanceRequest(
        vault, settings, choose_raw(vault, settings.upkeep, wanted), **options
    )
    with plan.plan_maintenance(call, OPEN_GATE, result) as refinement:
        for note in refinement.notes:
            with refinement.plan_note(note) as drafts:
                run_directly(drafts)
                refinement.write_pages(drafts)
    return result


def text_of(vault, path):
    """Without the points' markers."""
    return re.sub(r" <!-- echo-notes-point:.*? -->", "", vault.path(path).read_bytes().decode())


def contents(vault):
    files = (path for path in vault.root.rglob("*") if path.is_file())
    return {path.relative_to(vault.root).as_posix(): path.read_bytes() for path in files}

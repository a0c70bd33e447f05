import shutil
from pathlib import Path

import pytest

import echo_notes
from echo_notes.core.checkpoints import Checkpoints, checkpoint_root
from echo_notes.core.errors import UsageError
from echo_notes.core.settings import NoteSettings
from echo_notes.core.settings.loading import save_setting
from echo_notes.core.stored import write_stored
from echo_notes.core.writer import keep_revision
from echo_notes.minutes.typed_notes import save_typed_notes
from echo_notes.search.api import Recall
from echo_notes.speech.imports.intake import find_sources
from echo_notes.speech.speakers.paths import voices_folder
from echo_notes.speech.speakers.prints import RecordingPrints
from echo_notes.vault.folder import Vault
from echo_notes.vault.forgotten import is_forgotten
from tests.support.memory import (
    POSTGRES,
    PRIYA,
    approved,
    edit,
    entry_for,
    extracted,
    meeting,
    new_memory,
    page,
    showing,
    tick,
)
from tests.support.notes import files_holding, snapshot, vtt, write
from tests.support.stages import analysed, transcribed

MARKER = "Zebrafish"
AUDIO, NOTE = "Calls/2026-03-09 Atlas.vtt", "Plans.\n![[2026-03-09 Atlas.vtt]]\nMore plans.\n"


def copy_as_conflict(file):
    shutil.copy(file, file.with_name(f"{file.stem}.sync-conflict-20260310-0900-AB{file.suffix}"))


def fill_every_store(vault):
    """Leaves the marker wherever words of a recording can be, beside another meeting's."""
    memory = new_memory(vault)
    meeting(vault, "2026-03-02", POSTGRES, PRIYA)
    lines = [
        f"Ben: We decided to use {MARKER} for the invoices.",
        f"Speaker 2: I'll send the {MARKER} quote by Friday.",
        f"Ben: Chen is our new head of {MARKER} research.",
        f"Ben: We decided to hire a {MARKER} keeper.",
    ]
    write(vault, AUDIO, vtt(*lines))
    write(vault, "Plans.md", NOTE)
    file = transcribed(vault, AUDIO, "Plans.md").file
    analysed(file)
    extracted(file)
    own = [entry for entry in memory.entries() if MARKER in entry.value]
    memory.approve(*(entry.id for entry in own[:-1]), note=MARKER)
    memory.relate(own[0].id, "conflicts", approved(memory, POSTGRES), note=MARKER)
    memory.alias("Dana", own[1].subject)
    tick(page(vault, "actions"), MARKER)
    package = vault.path(memory.context().path)
    keep_revision(file.file)
    relations = page(vault, "systemDir") / "echo-memory-relations.json"
    pages = (page(vault, key) for key in ("inbox", "actions", "timelineAggregation"))
    for original in file.file, vault.path(own[0].review), relations, *pages:
        copy_as_conflict(original)
    checkpoint = checkpoint_root() / Checkpoints(file.read().recording_id, "memory").key(1)
    checkpoint.parent.mkdir(parents=True)
    checkpoint.write_text(MARKER)
    assert MARKER in Recall(vault.root).search(MARKER)[0].text
    voices = voices_folder(file.read().recording_id)
    write_stored(
        voices / "prints.json", RecordingPrints(transcript=MARKER, prints=[], made_from={})
    )
    return memory, file, package


@pytest.mark.parametrize("link_style", ["wiki", "markdown"])
def test_the_marker_is_nowhere_afterwards_and_the_rest_stays(vault, home, link_style):
    save_setting("notes.link_style", link_style)
    vault = Vault(vault.root, NoteSettings(link_style=link_style))
    memory, file, package = fill_every_store(vault)
    assert len(files_holding(vault.root, MARKER)) > 20 and len(files_holding(home, MARKER)) == 4
    before = snapshot(vault.root)
    preview = echo_notes.forget(vault.path(AUDIO), audio=True)
    assert not preview.removed and snapshot(vault.root) == before
    listed = {vault.path(c.path) for c in preview.changes if not Path(c.path).is_absolute()}
    assert listed >= set(files_holding(vault.root, MARKER))
    save_setting("memory.rebuild", "on-request")
    assert echo_notes.forget(vault.path(AUDIO), audio=True, confirm=True).removed
    assert files_holding(vault.root, MARKER) == files_holding(home, MARKER) == []
    assert files_holding(home, MARKER[2:].lower()) == []  # nor as a word of the index
    assert files_holding(vault.root, "Atlas.transcript") == files_holding(vault.root, "Dana") == []
    assert not file.file.parent.exists() and vault.path("Plans.md").read_text() == NOTE
    assert [entry.status for entry in memory.entries()] == ["approved", "pending"]
    assert showing(vault, "Postgres") and memory.relations() == []
    assert "Postgres" in package.read_text() and "Included: 1\n" in package.read_text()


def test_the_recording_stays_unless_asked_and_folders_pass_it_over(vault, home):
    _, file, _ = fill_every_store(vault)
    recording_id = file.read().recording_id
    assert echo_notes.forget(file.file, confirm=True).kept == [AUDIO]
    assert files_holding(vault.root, MARKER) == [vault.path(AUDIO)]
    vault.clear_listing()
    assert is_forgotten(vault, recording_id)
    assert AUDIO not in [source.path for source in find_sources(vault, [vault.root])]
    assert [source.path for source in find_sources(vault, [vault.path(AUDIO)])] == [AUDIO]
    echo_notes.forget(vault.path(AUDIO), audio=True, confirm=True)
    assert files_holding(vault.root, MARKER) == []


@pytest.mark.parametrize(
    "mishap", ["transcript deleted", "transcript moved", "renamed", "draft kept", "review damaged"]
)
def test_forgetting_after_a_mishap(vault, home, mishap):
    memory, file, _ = fill_every_store(vault)
    if mishap == "transcript deleted":
        file.file.unlink()
    elif mishap == "transcript moved":
        file.file.rename(vault.path("Renamed.transcript.md"))
    elif mishap == "renamed":
        keep_revision(file.file.rename(vault.path("Call notes.md")))
        memory.entries()
    elif mishap == "draft kept":
        [pending] = [entry for entry in memory.entries("pending") if MARKER in entry.value]
        edit(page(vault, "inbox"), f" ^{pending.id}", f" soon ^{pending.id}")
        memory.approve(pending.id)
    else:
        edit(vault.path(memory.entries()[-1].review), '"reviews"', '"reviews')
    echo_notes.forget(vault.path(AUDIO), audio=True, confirm=True)
    assert files_holding(vault.root, MARKER) == files_holding(home, MARKER) == []


def test_a_repeat_of_what_is_forgotten_comes_up_for_review(vault):
    memory = new_memory(vault)
    first = meeting(vault, "2026-03-02", POSTGRES)
    meeting(vault, "2026-03-09", POSTGRES)
    approved(memory, POSTGRES, "2026-03-02")
    echo_notes.forget(first.file, confirm=True)
    assert entry_for(memory, POSTGRES).status == "pending" and not showing(vault, "Postgres")


@pytest.mark.parametrize("wrong", ["Note.md", "missing.m4a", "missing.transcript.md"])
def test_what_is_no_recording_is_refused(vault, wrong):
    write(vault, "Note.md", "Mine.")
    with pytest.raises(UsageError):
        echo_notes.forget(vault.path(wrong), vault.root, confirm=True)


def test_it_works_without_memory_and_spares_a_similar_name(vault):
    write(vault, "a.vtt", vtt(f"Ben: {MARKER} it is."))
    write(vault, "a.b.vtt", vtt("Ben: Something else."))
    transcribed(vault, "a.vtt")
    other = transcribed(vault, "a.b.vtt").file
    echo_notes.forget(vault.path("a.vtt"), confirm=True)
    assert files_holding(vault.root, MARKER) == [vault.path("a.vtt")] and other.file.exists()


def test_the_users_notes_stay_and_their_places_are_named(vault):
    write(vault, AUDIO, vtt("Ben: We start."))
    write(vault, "Plans.md", NOTE)
    file = transcribed(vault, AUDIO, "Plans.md").file
    assert echo_notes.forget(file.file).notes_in == ["Plans.md"]
    save_typed_notes(file, f"Ask about {MARKER}")
    for confirm in False, True:
        assert echo_notes.forget(file.file, confirm=confirm).notes_in == [file.path, "Plans.md"]
    assert MARKER in file.file.read_text()

from datetime import date, timedelta

import pytest

import echo_notes
from echo_notes.chat.api import Chat
from echo_notes.core.errors import EchoNotesError, UsageError
from echo_notes.core.settings.loading import load_settings
from echo_notes.engine.launch import Launcher
from echo_notes.notes.report.api import report
from echo_notes.notes.report.week import find_week
from echo_notes.notes.translation.notes import Original
from echo_notes.notes.translation.plan import find_language
from echo_notes.notes.wiki.pages import Pages
from echo_notes.search.api import Recall
from echo_notes.speech.imports.intake import find_sources
from echo_notes.vault.privacy import is_private
from tests.support.memory import POSTGRES, PRIYA, approved, edit, meeting, new_memory
from tests.support.notes import files_holding, saved_transcript, snapshot, write
from tests.support.stages import OPEN_GATE, analysed, write_copy
from tests.support.systems import IS_WINDOWS
from tests.support.upkeep import chat_model, file_each_line, maintained, shout

LINES = "Ana: We decided to use Zebrafish & sons.", "Ben: I'll send the Zebrafish quote by Friday."


def held(vault, day, *lines, name="Atlas"):
    analysed(file := saved_transcript(vault, *lines, path=f"{name} {day}.vtt", recorded_at=day))
    return file


@pytest.mark.parametrize(
    "given", ["last", "Last week", "上周", "2026-w10", "2026年3月8日", "2 Mar 2026"]
)
def test_a_week_runs_from_monday_to_sunday(given):
    assert find_week(given, date(2026, 3, 9)) == (date(2026, 3, 2), date(2026, 3, 8))


@pytest.mark.parametrize("given", ["soon", "2026-02", "2026-W60", "2026-03-16", "2026-02-30"])
def test_what_is_no_past_week_is_refused(given):
    with pytest.raises(UsageError):
        find_week(given, date(2026, 3, 9))


def test_it_holds_that_week_and_what_is_still_open(vault):
    memory = new_memory(vault)
    held(vault, "2026-02-25", "Ana: We decided to rent.", "Chen: I'll book the room by Monday.")
    done = held(vault, "2026-03-04", "Chen: I'll call the bank by Monday.", name="Bank")
    edit(done.file, "- [ ]", "- [x]")
    held(vault, "2026-03-08", *LINES, name="Atlas" if IS_WINDOWS else "<b>Atlas")
    held(vault, "2026-03-09", "Ana: We decided to wait.")
    meeting(vault, "2026-03-02", POSTGRES, PRIYA)
    approved(memory, POSTGRES)
    write(vault, "raw/Talk.md", "Vacuum frees dead rows.\n")
    for name, created in ("New", "2026-03-04T12:00:00.000Z"), ("Old", "2026-02-04T12:00:00.000Z"):
        write(
            vault, f"{name}.md", f"---\nid: {name}\namem: true\ncreated: {created}\n---\n# {name}\n"
        )
    made = report("2026-W10", vault.root)
    week = made.week
    assert [atom.title for atom in week.atomic_notes] == ["New"]
    assert [day.meetings for day in week.days] == [1, 0, 1, 0, 0, 0, 1]
    lists = week.decisions, week.actions, week.earlier_actions, week.learned, week.pending
    words = "Zebrafish & sons", "Zebrafish quote", "book the room", "Postgres", "heads security"
    note, page = (vault.path(path).read_text() for path in (made.markdown, made.html))
    for (only,), word in zip(lists, words, strict=True):
        assert word in only.text.replace("Book", "book") and word[1:] in note
        assert word[1:].replace("&", "&amp;") in page
    assert "[[raw/Talk|Talk]]" in note and "█" in note and "#^t10000|00:10]]" in note
    assert page.count("<rect") == 3 and "<b>" not in page
    assert not [own for own in find_sources(vault, [vault.root]) if own.note == made.markdown]
    assert made.markdown not in [hit.path for hit in Recall(vault.root).search("Zebrafish")]


def test_writing_it_again_keeps_the_users_words(vault):
    made = report(vault=vault.root)
    before, note = snapshot(vault.root), vault.path(made.markdown)
    assert report(vault=vault.root) == made and snapshot(vault.root) == before
    note.write_text(note.read_text().replace("None.", "Inside.", 1) + "\nOutside.\n")
    file = held(vault, str(date.today()), *LINES)
    edit(file.file, "---\n", "---\necho_notes_private: true\n")
    report(vault=vault.root)
    assert "Outside." in (text := note.read_text()) and "Zebrafish" in text and is_private(text)
    assert [".backup-" in file.name for file in files_holding(vault.root, "Inside.")] == [True]
    vault.path(made.html).write_text("<p>Mine")
    with pytest.raises(EchoNotesError, match="in the way"):
        report(vault=vault.root)


def test_a_folder_outside_the_vault_is_refused(vault):
    with pytest.raises(UsageError, match="Outside the vault"):
        report(vault=vault.root, folder="../elsewhere")


def test_forget_reaches_reports_pages_undo_and_translations(vault, home, monkeypatch):
    lines = "Ana: We decided to use Zebrafish for Atlas.", "Ben: Zebrafish keeps 12 replicas."
    file = held(vault, str(date.today()), *lines, name="raw/Call")
    write(vault, "raw/Talk.md", "Vacuum frees dead rows.\n")
    answered = Chat(vault.root).say("What did we decide to use?").page
    with chat_model(monkeypatch, file_each_line) as server:
        maintained(vault)
        server.answer, week = shout, report(vault=vault.root).markdown
        for path in file.path, week, week.replace(".md", ".de.md"), answered, "wiki/Databases.md":
            vault.clear_listing()
            original = Original.read(vault, path)
            translator = original.translator(find_language("de"), load_settings().chat, OPEN_GATE)
            write_copy(original, translator, force=False)
    note = vault.path(week)
    note.write_text(f"{note.read_text()}\nMy thoughts.\n")
    assert len(files_holding(vault.root, "ZEBRAFISH")) == 5
    vault.clear_listing()
    assert not [hit for hit in Recall(vault.root).search("Zebrafish", 50) if ".de." in hit.path]
    assert "wiki/Databases.de.md" in Pages(vault, load_settings().upkeep).closed
    assert {".md", ".html"} == {f.suffix for f in files_holding(vault.path("outputs"), "Zebrafish")}
    assert "transcript#^" in vault.path("projects/Atlas.md").read_text()
    echo_notes.forget(file.file, vault.root, audio=True, confirm=True)
    for folder in vault.root, home:
        assert files_holding(folder, "Zebrafish") == files_holding(folder, "ZEBRAFISH") == []
    assert note.read_text().endswith("My thoughts.\n") and not files_holding(vault.root, "Atlas")
    assert "Vacuum" in vault.path("wiki/Databases.md").read_text()


def test_the_command_and_the_scheduled_flow_write_it(cli, vault):
    held(vault, str(date.today() - timedelta(7)), *LINES)
    vault.register()
    with Launcher() as launcher:
        outcome = launcher.run("report", "report", {"vault": vault.id})
    assert "Zebrafish" in vault.path(outcome["note"]).read_text()
    printed = cli.json("report", "--week", "last")
    assert printed["markdown"] == outcome["note"] and len(printed["week"]["meetings"]) == 1

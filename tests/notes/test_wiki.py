import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from echo_notes.core.errors import EchoNotesError, UsageError
from echo_notes.core.outcome import Maintenance
from echo_notes.core.settings.features import UpkeepSettings
from echo_notes.notes.wiki import plan
from echo_notes.notes.wiki.api import check_pages, maintain, undo_maintenance
from echo_notes.notes.wiki.journal import Patch
from echo_notes.notes.wiki.points import add_lines, find_points, point_line, remove_points
from echo_notes.notes.wiki.raw import choose_raw
from echo_notes.vault.links import find_links
from echo_notes.vault.privacy import is_private
from tests.support.command import wait_for
from tests.support.memory import edit
from tests.support.notes import files_holding, snapshot, write
from tests.support.systems import symlink
from tests.support.upkeep import chat_model, contents, file_each_line, maintained, point, text_of

VACUUM, ATLAS = "Vacuum frees dead rows", "Atlas stores invoices in Postgres"
RAW = f"---\ntags: [db]\n---\n# Talk\n\n{VACUUM}.\n\n{ATLAS}.\n"
WIKI, PROJECT = "wiki/Databases.md", "projects/Atlas.md"
OWN = "\ufeff# Databases\r\n\r\n## Facts\r\n\r\nMine.\r\n\r\n## Later\r\n\r\n```\r\n## Facts\r\n```"


@pytest.fixture
def server(monkeypatch, vault):
    write(vault, "raw/Talk.md", RAW)
    with chat_model(monkeypatch, file_each_line) as server:
        yield server


def line(said, source="Talk"):
    return f"- Known: {said}. — “{said}” ([[raw/{source}|{source}]])"


def test_a_section_is_patched_with_its_source_and_every_other_byte_stays(vault, server):
    write(vault, WIKI, OWN)
    raw = snapshot(vault.path("raw"))
    result = maintained(vault)
    assert text_of(vault, WIKI) == OWN.replace("Mine.\r\n", f"Mine.\r\n\r\n{line(VACUUM)}\r\n")
    assert text_of(vault, PROJECT).endswith(f"# Atlas\n\n## Decisions\n\n{line(ATLAS)}\n")
    assert [(page.path, page.action) for page in result.pages] == [
        (WIKI, "edit"),
        (PROJECT, "create"),
    ]
    assert "[[projects/Atlas|Atlas]]" in text_of(vault, "wiki/index.md")
    assert snapshot(vault.path("raw")) == raw


def test_what_is_unchanged_is_skipped_however_it_is_saved_or_moved(vault, server):
    maintained(vault)
    vault.path("raw/Talk.md").unlink()
    write(vault, "raw/old/Talk.md", "\ufeff" + RAW.replace("\n", "\r\n").replace("db", "sql"))
    before = snapshot(vault.root)
    assert [source.status for source in maintain(vault=vault.root).sources] == ["unchanged"]
    assert snapshot(vault.root) == before and len(server.requests) == 1


def test_an_edited_note_replaces_only_its_own_unedited_points(vault, server):
    write(vault, "raw/Talk.md", f"{RAW}\nIndexes cost writes.\n\nReplicas lag behind.\n")
    maintained(vault)
    edit(vault.path(WIKI), "Known: Indexes", "I checked: Indexes")
    write(vault, WIKI, remove_points(vault.path(WIKI).read_text(), lambda p: "Replicas" in p.line))
    write(vault, "raw/Talk.md", f"{ATLAS}.\n\nReplicas lag behind.\n\nBackups need testing.\n")
    (change,) = maintained(vault).pages
    checked = line("Indexes cost writes").replace("Known", "I checked")
    assert text_of(vault, WIKI).endswith(f"## Facts\n\n{checked}\n{line('Backups need testing')}\n")
    assert (change.removed, change.kept) == ([line(VACUUM)], [checked])


def test_a_page_or_note_that_changes_while_the_model_works_is_not_written(vault, server):
    page = write(vault, WIKI, "# Databases\n")
    for file in page, vault.path("raw/Talk.md"):
        server.fault = lambda _, file=file: (
            file.write_text(f"{file.read_text()}\nMine too.\n") and None
        )
        with pytest.raises(EchoNotesError, match=f"{file.name}: It was changed meanwhile"):
            maintained(vault)
        assert page.read_text() == "# Databases\n\nMine too.\n" and not vault.path(PROJECT).exists()


@pytest.mark.parametrize(
    "aim",
    [
        "raw/Talk.md",
        "wiki/../raw/x.md",
        "/x.md",
        "wiki/.hidden/x",
        "wiki/index.md",
        "wiki/out/x",
        "",
    ],
)
def test_a_draft_aimed_elsewhere_fails_its_note_and_no_other(vault, server, aim):
    write(vault, "raw/Zed.md", "Replicas lag behind.\n")
    vault.path("wiki").mkdir()
    symlink(vault.path("wiki/out"), vault.path("raw"))
    stray = {"points": [point(ATLAS, PROJECT), point(VACUUM, aim)]}
    server.answer = lambda *asked: stray if VACUUM in asked[1] else file_each_line(*asked)
    with pytest.raises(EchoNotesError, match=r"raw/Talk.md: The model aimed a draft outside"):
        maintained(vault, result=(result := Maintenance()))
    assert [source.status for source in result.sources] == ["failed", "refined"]
    notes = {path for path in contents(vault) if path.endswith(".md")}
    assert notes == {"raw/Talk.md", "raw/Zed.md", WIKI, "wiki/index.md"}


def test_a_point_needs_its_quote_and_figures_in_the_note(vault, server):
    made_up = [point("Nobody wrote this"), point(VACUUM, text="It frees 40% of rows")]
    server.answer = lambda *_: {"points": made_up}
    with pytest.raises(EchoNotesError, match="None of the model's points"):
        maintained(vault)
    made_up.append(point(VACUUM.upper(), "Data: bases?", "## Facts", "See [[x]] <!-- y"))
    assert maintained(vault).sources[0].dropped == 2
    text = vault.path("wiki/Data bases.md").read_text()
    assert [link.target for link in find_links(text)] == ["raw/Talk"] and f"“{VACUUM}”" in text


def test_the_model_sees_related_pages_and_nothing_private(vault, server):
    write(vault, "wiki/Upkeep.md", "## Cleaning\n\nDead rows pile up.\n")
    write(vault, "wiki/Cooking.md", "Salt the pasta.\n")
    write(vault, "wiki/Vacuum.md", "#echo-notes-private Zebrafish rows.\n")
    write(vault, "raw/Diary.md", "#echo-notes-private Zebrafish again.\n")
    assert [source.status for source in maintained(vault).sources] == ["private", "refined"]
    (sent,) = map(json.loads, server.finished())
    offer = {"page": "wiki/Upkeep.md", "sections": ["Cleaning"], "says": "Dead rows pile up."}
    assert sent["pages"] == [offer] and "Zebrafish" not in sent["text"]
    edit(vault.path("raw/Talk.md"), "[db]", "[echo-notes-private]")
    maintained(vault)
    assert is_private(text_of(vault, WIKI)) and not vault.path("wiki/index.md").exists()


def test_undo_restores_the_bytes_or_keeps_what_was_edited_since(vault, server):
    write(vault, WIKI, OWN)
    first = contents(vault)
    maintained(vault)
    write(vault, "raw/Talk.md", f"{ATLAS}.\n\nBackups need testing.\n")
    second = contents(vault)
    maintained(vault)
    third = contents(vault)
    assert undo_maintenance(vault.root, preview=True).pages and contents(vault) == third
    undo_maintenance(vault.root)
    assert contents(vault) == second
    write(vault, "raw/Talk.md", RAW)
    undo_maintenance(vault.root)
    assert contents(vault) == first
    maintained(vault)
    edit(vault.path(WIKI), "Mine.", "Mine, edited.")
    edit(vault.path(PROJECT), "Known", "Sure")
    assert [len(page.kept) for page in undo_maintenance(vault.root).pages] == [1, 0]
    assert "Sure" in text_of(vault, PROJECT) and VACUUM not in text_of(vault, WIKI)
    assert "Mine, edited." in text_of(vault, WIKI)
    with pytest.raises(EchoNotesError, match="nothing to undo"):
        undo_maintenance(vault.root)


@pytest.mark.parametrize("writes", [0, 1, 2])
def test_a_run_that_dies_between_two_writes_is_finished_by_the_next(
    vault, server, monkeypatch, writes
):
    server.answer = lambda *_: {"points": [point(VACUUM), point(VACUUM, PROJECT)]}
    left = iter(range(writes))

    def dying(write):
        def once_more(*arguments):
            if next(left, None) is None:
                raise KeyboardInterrupt
            write(*arguments)

        return once_more

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(plan, "replace_page", dying(plan.replace_page))
        patched.setattr(plan, "write_stored", dying(plan.write_stored))
        maintained(vault)
    maintained(vault)
    assert [text_of(vault, path).count("Known") for path in (WIKI, PROJECT)] == [1, 1]


def test_notes_are_chosen_by_path_or_name_and_a_miss_is_never_all(vault):
    paths = ["raw/2026-03-01 Postgres tuning.md", "raw/a/Redis.md", "raw/a/數據庫筆記.md"]
    for path in [*paths, "raw/index.md", "Other.md"]:
        write(vault, path, "Text.")

    def chosen(*wanted):
        return choose_raw(vault, UpkeepSettings(), wanted)

    assert chosen() == paths and chosen("raw/a") == paths[1:]
    assert chosen("postgres") == chosen("Postgress tuning") == chosen(paths[0]) == paths[:1]
    assert chosen("[[redis]]", "数据库") == paths[1:]
    for miss in "Kafka", "2026-03-02 Postgres tuning", "", "Other.md", "?":
        with pytest.raises(UsageError):
            chosen(miss)


def test_broken_links_and_orphans_are_reported_without_a_model(vault):
    write(vault, "wiki/A.md", "[[B]] [[A]]\n\n`[[Code]]` [[Gone|x]] [call](tel:123)\n")
    write(vault, "wiki/B.md", "[c](../projects/C%20c.md)\n")
    write(vault, "projects/C c.md", "[[Nowhere#part]]\n")
    write(vault, "wiki/D.md", b"\xff\xfe")
    health = check_pages(vault.root)
    found = [(link.path, link.line, link.target) for link in health.broken_links]
    assert found == [("projects/C c.md", 1, "Nowhere"), ("wiki/A.md", 3, "Gone")]
    assert (health.orphans, health.unreadable) == (["wiki/A.md"], ["wiki/D.md"])


def test_refining_needs_a_model(vault):
    write(vault, "raw/Talk.md", RAW)
    with pytest.raises(UsageError, match=r"config set chat\.provider"):
        maintain(vault=vault.root)


PIECES = ["# T", "## Facts", "### Sub", "## Other", "- item", "text", "", "> quote"]


@given(st.lists(st.sampled_from(PIECES)), st.sampled_from(["\n", "\r\n"]), st.text(min_size=1))
def test_a_point_is_one_line_that_is_found_again_and_can_be_taken_back(lines, ending, said):
    before = ending.join(lines)
    new = point_line(said, said[::-1], "[[raw/x|x]]", "p", "")
    after = add_lines(before, "Facts", [new])
    (found,) = find_points(after)
    assert (found.line, found.is_edited, found.source) == (new, False, "raw/x")
    assert not find_points(after.replace("[[raw/x|x]]", "[[moved/y|x]]"))[0].is_edited
    rest = iter(after.splitlines())
    assert all(own in rest for own in lines if own)
    assert Patch.between("p", before, after).undone(after) == before


def test_the_command_previews_survives_a_kill_and_undoes(cli, vault, server, home):
    write(vault, "raw/Zed.md", "Zebrafish replicas lag behind.\n")
    before = contents(vault)
    assert f"+ {line(VACUUM)[2:]}" in cli.run("maintain", "talk", "--preview").stdout
    assert contents(vault) == before
    server.fault = server.stall
    running = cli.start("maintain")
    wait_for(lambda: len(server.requests) == 2)
    running.kill()
    running.wait()
    edit(vault.path(WIKI), "Known", "My own words")
    server.fault = lambda request: None
    result = cli.json("maintain")
    assert [source["status"] for source in result["sources"]] == ["unchanged", "refined"]
    edited = line(VACUUM).replace("Known", "My own words")
    assert text_of(vault, WIKI).endswith(
        f"## Facts\n\n{edited}\n{line('Zebrafish replicas lag behind', 'Zed')}\n"
    )
    assert [json.loads(sent)["note"] for sent in server.finished()] == ["Talk", "Zed"]
    assert files_holding(home / "engine", "Zebrafish") == []
    cli.run("maintain", "--undo")
    assert text_of(vault, WIKI).endswith(f"## Facts\n\n{edited}\n")

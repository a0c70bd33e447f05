"""Vault paths under the rules of Windows, and on disks that ignore a name's spelling."""

import os
import unicodedata
from pathlib import Path, PureWindowsPath

import pytest

from echo_notes.core.errors import UsageError
from echo_notes.core.files import fold
from echo_notes.core.settings import Settings
from echo_notes.vault import folder
from echo_notes.vault.folder import find_vault
from echo_notes.vault.importing import safe_name
from echo_notes.vault.links import possible_targets
from tests.support.command import Command
from tests.support.systems import linux_only

DECOMPOSED = unicodedata.normalize("NFD", "Café.md")


@pytest.fixture
def windows_rules(monkeypatch):
    monkeypatch.setattr(folder, "PurePath", PureWindowsPath)
    monkeypatch.setattr(folder, "_IS_WINDOWS", True)


@pytest.mark.parametrize(
    "path", [r"..\a.md", r"a\..\..\b", "C:a.md", "C:/a.md", r"\a", "//pc/a/b", "a/C:b", "a/.. /b"]
)
def test_no_path_leads_out_on_windows(vault, windows_rules, path):
    with pytest.raises(UsageError, match="Not inside the vault"):
        vault.path(path)


@pytest.mark.parametrize("path", [r"a\.git\x", "ab.md::$DATA", "a.md.", "OBSIDI~1/app.json", "NUL"])
def test_a_page_cannot_use_a_files_other_names_on_windows(vault, windows_rules, path):
    with pytest.raises(UsageError, match="Hidden"):
        vault.confined(path)
    assert vault.confined("Calls/Q3 ~1 hour.md") == vault.root / "Calls/Q3 ~1 hour.md"


def test_a_link_that_looks_like_a_drive_leads_nowhere_on_windows(vault, windows_rules):
    assert possible_targets(vault, "Q: budget.m4a", "Note.md") == []


def test_no_file_or_folder_gets_a_devices_name(vault):
    assert safe_name("aux.m4a") == "aux_.m4a"
    refused = Command(vault.root).run("config", "set", "notes.import_folder", "a/Con", status=2)
    assert "Windows cannot store this name" in refused.stderr


@pytest.fixture
def loose_disk(monkeypatch):
    """The disks of macOS and Windows are like this already."""

    def exists(path):
        found = Path(Path(path).anchor)
        for name in Path(path).parts[1:]:
            found = next((own for own in found.iterdir() if fold(own.name) == fold(name)), None)
            if not found:
                return False
        return True

    if not os.path.lexists(__file__.swapcase()):
        monkeypatch.setattr(os.path, "lexists", exists)


def test_a_file_and_a_vault_have_the_one_spelling_of_the_disk(vault, loose_disk):
    (vault.root / "Calls").mkdir()
    (vault.root / "Calls/Standup.md").touch()
    shouted = vault.root.with_name("VAULT")
    assert vault.relative(shouted / "calls/standup.MD") == "Calls/Standup.md"
    assert vault.relative(vault.root / "calls/New.md") == "Calls/New.md"
    assert find_vault(shouted, (), Settings()).id == vault.id


@pytest.mark.skipif(os.name == "nt", reason="Windows tells Unicode forms apart.")
def test_a_composed_name_finds_the_decomposed_file(vault, loose_disk):
    (vault.root / DECOMPOSED).touch()
    assert vault.relative(vault.root / "Café.md") == DECOMPOSED


@linux_only("disks, which tell spellings apart")
def test_two_spellings_stay_two_files_where_the_disk_has_both(vault):
    for name in "ab.md", "AB.MD":
        (vault.root / name).touch()
    given = ["ab.md", "AB.MD", "Ab.md"]
    assert [vault.relative(vault.root / name) for name in given] == given

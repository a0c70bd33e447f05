"""What differs between systems: processes, private folders, held files, names and consoles."""

import errno
import io
import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from echo_notes.cli.terminal import typed_arguments, use_utf8_streams
from echo_notes.core import files, supported, writer
from echo_notes.core.errors import explain
from echo_notes.core.files import is_reserved, unreserved
from echo_notes.core.system import end_tree, make_private, start_apart
from tests.support.command import Command, wait_for
from tests.support.systems import IS_WINDOWS, windows_only

PARENT = """
import subprocess, sys
child = subprocess.Popen([sys.executable, "-IS", "-c", "import time; time.sleep(600)"])
print(child.pid, flush=True)
child.wait()
"""


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_tree_ends_with_all_that_it_started():
    with start_apart([sys.executable, "-IS", "-c", PARENT], stdout=subprocess.PIPE) as parent:
        child = int(parent.stdout.readline())
        assert not has_ended(child)
        end_tree(parent.pid)
    wait_for(lambda: has_ended(child))


def test_a_private_folder_is_closed_to_others(tmp_path):
    (folder := tmp_path / "open").mkdir(mode=0o755)
    make_private(folder)
    if IS_WINDOWS:
        import win32security as security

        found = security.GetFileSecurity(str(folder), security.DACL_SECURITY_INFORMATION)
        entries = found.GetSecurityDescriptorDacl()
        accounts = {str(entries.GetAce(n)[-1]) for n in range(entries.GetAceCount())}
        assert len(accounts - {"PySID:S-1-5-18"}) == 1 and "PySID:S-1-1-0" not in accounts
    else:
        assert folder.stat().st_mode & 0o777 == 0o700


@pytest.fixture
def held(tmp_path, monkeypatch):
    """A note that another program holds open, and what happens during each pause of ours."""
    (note := tmp_path / "note.md").write_text("first")
    during_pauses, replace = [], os.replace

    def refusing(source, target):  # as a network share does; Windows needs no help
        if Path(target) == note and not holder.closed:
            raise OSError(errno.EBUSY, os.strerror(errno.EBUSY), str(source))
        replace(source, target)

    def pause(_):
        if during_pauses:
            during_pauses.pop(0)()

    if not IS_WINDOWS:
        monkeypatch.setattr(os, "replace", refusing)
    monkeypatch.setattr(files, "sleep", pause)
    with note.open("a") as holder:
        yield note, holder, during_pauses


def test_a_held_note_is_written_once_it_is_let_go_with_what_was_saved_meanwhile(held):
    note, holder, during_pauses = held
    during_pauses += [lambda: holder.write(", typed"), holder.close]
    writer.update(note, lambda text: f"{text}, ours")
    assert [file.read_text() for file in note.parent.iterdir()] == ["first, typed, ours"]


def test_a_note_that_stays_held_is_named_and_stays_whole(held, home):
    note, holder, _ = held
    with pytest.raises(OSError) as raised:
        writer.write_text(note, "ours")
    assert str(explain(raised.value)).startswith(f"{note}: Another program has it open")
    holder.close()
    writer.write_text(home / "elsewhere.txt", "any")
    assert [file.read_text() for file in note.parent.iterdir()] == ["first"]


@windows_only
def test_a_held_file_is_deleted_once_it_is_let_go(held):
    note, holder, during_pauses = held
    during_pauses.append(holder.close)
    files.delete_file(note)
    assert holder.closed and not note.exists()


@pytest.mark.parametrize(
    ("name", "stored"),
    [("CON", "CON_"), ("nul.tar.gz", "nul_.tar.gz"), ("com1 .md", "com1_ .md"), ("Conan", "Conan")],
)
def test_a_devices_name_is_changed(name, stored):
    assert unreserved(name) == stored and not is_reserved(f"Calls/{stored}")
    assert is_reserved(f"Calls/{name}") == (name != stored)


def test_a_pipe_gets_utf8_whatever_the_code_page(monkeypatch):
    streams = [io.TextIOWrapper(io.BytesIO(text.encode()), "cp1252") for text in ("会议", "", "")]
    for name, stream in zip(["stdin", "stdout", "stderr"], streams, strict=True):
        monkeypatch.setattr(sys, name, stream)
    use_utf8_streams()
    print(sys.stdin.read(), end="", flush=True)
    assert streams[1].buffer.getvalue().decode() == "会议"


@windows_only
def test_paths_are_expanded_and_text_stays(tmp_path, monkeypatch):
    (tmp_path / "a.m4a").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["", "*.m4a", "~/Vault", "100%PATH%", "2 * 3?"])
    assert typed_arguments() == ["a.m4a", f"{Path.home()}/Vault", "100%PATH%", "2 * 3?"]


@pytest.mark.parametrize(
    ("system", "advice"),
    [
        (("win32", "amd64", 10, 64), None),
        (("darwin", "arm64", 23, 64), None),
        (("linux", "aarch64", 0, 64), None),
        (("win32", "win32", 10, 32), "install a 64-bit one"),
        (("win32", "arm64", 10, 64), "install the x64 one"),
        (("win32", "amd64", 6, 64), "upgrade it"),
        (("darwin", "x86_64", 24, 64), "for Intel"),
        (("darwin", "arm64", 22, 64), "upgrade it"),
        (("freebsd14", "amd64", 0, 64), "This is freebsd14"),
    ],
)
def test_which_systems_are_refused(system, advice):
    refusal = supported.refusal(*system)
    assert advice in refusal if advice else refusal is None


def test_on_an_unsupported_system_the_first_command_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(supported.struct, "calcsize", lambda _: 4)
    said = Command(tmp_path).run("init", "Vault", status=2).stderr
    assert "needs 64-bit Python" in said and not list(tmp_path.iterdir())

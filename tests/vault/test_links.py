import pytest
from hypothesis import given
from hypothesis import strategies as st

from echo_notes.speech.imports.intake import find_sources
from echo_notes.vault.folder import Vault
from echo_notes.vault.links import find_links, format_link, insert_below, resolve
from echo_notes.vault.sources import InputFile
from tests.support.notes import write
from tests.support.systems import IS_WINDOWS

SIGNS = "aZ 会é[]()#^%&'`.-_" + ("" if IS_WINDOWS else '|"<>\\?*:')
names = st.text(st.sampled_from(SIGNS), min_size=1, max_size=12).filter(
    lambda name: not name.startswith(".")
)


@pytest.mark.parametrize(
    "link",
    [
        "![[My call.m4a]]",
        "[[audio/My call.m4a|the call]]",
        "![[my CALL.M4A#t=10]]",
        "![](audio/My%20call.m4a)",
        '[call](<../audio/My call.m4a> "Title")',
        "| a | b |\n|-|-|\n| ![[My call.m4a\\|x]] | c |",
        "\ufeff---\r\na: b\r\n---\r\n- item\r\n\t- ![[My call.m4a]]\r\n",
    ],
)
def test_each_link_syntax_leads_to_the_recording(vault, link):
    write(vault, "audio/My call.m4a", b"x")
    note = write(vault, "notes/Note.md", link)
    assert find_sources(vault, [note]) == [InputFile("audio/My call.m4a", "notes/Note.md")]


@pytest.mark.parametrize(
    "text",
    [
        "```\n![[a.mp3]]\n```",
        "`![[a.mp3]]`",
        "%% ![[a.mp3]] %%",
        "<!--\n![[a.mp3]]\n-->",
        "![](https://example.com/a.mp3)",
    ],
)
def test_code_comments_and_addresses_hold_no_link(text):
    assert not list(find_links(text))


@given(name=names, style=st.sampled_from(["wiki", "markdown"]))
def test_a_written_link_leads_to_its_file(vault, name, style):
    styled = Vault(vault.root, vault.notes.model_copy(update={"link_style": style}))
    file = write(styled, f"audio/{name}.ogg", b"x")
    [link] = find_links(format_link(styled, f"audio/{name}.ogg", "notes/Note.md", "▶", "#t=3"))
    assert resolve(styled, link.target, "notes/Note.md") == f"audio/{name}.ogg"
    file.unlink()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("![[a.ogg]]", "![[a.ogg]]\n[[t]]"),
        ("x\r\n![[a.ogg]] y\r\n![[a.ogg]]", "x\r\n![[a.ogg]] y\r\n[[t]]\r\n![[a.ogg]]"),
        ("> - ![[a.ogg]]\n", "> - ![[a.ogg]]\n>   [[t]]\n"),
        ("[[t|mine]]\n![[a.ogg]]", "[[t|mine]]\n![[a.ogg]]"),
    ],
)
def test_one_link_goes_below_the_audio(vault, before, after):
    write(vault, "a.ogg", b"x")
    write(vault, "t.md", "")
    for text in before, after:
        assert insert_below(vault, text, "Note.md", "a.ogg", "t.md", "[[t]]") == after

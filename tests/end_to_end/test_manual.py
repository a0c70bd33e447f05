"""The manual is true: its examples run, and its commands, settings and links exist."""

import io
import re
import shlex
from pathlib import Path
from urllib.parse import unquote

import pytest
from markdown_it import MarkdownIt
from typer.main import get_command

from echo_notes.cli import app
from echo_notes.core.settings import Settings
from tests.support.command import Command
from tests.support.speech import join, speak, write_audio

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
ARTICLE = """<title>Sourdough</title><article><h1>Sourdough</h1>
<p>Sourdough rises because wild yeast ferments the sugars in flour and gives off carbon dioxide.
Lactic acid bacteria in the starter give the bread its sour taste and help it to keep.</p>
<p>Gluten forms when wheat flour is mixed with water, and it traps the gas that makes a loaf light.
Rye flour forms little gluten, so rye bread is denser than bread that is made from wheat.</p>
<p>Steam in the oven keeps the crust soft during the first minutes of baking. A loaf that is baked
with steam can therefore expand further before its crust sets.</p></article>"""
DEFAULTS = {"speakers": "list", "minutes": "list", "chat": "say"}
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def tokens(page, kind):
    blocks = MarkdownIt().enable("table").parse(page.read_text())
    every = (token for block in blocks for token in [block, *(block.children or ())])
    return [token for token in every if token.type == kind]


def examples(page, language):
    return [fence.content for fence in tokens(page, "fence") if fence.info == language]


def commands(page):
    lines = "".join(examples(page, "sh")).replace("\\\n", " ").splitlines()
    for line in [*lines, *(span.content for span in tokens(page, "code_inline"))]:
        if found := re.search(r"(?:^|=\S+ |[|&] )echo-notes ([^|&]+)", line):
            yield shlex.split(found[1], comments=True)


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_the_week_and_the_python_examples_run(cli, tmp_path, monkeypatch, capsys):
    downloads = tmp_path / "Downloads"
    downloads.mkdir()
    said = "We decided to move the launch to September.", "I will send the plan by Friday."
    write_audio(downloads / "call.m4a", join(*map(speak, said), pause_s=1))
    (downloads / "article.html").write_text(ARTICLE)
    (tmp_path / "Vault").mkdir()

    week, command, printed = examples(ROOT / "docs/daily-use.md", "sh"), Command(tmp_path), ""
    for line in "".join(week).replace("~/", f"{tmp_path}/").splitlines():
        program, *arguments = shlex.split(line)
        assert program in ("cd", "echo-notes")
        if program == "cd":
            command = Command(*arguments)
        else:
            printed += command.run(*arguments).stdout
    assert re.search(r"“.*September.*” — \[\[\S+call\.transcript#\^t\d+\|00:00", printed)
    assert "September" in (downloads / "call.srt").read_text()
    written = "".join(note.read_text() for note in (tmp_path / "Vault").rglob("*.md"))
    assert "amem: true" in written and "Gluten forms" in written

    (downloads / "call.m4a").rename(tmp_path / "call.m4a")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.stdin", io.StringIO("y\n" * 9))
    exec("".join(example for page in PAGES for example in examples(page, "python")), {})
    assert "September" in capsys.readouterr().out


@each_page
def test_its_commands_and_options_exist(page):
    for words in commands(page):
        command = get_command(app)
        while words and words[0] in getattr(command, "commands", ()):
            command = command.commands[words.pop(0)]
        if words and command.name in DEFAULTS:
            command = command.commands[DEFAULTS[command.name]]
        assert not (words and words[0].islower() and hasattr(command, "commands")), words
        options = {name for own in command.params for name in (*own.opts, *own.secondary_opts)}
        given = {word for word in words if re.fullmatch(r"--[\w-]+", word)}
        assert given <= options | {"--help"}, command.name


@each_page
def test_its_settings_exist(page):
    sections = {name: field.annotation for name, field in Settings.model_fields.items()}
    named = re.findall(r"(?:`|config set )([a-z]+)\.([a-z_]+)[` ]", page.read_text())
    files = {"py", "md", "json", "toml", "css"}
    settings = [(name, key) for name, key in named if name in sections and key not in files]
    assert [own for own in settings if own[1] not in sections[own[0]].model_fields] == []


@each_page
def test_its_links_lead_somewhere(page):
    links = [token.attrs["href"] for token in tokens(page, "link_open")]
    links += [token.attrs["src"] for token in tokens(page, "image")]
    for link in (unquote(link) for link in links if "://" not in link):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_every_command_and_page_is_listed():
    listed = " ".join(span.content for span in tokens(ROOT / "docs/commands.md", "code_inline"))
    assert set(get_command(app).commands) <= set(listed.split())
    assert [page.name for page in PAGES[1:] if page.name not in PAGES[0].read_text()] == []

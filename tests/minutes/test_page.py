"""How minutes read, where their citations lead, and what becomes of pages from earlier."""

import re
import shutil
from pathlib import Path

import pytest

from echo_notes.core.evidence import Quotes
from echo_notes.core.lines import Line, Section
from echo_notes.core.settings import NoteSettings
from echo_notes.editing import names
from echo_notes.editing.turns import correct, reassign
from echo_notes.memory.api import Memory
from echo_notes.minutes.page import (
    Analysis,
    read_analyses,
    save_analysis,
    shown_minutes,
    written_by,
)
from echo_notes.minutes.rendering import without_fields, without_possible
from echo_notes.minutes.revision import revise_minutes
from echo_notes.minutes.template_store import TemplateStore
from echo_notes.search.api import Recall
from echo_notes.search.documents import read_document
from echo_notes.vault.blocks import Block, is_edited
from echo_notes.vault.folder import Vault
from echo_notes.vault.transcript_file import TranscriptFile
from echo_notes.vault.transcript_format import TRANSCRIPT_BLOCK, is_edited_transcript
from echo_notes.web.markdown import as_html
from tests.support.notes import saved_transcript

ITEM = Block("echo-notes-analysis-item", "work-minutes")
TALK = (
    "Ana: The tests are late. We decided to move the launch to September.",
    "Speaker 2: I will write the release notes by Friday.",
    "Speaker 2: We could also order a banner.",
)
PAGE = """\
## Launch plan with Speaker 2

**Date**: 1 June 2026 · **People**: Ana, Speaker 2

### Summary

- The launch slips. — Ana [[#^t0|00:00]], Speaker 2 [[#^t10000|00:10]], [[#^t20000|00:20]]

### Topics

#### Launch date

Late tests hold it up. — Ana [[#^t0|00:00]]

#### Work for Speaker 2

Speaker 2 takes the notes. — Speaker 2 [[#^t10000|00:10]]

### Decisions

- The launch moves to September. — Ana [[#^t0|00:00]]

### Actions

- [ ] Write the release notes. (Owner: Speaker 2; Due: by Friday, 2026-06-05) \
— Speaker 2 [[#^t10000|00:10]]

### Risks

Nothing was found.

### Open questions

Nothing was found.

> [!possible]- Possibly also
> - Decisions · Hire a zeppelin. · _not found in the transcript; a name in it was not said there_
> - Actions · Fetch a zeppelin. (Owner: Speaker 2) — Speaker 2 [[#^t20000|00:20]] \
· _nobody took it on there_

_Work minutes, written by Qwen3-4B (local) on 2 June 2026._

> [!info]- Details
> - [echo_notes_analysis_template_id:: work-minutes]
> - [echo_notes_analysis_template_name:: Work minutes]
> - [echo_notes_analysis_template_version:: 1]
> - [echo_notes_analysis_provider:: local]
> - [echo_notes_analysis_model:: Qwen3-4B]
> - [echo_notes_analysis_generated_at:: 2026-06-02T11:00:00.000]"""


def write_minutes(file, **changes):
    transcript, template = file.read(), TemplateStore(file.vault).load("work-minutes")
    quotes = "tests are late", "move the launch", "release notes by Friday", "order a banner"
    late, move, notes, banner = map(Quotes(transcript).locate, quotes)

    def line(text, *evidence, **details):
        return Line(text=text, evidence=tuple(filter(None, evidence)), **details)

    due = {"due": "by Friday", "due_date": "2026-06-05"}
    lines = {
        "summary": [line("The launch slips.", late, move, notes, banner)],
        "topics": [
            line("Late tests hold it up.", late, topic="Launch date"),
            line("Speaker 2 takes the notes.", notes, topic="Work for Speaker 2"),
        ],
        "decisions": [line("The launch moves to September.", move)],
        "actions": [line("Write the release notes.", notes, owner_id="s2", **due)],
    }
    possible = {
        "decisions": [line("Hire a zeppelin.", doubts=("words", "name"))],
        "actions": [line("Fetch a zeppelin.", banner, owner_id="s2", doubts=("action",))],
    }
    analysis = Analysis(
        made_from="0",
        provider="local",
        model="Qwen3-4B",
        generated_at="2026-06-02T11:00:00.000",
        title="Launch plan with Speaker 2",
        speakers=transcript.names,
        sections=[
            Section(
                heading=own.heading,
                kind=own.kind,
                lines=lines.get(own.kind, ()),
                possible=possible.get(own.kind, ()),
            )
            for own in template.sections
        ],
    )
    save_analysis(file, transcript, template, analysis.model_copy(update=changes))
    file.vault.clear_listing()
    return file


@pytest.fixture
def file(vault):
    return write_minutes(saved_transcript(vault, *TALK))


@pytest.fixture
def earlier(vault):
    """As the release before wrote it: ids on the labels, and citations that play."""
    shutil.copytree(Path(__file__).parents[1] / "support/earlier", vault.path("meeting"))
    return TranscriptFile(vault, "meeting/meeting.transcript.md")


def text_of(file):
    return file.file.read_bytes().decode()


def page_of(file):
    return ITEM.read(text_of(file)).rpartition("\n> <!-- echo-notes-lines")[0]


def edit(file, old, new):
    assert old in text_of(file)
    file.file.write_bytes(text_of(file).replace(old, new).encode())


def rename(file, old, new):
    names.rename(file, old, new)
    revise_minutes(file)


def previews(file):
    """What Obsidian shows for each id: the paragraph that it ends."""
    paragraphs = re.split(r"\n\n+", TRANSCRIPT_BLOCK.read(text_of(file)))
    found = (re.fullmatch(r"(?s)(.*) \^([\w-]+)", own) for own in paragraphs)
    return {own[2]: own[1] for own in found if own}


def test_the_page_reads_as_minutes_and_each_citation_previews_its_words(file):
    assert page_of(file) == PAGE
    assert previews(file) == {f"t{n * 10000}": own.split(": ")[1] for n, own in enumerate(TALK)}
    assert "\n**Ana (00:00-00:08)** [[meeting.vtt#t=0|▶]]\n\nThe tests" in text_of(file)
    assert written_by(file, TemplateStore(file.vault).load("work-minutes")) == "local"


def test_builtin_minutes_keep_the_title_and_say_what_they_are(file):
    page = page_of(write_minutes(file, provider="builtin", title=""))
    assert page.startswith("## Launch plan") and "highlights only" in page
    assert "`analysis.provider` to `local`" in page


def test_the_users_title_wins_and_stays_text(file):
    edit(file, '\ntitle: "Launch plan with Speaker 2"', '\ntitle: "My [[own]] #1"')
    assert page_of(write_minutes(file)).startswith("## My \\[\\[own\\]\\] \\#1\n")


def test_the_summary_comes_first_and_a_topic_without_a_name_under_no_other(file):
    summary, topics, *rest = read_analyses(file).by_template["work-minutes"].sections
    lines = topics.lines[0], topics.lines[1].model_copy(update={"topic": None})
    write_minutes(file, sections=(topics.model_copy(update={"lines": lines}), *rest, summary))
    assert re.search(
        r"(?s)### Summary.*### Topics\n\n- Speaker 2 takes.*#### Launch", page_of(file)
    )


def test_chinese_labels_and_markdown_links(vault):
    chinese = Vault(vault.root, NoteSettings(language="zh", link_style="markdown"))
    rename(file := write_minutes(saved_transcript(chinese, *TALK)), "Speaker 2", "李明")
    page = page_of(file)
    assert "**日期**：2026年6月1日 · **参会人**：Ana，李明\n" in page and "未找到" in page
    assert "（负责人：李明；截止时间：by Friday，2026-06-05） — 李明 [00:10](#^t10000)\n" in page
    assert "> [!possible]- 可能还有\n" in page
    assert 'data-at="9.5"' in as_html(chinese, file.path, page)
    found = read_document(chinese, file.path).passages
    assert [own.start_s for own in found if own.kind == "minutes"] == [0, 0, 10, 0, 10]


def test_what_is_only_possible_feeds_no_other_page(file, vault):
    memory, recall = Memory(vault.root), Recall(vault.root)
    memory.init("Me")
    memory.rebuild()
    [actions] = [path.read_text() for path in vault.root.rglob("*Actions*.md")]
    brief = recall.markdown(recall.brief("Speaker 2"))
    passages = [own for own in read_document(vault, file.path).passages if own.kind == "minutes"]
    for text in (
        actions,
        brief,
        without_possible(without_fields(shown_minutes(file)["work-minutes"])),
        str(passages),
    ):
        assert "release notes" in text and "zeppelin" not in text and "echo_notes_" not in text
    for text in actions, brief:
        assert "Speaker 2 [[meeting/meeting.transcript#^t10000|00:10]]" in text
    assert len(passages) == 5
    assert (passages[-1].speaker, passages[-1].utterance) == ("Speaker 2", "t10000")


def test_what_is_only_possible_is_not_searched_in_a_failed_transcript(file, vault):
    edit(file, "status: done", "status: failed")
    assert "zeppelin" not in str(read_document(vault, file.path).passages)


def test_the_web_app_folds_the_callout_and_plays_both_kinds_of_link(file, vault):
    vault.path("meeting.vtt").rename(vault.path("call.ogg"))
    vault.clear_listing()
    html = as_html(vault, file.path, shown_minutes(file)["work-minutes"])
    assert re.search(
        r"(?s)<details>\s*<summary>Possibly also</summary>.*zeppelin.*</details>", html
    )
    assert html.count("<details>") == 1 and "echo_notes_" not in html and "<h4>Launch date" in html
    playing = 'data-at="{}" data-audio="call.ogg">00:10</a>'
    assert playing.format(9.5) in html
    for link in "[[call.ogg#t=10|00:10]]", "[[meeting.transcript#^t10000|00:10]]":
        assert playing.format(10.0 if "#t=" in link else 9.5) in as_html(vault, "Other.md", link)


def test_a_new_name_reaches_every_part_of_the_page(file):
    rename(file, "Speaker 2", "Ben")
    assert page_of(file) == PAGE.replace("Speaker 2", "Ben")
    assert not is_edited(ITEM.read(text_of(file)))


def test_a_correction_marks_its_lines_and_keeps_the_users_wording(file):
    edit(file, "- [ ] Write the release notes.", "- [x] Do the notes.")
    correct(file, "t10000", "I will not write anything.")
    correct(file, "t20000", "No banner.")
    assert revise_minutes(file) == 3
    corrected = "its quote has since been corrected in the transcript"
    assert re.search(
        rf"- \[x\] Do the notes\..*\]\] \*\*⚠ Unverified\*\*: {corrected}\n", page_of(file)
    )
    assert f"· _nobody took it on there; {corrected}_\n" in page_of(file)
    assert previews(file)["t20000"] == "No banner."


@pytest.mark.parametrize("style", ["wiki", "markdown"])
def test_a_link_that_obsidian_rewrites_is_no_edit(vault, style):
    styled = Vault(vault.root, NoteSettings(language="en", link_style=style))
    edit(file := write_minutes(saved_transcript(styled, *TALK)), "#^t", "Moved.md#^t")
    assert not is_edited(ITEM.read(text_of(file)))
    rename(file, "Speaker 2", "Ben")
    assert "Speaker 2" not in page_of(file)
    edit(file, "#^t0", "#^t10000")
    assert is_edited(ITEM.read(text_of(file)))


def test_turns_without_ids_are_cited_by_their_second_and_left_as_they_are(vault):
    file = saved_transcript(vault, *TALK)
    file.file.write_text(re.sub(r" \^t\d+| \[\[\S*▶\]\]", "", text_of(file)))
    before = TRANSCRIPT_BLOCK.read(text_of(file))
    assert "September. — Ana [[meeting.vtt#t=0|00:00]]\n" in page_of(write_minutes(file))
    assert TRANSCRIPT_BLOCK.read(text_of(file)) == before
    edit(file, 'path: "meeting.vtt"', 'path: ""')
    vault.path("meeting.vtt").unlink()
    vault.clear_listing()
    rename(write_minutes(file), "Ana", "Ann")
    assert "September. — Ann 00:00\n" in page_of(file)


def test_an_earlier_transcript_gets_previews_with_its_next_minutes(earlier):
    before = earlier.read()
    assert write_minutes(earlier).read() == before
    assert previews(earlier) == {turn.id: turn.text for turn in before.utterances}
    assert not is_edited_transcript(text_of(earlier))
    assert not list(earlier.vault.root.rglob("*.backup-*"))


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("mine", "previewed"),
    [
        ("\nTruly.  \n\n> Mine.", "September.\nTruly.  "),
        (" %% mine %%", "September. %% mine %%"),
        (" %% mine\n\nstill %%", "▶]]"),
        (" ^mine", "▶]]"),
    ],
)
def test_only_the_ids_move_in_an_edited_transcript(earlier, mine, previewed, newline):
    edit(earlier, "launch to September.", f"launch to September.{mine}")
    edit(earlier, "\n", newline)
    before, words = text_of(earlier), earlier.read()
    after = text_of(write_minutes(earlier))
    turns = [
        re.sub(r" \^t\d+", "", own[slice(*TRANSCRIPT_BLOCK.span(own))]) for own in (before, after)
    ]
    assert turns[0] == turns[1] and earlier.read() == words and is_edited_transcript(after)
    assert previews(earlier)["t0"].endswith(previewed) and previews(earlier)["t10000"][-1] == "."


def test_an_earlier_page_takes_edits_and_is_redrawn(earlier):
    found = read_document(earlier.vault, earlier.path).passages
    assert [own.start_s for own in found if own.kind == "minutes"] == [10, 0, 10]
    correct(earlier, "t0", "The tests are late. We decided to move the launch to September!")
    reassign(earlier, "t0", "Cy")
    rename(earlier, "Speaker 2", "Ben")
    page = ITEM.read(text_of(earlier))
    assert "- **Work for Ben**: Ben takes the notes. — Ben [[#^t10000|00:10]]\n" in page
    assert "- The launch moves to September. — Cy [[#^t0|00:00]]\n" in page
    assert "Speaker 2" not in page and not is_edited(page)
    assert previews(earlier)["t0"].endswith("September!")


def test_words_typed_behind_an_id_are_speech_and_a_correction_keeps_the_id_last(file):
    edit(file, "Friday. ^t10000", "Friday. ^t10000 Or Monday. %% mine %%")
    turn = file.read().utterances[1]
    assert turn.id == "t10000" and turn.text.endswith("by Friday. Or Monday.")
    assert previews(write_minutes(file))["t10000"].endswith("Friday. Or Monday. %% mine %%")
    correct(file, "t10000", "By Monday.")
    assert previews(file)["t10000"] == "By Monday. %% mine %%"

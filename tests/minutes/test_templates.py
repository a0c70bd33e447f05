import pytest

from echo_notes.core.errors import EchoNotesError
from echo_notes.minutes.template import parse_template
from echo_notes.minutes.template_choice import choose_templates
from echo_notes.minutes.template_store import BUILT_IN, TemplateStore
from tests.support.notes import saved_transcript, write
from tests.support.stages import analysed, lines_of

TALK = (
    "Ana: We decided to raise the price to ten euros.",
    "Ben: I will tell the customer today.",
    "Ana: We still don't know who will print the labels.",
)


def chosen(vault, note):
    write(vault, "Note.md", note)
    file = saved_transcript(vault, *TALK, note="Note.md")
    return choose_templates(file, "Note.md", "work-minutes")


@pytest.mark.parametrize("template_id", BUILT_IN)
def test_each_template_is_alike_in_both_languages_and_works_without_a_model(vault, template_id):
    en, zh = (
        parse_template(template_id, TemplateStore(vault).shipped(template_id, x))
        for x in ("en", "zh")
    )
    assert [s.kind for s in en.sections] == [s.kind for s in zh.sections]
    assert en.name.isascii() and not zh.name.isascii()
    file = saved_transcript(vault, *TALK)
    analysed(file, template_id)
    assert "[[#^t" in file.file.read_text().split("echo-notes-analysis:end")[0]


@pytest.mark.parametrize(
    ("note", "expected"),
    [
        ("![[meeting.vtt]]", ["work-minutes"]),
        ("A Sales Call\n![[meeting.vtt]]", ["sales-minutes"]),
        ("![[meeting.vtt]]\n今天的客户拜访，学习纪要", ["study-notes", "sales-minutes"]),
        ("sales call\n\n\n\n\n![[meeting.vtt]]", ["work-minutes"]),
        ("#hr-minutes\nsales call\n![[meeting.vtt]]", ["hr-minutes"]),
        (
            "---\necho_notes_template: [Study Notes, 销售纪要]\ntags: hr-minutes\n---\n",
            ["study-notes", "sales-minutes"],
        ),
        ("---\necho_notes_template: nonsense\n---\n#hr-minutes", ["hr-minutes"]),
    ],
)
def test_choice_goes_by_frontmatter_then_tags_then_keywords(vault, note, expected):
    assert chosen(vault, note) == expected


def test_a_disabled_template_is_not_chosen(vault):
    TemplateStore(vault).enable("sales-minutes", False)
    assert chosen(vault, "sales call ![[meeting.vtt]]") == ["work-minutes"]


def test_an_edited_template_redoes_the_minutes(vault):
    file = saved_transcript(vault, *TALK)
    analysed(file)
    path = TemplateStore(vault).editable("work-minutes")
    assert analysed(file) == "reused"
    edited = path.read_text() + "\n## Money\n<!-- kind: decisions -->\n"
    path.write_bytes(b"\xef\xbb\xbf" + edited.replace("\n", "\r\n").encode())
    assert analysed(file) == "written"
    assert "ten euros" in lines_of(file, "Money")[0].text


def test_a_broken_template_is_named_and_stops_no_other(vault):
    write(vault, "Echo Notes/Templates/mine.md", "No sections here.")
    with pytest.raises(EchoNotesError, match=r"mine\.md: This template has no section"):
        TemplateStore(vault).load("mine")
    assert chosen(vault, "![[meeting.vtt]]") == ["work-minutes"]


def test_the_command_adds_disables_and_restores(cli, vault):
    cli.run("templates", "add", "Board 会议")
    cli.run("templates", "disable", "Sales Minutes")
    listed = {row["id"]: row for row in cli.json("templates")}
    assert len(listed) == 12 and listed["board-会议"]["name"] == "Board 会议"
    assert not listed["sales-minutes"]["enabled"]
    backup = cli.json("templates", "restore", "sales-minutes")["backup"]
    assert "enabled: false" in (vault.root / backup).read_text()
    assert (
        TemplateStore(vault).load("sales-minutes").enabled and len(TemplateStore(vault).ids()) == 12
    )
    assert "your own" in cli.run("templates", "restore", "board-会议", status=2).stderr

"""From heard words to the note: pages, links, templates, the chat model, failures, forgetting."""

from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from echo_notes.audio.decode import Decoding, probe
from echo_notes.core.settings import Settings
from echo_notes.core.settings.features import DictationSettings
from echo_notes.forgetting.forget import forget
from echo_notes.recording.dictation.entry import Entry
from echo_notes.recording.dictation.names import VaultNames
from echo_notes.recording.dictation.page import DictationNote
from echo_notes.recording.dictation.pipeline import DictationPipeline
from echo_notes.recording.dictation.templates import copy_for_editing
from echo_notes.vault.links import find_links, find_tags
from echo_notes.vault.privacy import is_private
from echo_notes.vault.properties import read_properties
from tests.support.chat_server import ChatServer, prompt_of
from tests.support.embedded import embedded_model, local_settings
from tests.support.loopback import error
from tests.support.memory import edit
from tests.support.notes import files_holding, snapshot, write
from tests.support.speech import hiss, silence, speak, write_audio
from tests.support.speech_server import SpeechServer

AT = datetime(2027, 1, 1, 9, 5, 7)
DAY = "Dictations/2027-01-01.md"
SAID = "Um, I need to send the Apollo budget on Tuesday, no wait, Wednesday."
AS_SPOKEN = f"\n> [!quote]- As spoken\n> {SAID}\n"


@pytest.fixture
def dictate(vault, tmp_path):
    """Real audio goes to Ollama's audio model, which hears what the test says."""
    audio = write_audio(tmp_path / "memo.wav", speak("Call the dentist."))
    with SpeechServer("ollama-chat") as server:

        def run(said, file=audio, agreed=(), **sections):
            server.words = lambda request: said
            sections["dictation"] = {"keep_audio": False} | sections.get("dictation", {})
            sections = {"chat": {"provider": "builtin"}} | sections
            settings = Settings(transcription=server.settings(), **sections)
            vault.clear_listing()
            run.pipeline = DictationPipeline(vault, settings, agreed, AT)
            return run.pipeline.write(Decoding(probe(file)), lambda: file)

        run.server = server
        yield run


def tidy_model(content, title="Send the budget", kind="task", tags=("Finance", "#q1 plan")):
    def answer(instructions, material):
        if "wikilinks" in instructions:
            return {"type": kind, "tags": list(tags), "wikilinks": ["Invented", "Work"]}
        return {"title": title, "content": content}

    return ChatServer("ollama", answer)


def linked(vault, text, **options):
    vault.clear_listing()
    found = VaultNames(vault, Settings()).notes_in(text, **options)
    return [(text[mention.start : mention.end], mention.target) for mention in found]


def test_a_dictation_starts_the_daily_note(vault, dictate):
    write(vault, "Projects/Apollo.md", "#work/budget")
    result = dictate(SAID)
    assert (result.state, result.note, result.links) == ("written", DAY, ["Projects/Apollo.md"])
    assert vault.path(DAY).read_text() == (
        "---\ntags: [dictation, work/budget, apollo]\ndate: 2027-01-01\n---\n\n# 2027-01-01\n\n"
        "## 09:05:07 — Send the Apollo budget on Wednesday\n\n"
        "> [!todo]\n> - [ ] I need to send the [[Apollo]] budget on Wednesday.\n" + AS_SPOKEN
    )


def test_a_daily_note_grows_and_keeps_the_users_bytes(vault, dictate):
    own = "\ufeff---\r\n# mine\r\nTags:\r\n  - Dictation\r\nmood: 'ok'\r\n---\r\nMy line"
    write(vault, DAY, own)
    dictate("The harbour was quiet.")
    assert vault.path(DAY).read_bytes().decode() == (
        "\ufeff---\r\n# mine\r\ntags: [Dictation, harbour]\r\nmood: 'ok'\r\n---\r\nMy line\r\n\r\n"
        "## 09:05:07 — The harbour was quiet\r\n\r\nThe harbour was quiet.\r\n"
    )


@pytest.mark.parametrize(
    ("subfolders", "folder"),
    [("month", "2027-01"), ("week", "2026-W53"), ("Month_Week", "2027-01/W53")],
)
def test_standalone_notes_never_overwrite(vault, subfolders, folder):
    settings = DictationSettings(daily_notes=False, subfolders=subfolders)
    page = DictationNote(vault, settings, AT, Entry("Maps", "Old maps.", "idea"), [])
    name = f"Dictations/{folder}/Dictation-2027-01-01-090507"
    assert [page.write(), page.write()] == [f"{name}.md", f"{name}_1.md"]
    assert vault.path(f"{name}.md").read_text() == (
        "---\ntags: [dictation]\ndate: 2027-01-01T09:05:07\n---\n\n"
        "# Maps\n\n> [!tip]\n> Old maps.\n"
    )


def test_a_broken_daily_note_is_left_alone(vault, dictate):
    broken = write(vault, DAY, "---\ntags: [a\n---\n")
    result = dictate(SAID)
    assert "Broken frontmatter" in result.warnings[0] and broken.read_text().count("\n") == 3
    assert "Wednesday" in vault.path(result.note).read_text()


def test_links_reach_any_note_by_title_or_alias(vault):
    for number in range(300):
        write(vault, f"A/{number} filler.md", "")
    names = "Z/Zebra crossing", "Zebra", "Will", "Mark", "X/Twin", "Y/Twin", "C++", "Work", "Don"
    for name in names:
        write(vault, f"{name}.md", "")
    write(vault, "People/Robert Ng.md", "---\naliases: [Bob]\n---\n")
    text = "Bob's zebra-crossing will work, so I don't need to mark the twin C++ zebras."
    assert linked(vault, text) == [
        ("Bob", "People/Robert Ng.md"),
        ("zebra-crossing", "Z/Zebra crossing.md"),
        ("C++", "C++.md"),
        ("zebras", "Zebra.md"),
    ]


def test_an_everyday_word_is_linked_when_capitalised_or_a_subject(vault):
    for name in "Will", "Work":
        write(vault, f"{name}.md", "")
    assert linked(vault, "Ask Will about work.", subjects=["Work"]) == [
        ("Will", "Will.md"),
        ("work", "Work.md"),
    ]


def test_chinese_links_keep_to_word_edges_in_either_script(vault):
    for name in "机器学习", "和服", "預算", "王芳":
        write(vault, f"{name}.md", "")
    assert linked(vault, "跟王芳讨论机器学习产品和服务的预算表。") == [
        ("王芳", "王芳.md"),
        ("机器学习", "机器学习.md"),
        ("预算", "預算.md"),
    ]


def test_links_take_the_vaults_style(vault, dictate):
    write(vault, ".obsidian/app.json", '{"useMarkdownLinks": true}')
    write(vault, "My work/Apollo.md", "")
    dictate(SAID)
    assert "[Apollo](../My%20work/Apollo.md)" in vault.path(DAY).read_text()


def test_templates_and_prompts_are_the_users(vault, dictate):
    paths = copy_for_editing(vault, DictationSettings())
    page = '\ufeff---\r\ntitle: "{title}"\r\ntags:\r\n{tags}\r\n---\r\n{type} {other}\r\n{text}'
    write(vault, "Echo Notes/Dictation/daily_new.md", page)
    write(vault, "Echo Notes/Dictation/daily_append.md", "Nothing here")
    write(vault, "Echo Notes/Dictation/clean.md", "Be brief, in {language}.")
    assert copy_for_editing(vault, DictationSettings()) == paths
    with tidy_model("Mittwoch {date}.", title='Plan: "B"', kind="note") as model:
        sections = {"chat": model.settings(), "dictation": {"output_language": "German"}}
        dictate(SAID, **sections)
        assert "It has no {text}" in dictate(SAID, **sections).warnings[0]
    assert prompt_of(model.requests[0])[0].startswith("Be brief, in German.")
    text = vault.path(DAY).read_text()
    tags = ["finance", "q1-plan", "dictation"]
    assert read_properties(text) == {"title": 'Plan: "B"', "tags": tags}
    assert "note {other}\nMittwoch {date}.\n" in text and "## 09:05:07 — Plan" in text


def test_a_model_tidies_and_sees_no_names_from_the_vault(vault, dictate):
    for name in "Apollo", "Secret merger":
        write(vault, f"{name}.md", "")
    content = "I need to send the **[[Apollo]]** budget on Wednesday:\n- to [[Invented]]"
    with tidy_model(content, tags=["Finance", "echo-notes-private", "42"]) as model:
        model.fault = lambda request: error(503, "Busy") if request.number == 1 else None
        result = dictate(SAID, chat=model.settings())
    assert model.finished()[0] == SAID
    assert not any(b"merger" in request.body for request in model.requests)
    assert result.tags == ["finance"]
    assert (
        vault.path(DAY)
        .read_text()
        .endswith(
            "— Send the budget\n\n> [!todo]\n> I need to send the [[Apollo]] budget on Wednesday:\n"
            "> - [ ] to Invented\n" + AS_SPOKEN
        )
    )


@pytest.mark.parametrize(
    "content", ["Paris.", "I need to send the Apollo budget on Friday.", "Send 9 Apollo budgets."]
)
def test_the_spoken_words_stay_beside_a_text_that_strays(vault, dictate, content):
    with tidy_model(content) as model:
        dictate(SAID, chat=model.settings())
    assert vault.path(DAY).read_text().endswith(AS_SPOKEN)


def test_a_long_dictation_goes_to_a_small_model_in_parts(dictate):
    said = " ".join(f"The crate number {n} is on the quay at dock {n * 7}." for n in range(200))
    with tidy_model("") as model:
        filing = model.answer
        model.answer = lambda told, part: (
            {"title": "T", "content": part} | (filing(told, part) if "wikilinks" in told else {})
        )
        result = dictate(said, chat=model.settings())
    assert result.text.split() == said.split() and len(model.requests) > 3


def test_without_consent_the_rules_write_the_note(dictate):
    with tidy_model("Unused.") as model:
        sections = {"chat": model.settings(), "privacy": {"confirm_uploads": True}}
        result = dictate(SAID, agreed=["transcription"], **sections)
    assert not model.requests and result.text.endswith("on Wednesday.")
    assert "without a model" in result.warnings[0]


@pytest.mark.parametrize("is_edited", [False, True])
def test_a_failed_model_leaves_raw_text_and_audio_for_another_try(vault, dictate, is_edited):
    with tidy_model("Unused.") as model:
        model.answer = lambda *_: "Sure! Here is your note."
        failed = dictate(SAID, chat=model.settings())
    assert failed.state == "failed" and f'--source "{failed.audio}"' in failed.error
    assert f"{SAID}\n\n![[Recordings/memo.wav]]" in vault.path(DAY).read_text()
    if is_edited:
        edit(vault.path(DAY), "Um, I", "I really")
    assert dictate(SAID, vault.path(failed.audio)).state == "written"
    text = vault.path(DAY).read_text()
    assert "> [!todo]" in text and text.count("## 09:05:07") == 1 + is_edited
    assert ("I really" in text) == is_edited


def test_a_failed_recogniser_leaves_the_audio(vault, dictate):
    dictate.server.fault = lambda request: error(404, "model not found")
    result = dictate(SAID)
    assert result.state == "failed" and vault.path(result.audio).stat().st_size
    assert "Not transcribed yet" in vault.path(DAY).read_text()


def test_silence_hiss_and_mere_hesitation_write_nothing(vault, dictate, tmp_path):
    before = snapshot(vault.root)
    for sound in silence(2), hiss(2):
        assert dictate(SAID, write_audio(tmp_path / "quiet.wav", sound)).state == "empty"
    assert not dictate.server.requests
    assert dictate("").state == dictate("Um, uh.").state == "empty"
    assert snapshot(vault.root) == before


def test_other_languages_keep_their_words(dictate):
    assert dictate("Er kommt um drei Uhr.").text == "Er kommt um drei Uhr."


def test_forgetting_the_audio_removes_its_entry_alone(vault, dictate):
    dictate("The harbour was quiet.")
    before = vault.path(DAY).read_text()
    for daily_notes in True, False:
        own = {"keep_audio": True, "daily_notes": daily_notes}
        result = dictate("Feed the zebrafish.", dictation=own)
    forget(vault, Settings(), result.audio, audio=True, confirm=True)
    assert not files_holding(vault.root, "zebrafish")
    assert vault.path(DAY).read_text() == before and not vault.path(result.note).exists()


MARKUP = [
    "[[x]]",
    " #echo-notes-private",
    "<!--",
    "-->",
    "\n",
    "---",
    "%%",
    "{text}",
    "\ue000",
    "- ",
]


@given(st.lists(st.sampled_from(MARKUP) | st.text(max_size=4), max_size=8).map("".join))
def test_speech_stays_text(vault, said):
    settings = DictationSettings()
    vault.path(DAY).unlink(missing_ok=True)
    text = vault.path(
        DictationNote(vault, settings, AT, Entry(said, said, "task"), []).write()
    ).read_text()
    assert not list(find_links(text)) and not is_private(text) and "<!--" not in text
    assert "dictation" in find_tags(text) and text.count("\n## ") == 1


def test_two_tasks_give_two_checkboxes(vault, dictate):
    write(vault, "Apollo.md", "")
    dictate("I need to call the dentist and send the Apollo budget. The harbour was quiet.")
    assert (
        vault.path(DAY)
        .read_text()
        .endswith(
            "> [!todo]\n> - [ ] I need to call the dentist\n> - [ ] Send the [[Apollo]] budget.\n"
            ">\n> The harbour was quiet.\n"
        )
    )


LONG = "Priya does not think that the billing migration can be finished before the spring."


@pytest.mark.parametrize(
    ("title", "is_edited", "is_taken"),
    [
        ("Billing migration", False, True),
        ("Billing migration", True, False),
        ("Billing migration in 2031", False, False),
        ("Urgent billing migration", False, False),
    ],
)
def test_the_embedded_model_only_titles_a_note_that_is_written(
    vault, dictate, home, monkeypatch, title, is_edited, is_taken
):
    with embedded_model(home, monkeypatch, lambda *_: f"Title: {title}") as model:
        written = dictate(LONG, chat=local_settings(home), dictation={"keep_audio": True})
        assert not model.requests
        if is_edited:
            write(vault, DAY, vault.path(DAY).read_text().replace("spring.", "spring. Or not."))
        before = vault.path(DAY).read_text()
        result = dictate.pipeline.improve(written)
    assert (result.title, result.warnings) == (title if is_taken else written.title, [])
    assert vault.path(DAY).read_text() == before.replace(written.title, result.title)


def test_a_dictation_neither_downloads_a_model_nor_needs_one(vault, dictate, home):
    absent = {"provider": "local", "model": "owner/repository/absent.gguf"}
    for chat, cause in (absent, "not downloaded yet"), (local_settings(home), "not be loaded"):
        written = dictate(LONG, chat=chat)
        result = dictate.pipeline.improve(written)
        assert (result.state, result.text) == ("written", LONG) and cause in result.warnings[0]

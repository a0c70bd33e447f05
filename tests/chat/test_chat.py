"""Conversations: citations, history, notes, skills, privacy and forgetting."""

import json
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from echo_notes.chat.api import Chat
from echo_notes.chat.citations import Numbering
from echo_notes.chat.commands import LONGEST_MESSAGE
from echo_notes.chat.page import escape_reply
from echo_notes.chat.usage import usage
from echo_notes.core.errors import EchoNotesError, UsageError
from echo_notes.core.progress import listening
from echo_notes.core.settings.loading import load_settings
from echo_notes.forgetting.forget import forget
from echo_notes.models.gate import WithheldError
from echo_notes.search.api import Recall
from echo_notes.search.store import use_counts
from tests.support.chat_server import prompt_of, turns_of
from tests.support.conversations import (
    BUDGET,
    chat_model,
    citing_the_budget,
    material_of,
    number_of,
    reply_of,
)
from tests.support.loopback import error
from tests.support.notes import files_holding, saved_transcript, snapshot, write

QUESTION = "What is the budget?"
PRIVATE = "---\necho_notes_private: true\n---\n"


@pytest.fixture
def call(vault):
    return saved_transcript(vault, "Ana: Welcome to the call.", f"Ben: {BUDGET}")


@pytest.fixture
def notices():
    heard = []
    with listening(lambda progress: heard.append(progress.text)):
        yield heard


def test_a_reply_streams_and_each_citation_is_checked(vault, call, monkeypatch):
    def converse(request):
        n = number_of(request, "12,000")
        return (
            f"The budget is set at 12,000 dollars. [{n}] The budget is set at 90,000 dollars [{n}]."
            "\nZoe resigned [77]. Use `rows[1]`. ![x](http://127.0.0.1/x) <!-- echo-memory -->"
        )

    pieces = []
    with chat_model(monkeypatch, converse):
        saved = Chat(vault.root).say(QUESTION, hear=pieces.append)
    reply = reply_of(saved)
    assert len(pieces) > 3 and "".join(pieces) == reply.text
    assert "dollars. [1] The" in reply.text and "resigned [?]. Use `rows[1]`" in reply.text
    (citation,) = reply.citations
    assert (citation.speaker, citation.start_s, citation.path) == ("Ben", 10, call.path)
    assert citation.quote in BUDGET and "12,000" in citation.quote
    assert [(claim.text, claim.doubts) for claim in reply.doubted] == [
        ("The budget is set at 90,000 dollars.", ("figure",)),
        ("Zoe resigned.", ("words",)),
    ]
    page = vault.path(saved.page).read_text()
    assert "#^t10000|00:10]]" in page and "![x]" not in page and page.count("<!--") == 2
    assert Recall(vault.root).search("Zoe resigned", kinds=["note"]) == []


@given(
    st.lists(st.sampled_from(["[", "]", "1", "2", ", ", "`", "\n", "a", "【", "】"]), max_size=30)
)
def test_numbering_does_not_depend_on_how_the_reply_is_cut(pieces):
    def numbered(pieces):
        heard = []
        numbering = Numbering({"2", "12"}, 1, heard.append)
        for piece in pieces:
            numbering.add(piece)
        numbering.finish()
        return "".join(heard), numbering.cited

    assert numbered(pieces) == numbered(["".join(pieces)])


@given(
    st.lists(st.sampled_from([*"[]()!<>*`~#:\n\\ 1x", "- ", "```", "<!--", "    "]), max_size=40)
)
def test_a_models_text_becomes_no_link_picture_or_marker(pieces):
    text = escape_reply("".join(pieces))
    tokens = MarkdownIt().parse(text)
    kinds = {own.type for token in tokens for own in [token, *(token.children or ())]}
    assert not kinds & {"link_open", "image", "html_block", "html_inline"}
    assert "<!--" not in text


def test_a_conversation_is_resumed_by_the_start_of_its_id(vault):
    chat = Chat(vault.root)
    id = chat.say("/help").conversation.id
    assert len(chat.say("/detach", id[:4].upper()).conversation.turns) == 2
    figures = usage(vault, chat.settings, date.today(), date.today())
    assert (figures.messages, figures.commands) == (4, {"/help": 1, "/detach": 1})


def test_a_conversation_is_found_by_its_new_title(vault):
    chat = Chat(vault.root)
    chat.rename(chat.say("/help").conversation.id, " Money\n预算 ")
    assert [own.conversation.title for own in chat.conversations(words="預算")] == ["Money 预算"]
    assert chat.conversations(words="zebra") == []


def test_an_archived_conversation_is_listed_apart(vault):
    chat = Chat(vault.root)
    chat.move(chat.say("/help").conversation.id, "archived")
    assert (len(chat.conversations()), len(chat.conversations("archived"))) == (0, 1)


def test_a_deleted_conversation_can_be_restored_until_it_is_erased(vault, call):
    chat = Chat(vault.root)
    saved = chat.say(QUESTION)
    id, page = saved.conversation.id, vault.path(saved.page)
    assert reply_of(saved).answer.quotes[0].quote == BUDGET
    page.write_text(f"My own remark.\n\n{page.read_text()}")
    chat.move(id, "deleted")
    assert page.read_text().strip() == "My own remark."
    with pytest.raises(UsageError, match="chat restore"):
        chat.say("Hello", id)
    assert len(chat.move(id, "active").conversation.turns) == 1
    assert "12,000" in page.read_text()
    figures = usage(vault, chat.settings, date.today(), date.today())
    assert (figures.messages, figures.commands) == (2, {})
    chat.erase(id)
    assert files_holding(vault.root, QUESTION) == []


def test_a_damaged_or_newer_conversation_is_named_and_left_alone(vault, notices):
    chat = Chat(vault.root)
    damaged, newer, whole = (chat.say("/help") for _ in range(3))
    vault.path(damaged.path).write_text('{"id":')
    vault.path(newer.path).write_text(json.dumps(newer.conversation.model_dump() | {"version": 2}))
    before = snapshot(vault.root)
    assert [own.path for own in chat.conversations()] == [whole.path]
    for saved, cause in (damaged, "damaged"), (newer, "A newer Echo Notes"):
        assert any(saved.path in notice and cause in notice for notice in notices)
        with pytest.raises(EchoNotesError, match=cause):
            chat.say("/help", saved.conversation.id)
    assert snapshot(vault.root) == before


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" \n", "empty"),
        pytest.param("x" * (LONGEST_MESSAGE + 1), "Attach longer text", id="long"),
        ("/nonsense now", "/help lists"),
        ("/ask", "after /ask"),
        ("/attach Nowhere", "no such note"),
        ("/attach ../outside", "no such note"),
        ("/attach .obsidian/app.md", "Hidden"),
    ],
)
def test_a_wrong_message_is_refused_and_writes_nothing(vault, text, cause):
    write(vault, ".obsidian/app.md", "Hidden")
    write(vault, "inner/x.md", "x").parent.parent.with_name("outside.md").write_text("Outside")
    before = snapshot(vault.root)
    with pytest.raises(UsageError, match=cause):
        Chat(vault.root).say(text)
    assert snapshot(vault.root) == before


def test_the_message_and_half_a_reply_outlast_a_failure_and_a_stop(vault, call, monkeypatch):
    def stop(piece):
        raise KeyboardInterrupt

    with chat_model(monkeypatch, citing_the_budget) as model:
        chat = Chat(vault.root)
        with pytest.raises(KeyboardInterrupt):
            chat.say(QUESTION, hear=stop)
        (saved,) = chat.conversations()
        assert reply_of(saved).status == "interrupted" and reply_of(saved).text.startswith("The")
        model.respond = lambda request: error(503, "Overloaded")
        saved = chat.say("And then?", saved.conversation.id)
    assert reply_of(saved).status == "failed" and "503" in reply_of(saved).error
    assert "And then?" in vault.path(saved.page).read_text()


def test_asking_rewrites_no_note_and_counts_an_atomic_notes_use(vault, monkeypatch):
    note = write(vault, "A-mem/Budget.md", f"---\nid: a1\namem: true\n---\n# Budget\n\n{BUDGET}\n")
    before = snapshot(note.parent)
    Chat(vault.root).say(f"/ask {QUESTION}")
    with chat_model(monkeypatch, citing_the_budget):
        Chat(vault.root).say(QUESTION)
    assert use_counts(vault) == {"A-mem/Budget.md": 2}
    assert snapshot(note.parent) == before


def test_a_long_history_is_compacted_and_stays_whole_on_disk(vault, monkeypatch):
    def converse(request):
        instructions, material = prompt_of(request)
        if "Write one summary" not in instructions:
            return "Noted, and here is a reply of some length. " * 5
        return "The codeword is heron." if "heron" in material else "Lost."

    with chat_model(monkeypatch, converse, context_tokens=3000) as model:
        chat = Chat(vault.root)
        id = chat.say("The codeword is heron").conversation.id
        for number in range(11):
            saved = chat.say(f"Message {number}", id)
    conversation, last = saved.conversation, model.requests[-1]
    assert {turn.reply.status for turn in conversation.turns} == {"done"}
    assert len(conversation.turns) == 12 and 2 <= len(conversation.compacted_at) <= 4
    assert "The codeword is heron." in material_of(last)
    assert ("user", "Message 9") in turns_of(last) and ("user", "Message 0") not in turns_of(last)


def test_an_attached_note_is_read_in_each_turn_as_far_as_it_fits(vault, monkeypatch, notices):
    filler = "".join(f"Paragraph {n} is about gardening in the spring.\n\n" for n in range(60))
    note = write(vault, "Plans/Long plan.md", f"\ufeff{filler}{BUDGET}\n".replace("\n", "\r\n"))
    with chat_model(monkeypatch, citing_the_budget, context_tokens=3000) as model:
        chat = Chat(vault.root)
        id = chat.say("/attach [[long PLAN|the plan]]").conversation.id
        note.rename(vault.path("Long plan.md"))
        assert reply_of(chat.say(QUESTION, id)).citations[0].path == "Long plan.md"
    assert "Paragraph 0 " in material_of(model.requests[-1])
    assert any("of the 61 attached paragraphs fit" in notice for notice in notices)
    assert chat.say("/detach Long plan", id).conversation.attached == []


def test_a_skill_is_a_markdown_file(vault, notices):
    folder = "Echo Notes/Skills"
    write(
        vault, f"{folder}/Weekly Update.md", "\ufeff---\r\nDescription: Short\r\n---\r\nRhyme.\r\n"
    )
    write(vault, f"{folder}/润色/SKILL.md", "Polish it.")
    write(vault, f"{folder}/ask.md", "Shadow a command.")
    skills = Chat(vault.root).skills()
    assert {name: own.description for name, own in skills.items()} == {
        "weekly-update": "Short",
        "润色": "Polish it.",
    }
    assert any("/ask is taken" in notice for notice in notices)


def test_a_skill_gives_the_model_its_instructions(vault, monkeypatch):
    write(vault, "Echo Notes/Skills/Weekly Update.md", "\ufeff---\r\na: b\r\n---\r\nRhyme.\r\n")
    assert "chat.provider" in reply_of(Chat(vault.root).say("/weekly-update")).error
    with chat_model(monkeypatch) as model:
        Chat(vault.root).say("/Weekly_Update on Atlas")
    assert prompt_of(model.requests[-1])[0].endswith("Rhyme.")


def test_an_answer_is_saved_only_after_a_yes_to_its_preview(vault, call):
    chat, note = Chat(vault.root), write(vault, "Notes/Money.md", "Mine.\r\n")
    id = chat.say(QUESTION).conversation.id
    for name in "../Out", ".obsidian/x", "Echo Notes/Skills/evil", call.path, "a:b":
        assert reply_of(chat.say(f"/save {name}", id)).status == "failed"
    declined, longer, new = (
        reply_of(chat.say(f"/save {name}", id)).steps[0] for name in ("No", "money", "New")
    )
    chat.decline(id, declined.id)
    assert note.read_text() == "Mine.\n" and not vault.path("No.md").exists()
    chat.approve(id, longer.id)
    saved = f'---\necho_sources: ["[[{call.path[:-3]}]]"]\n---\nMine.\n\n{longer.work.text}\n'
    assert note.read_bytes().decode() == saved.replace("\n", "\r\n")
    for step in longer, declined:
        with pytest.raises(UsageError, match="No such step waits"):
            chat.approve(id, step.id)
    meanwhile = write(vault, "New.md", "Typed meanwhile.")
    assert "since the preview" in reply_of(chat.approve(id, new.id)).steps[0].result
    assert meanwhile.read_text() == "Typed meanwhile."


def test_nothing_private_reaches_a_provider(vault, monkeypatch):
    write(vault, "Diary.md", f"{PRIVATE}The zebrafish budget is secret.\n")
    plan = write(vault, "Plan.md", f"{BUDGET}\n")
    saved = Chat(vault.root).say("What is the zebrafish budget?")
    id, page = saved.conversation.id, vault.path(saved.page)
    assert reply_of(saved).private and "is secret" in page.read_text()
    with chat_model(monkeypatch, citing_the_budget) as model:
        chat = Chat(vault.root)
        assert not reply_of(chat.say(QUESTION, id)).private
        with pytest.raises(WithheldError, match=r"Diary\.md is private"):
            chat.say("Read it", id, attach=["Diary"])
        plan.write_text(PRIVATE + plan.read_text())
        model.converse = lambda request: "Fine."
        assert len(chat.say("And now?", id).conversation.turns) == 3
        assert "12,000" not in model.requests[-1].body.decode()
        page.write_text(page.read_text().replace("---\n", "---\ntags: [echo-notes-private]\n", 1))
        with pytest.raises(WithheldError, match="is private"):
            chat.say("Go on", id)
    assert len(model.requests) == 2
    assert not any(b"is secret" in request.body for request in model.requests)


def test_an_upload_that_nobody_agreed_to_leaves_no_conversation(vault, monkeypatch):
    monkeypatch.setenv("ECHO_NOTES_PRIVACY__CONFIRM_UPLOADS", "true")
    with chat_model(monkeypatch) as model:
        with pytest.raises(WithheldError):
            Chat(vault.root).say("Hello")
        assert (model.requests, files_holding(vault.root, "Hello")) == ([], [])
        assert reply_of(Chat(vault.root, consent=True).say("Hello")).text == "Fine."


def test_forgetting_a_recording_clears_each_reply_that_drew_on_it(vault, call, monkeypatch):
    id = Chat(vault.root).say("/help").conversation.id
    with chat_model(monkeypatch, citing_the_budget) as model:
        Chat(vault.root).say(QUESTION, id, attach=[call.path])
        model.converse = lambda request: "As I said, 12,000."
        saved = Chat(vault.root).say("Again?", id)
    for path in saved.path, saved.page:
        name, dot, suffix = path.rpartition(".")
        write(vault, f"{name} (conflicted copy){dot}{suffix}", vault.path(path).read_bytes())
    forget(vault, load_settings(), call.path, audio=True, confirm=True)
    assert files_holding(vault.root, "12,000") == []
    turns = Chat(vault.root).open(id).conversation.turns
    assert [turn.reply.status for turn in turns] == ["done", "forgotten", "forgotten"]
    assert turns[1].text == QUESTION

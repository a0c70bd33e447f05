"""Chat with the embedded model, and what an attached report sends."""

from datetime import date

import pytest

import echo_notes
from echo_notes.chat.api import Chat
from echo_notes.core.progress import listening
from echo_notes.models.gate import WithheldError
from tests.support.conversations import BUDGET, chat_model, material_of, reply_of
from tests.support.embedded import embedded_model, use_local
from tests.support.notes import saved_transcript, write
from tests.support.stages import analysed


def test_quotes_come_first_and_code_finds_each_sentences_source(vault, home, monkeypatch):
    write(vault, "Plan.md", f"{BUDGET}\n\nThe launch of the budget app is in September.")
    said = "The budget is set at 12,000 dollars, as stated in [9]. "
    said += "The budget app launch is in March. The sources name no owner [1]."
    events = []
    with embedded_model(home, monkeypatch, lambda *_: said) as model:
        saved = Chat(vault.root).say(
            "What is the budget?", hear=events.append, on_quotes=events.append
        )
    reply = reply_of(saved)
    assert any(BUDGET in quote for quote in events[0]) and "".join(events[1:]) == reply.text
    assert reply.text == (
        "The budget is set at 12,000 dollars. [1] The budget app launch is in March. [?] "
        "The sources name no owner."
    )
    assert [own.quote for own in reply.citations] == [BUDGET] and len(reply.doubted) == 1
    assert "sentence{1,5}" in model.requests[0].json["grammar"] and reply.model == "small.gguf"


def test_old_turns_are_left_out_and_never_summed_up(vault, home, monkeypatch):
    with embedded_model(home, monkeypatch, lambda *_: "Yes, " * 150 + "fine.") as model:
        chat, id = Chat(vault.root), None
        for word in "alpha", "beta", "gamma":
            id = chat.say(f"Is it {word}?", id).conversation.id
    last = model.requests[-1].body
    assert len(model.requests) == 3 and b"beta" in last and b"alpha" not in last


def test_a_model_that_cannot_load_leaves_the_quotes_and_the_reason(vault, home, monkeypatch):
    write(vault, "Plan.md", BUDGET)
    use_local(home, monkeypatch)
    heard = []
    with listening(heard.append):
        reply = reply_of(Chat(vault.root).say("What is the budget?"))
    assert (reply.status, reply.answer.quotes[0].quote) == ("done", BUDGET)
    [warning] = [own.text for own in heard if own.is_warning]
    assert "without the language model" in warning and "could not be loaded" in warning


def test_an_attached_report_is_sent_until_one_of_its_meetings_is_private(vault, monkeypatch):
    file = saved_transcript(vault, f"Ana: {BUDGET}")
    analysed(file)
    day = str(file.properties().get("recorded_at", date.today()))[:10]
    report = echo_notes.report(day, vault=vault.root).markdown
    asked = "What is the budget?"
    assert reply_of(Chat(vault.root).say(asked, attach=[report])).answer.found
    with chat_model(monkeypatch) as model:
        saved = Chat(vault.root).say("Sum it up.", attach=[report])
        sent = [row for row in material_of(model.requests[0]).split("\n") if "(in: review-" in row]
        assert any("12,000" in row for row in sent)
        assert file.path in {source.path for source in reply_of(saved).sources}
        write(vault, "Diary.md", f"#echo-notes-private\n[[{file.path}]]")
        with pytest.raises(WithheldError, match="is private"):
            Chat(vault.root).say("Sum it up.", attach=[report])
    assert len(model.requests) == 1

"""Chat in Chromium, checked against the vault's files."""

from threading import Event

from playwright.sync_api import expect

from echo_notes.chat.api import Chat
from tests.support.browser import App, button
from tests.support.chat_server import Call, prompt_of
from tests.support.command import LIMIT_S, Command, wait_for
from tests.support.conversations import BUDGET, chat_model, citing_the_budget, material_of, reply_of
from tests.support.memory import PRIYA, approved, meeting, new_memory, showing
from tests.support.notes import saved_transcript, write
from tests.support.tool_server import calls_in, settings_for


def converse(request):
    if '"changes"' in prompt_of(request)[0]:
        return {"changes": [{"statement": 1, "action": "close", "value": "Priya left in May"}]}
    if "Ordered tea" in (material := material_of(request)):
        return "It is <b>ordered</b>."
    if material.endswith("Order tea"):
        return Call("shop__order", {"item": "tea"})
    return citing_the_budget(request)


def send(page, text):
    expect(button(page, "Send")).to_be_visible()
    page.get_by_label("Message").fill(text)
    page.keyboard.press("Enter")


def test_a_conversation_in_the_browser(vault, home, tmp_path, monkeypatch, request):
    memory = new_memory(vault)
    meeting(vault, "2026-03-02", PRIYA)
    approved(memory, PRIYA)
    saved_transcript(vault, "Ana: Welcome to the call.", f"Ben: {BUDGET}")
    write(vault, "Plan.md", "Plant the beans in April.\n")
    settings_for(home, log := tmp_path / "calls.log")
    request.addfinalizer((command := Command(vault.root)).end_started)
    may_go_on = Event()
    with chat_model(monkeypatch, converse) as model, App(command).page("/chat") as page:
        model.before_piece = lambda number: number == 2 and may_go_on.wait(LIMIT_S)
        send(page, "What is the budget?")
        expect(page.locator(".growing")).to_contain_text("The")
        button(page, "Stop").click()
        expect(page.get_by_text("This reply was stopped.")).to_be_visible()
        may_go_on.set()
        stopped = wait_for(lambda: reply_of(Chat(vault.root).conversations()[0]).text)
        assert "dollars" not in stopped

        button(page, "Retry").click()
        expect(page.locator(".prose .cite")).to_have_text("1")
        expect(page.locator(".footnote a[data-at]")).to_have_text("00:10")

        send(page, "/attach Nowhere")
        expect(page.get_by_role("alert")).to_contain_text("no such note")
        expect(page.get_by_label("Message")).to_have_value("/attach Nowhere")
        button(page, "Attach a note").click()
        page.get_by_label("Name of the note").fill("Plan")
        button(page, "Add").click()
        expect(page.locator(".chip")).to_contain_text("Plan")

        send(page, "Order tea")
        expect(page.locator("form.step dd")).to_have_text("tea")
        assert calls_in(log) == [] and "Plant the beans" in material_of(model.requests[-1])
        button(page, "Allow").click()
        expect(page.locator(".prose").last).to_have_text("It is <b>ordered</b>.")
        assert calls_in(log) == ["order tea"]

        send(page, "Priya left in May")
        expect(page.locator("form.step del")).to_have_text(PRIYA.value)
        assert showing(vault, PRIYA.value)
        button(page, "Apply").click()
        expect(page.locator("summary", has_text="Correct memory")).to_contain_text("done")
        assert not showing(vault, PRIYA.value)

        button(page, "Rename").click()
        page.get_by_label("Title").fill("Money")
        button(page, "Save").click()
        expect(page.locator("h1")).to_have_text("Money")
        button(page, "Archive").click()
        expect(page.get_by_text("There are no conversations here.")).to_be_visible()
        page.get_by_label("Which conversations").select_option("archived")
        page.get_by_role("link", name="Money").click()
        button(page, "Restore").click()
        expect(button(page, "Archive")).to_be_visible()
    (saved,) = Chat(vault.root).conversations()
    assert (saved.conversation.title, len(saved.conversation.turns)) == ("Money", 5)

"""A meeting from its arrival in the app to the inbox."""

import docx
from playwright.sync_api import expect

from echo_notes.core.progress import answering
from echo_notes.core.settings.loading import load_settings, save_setting
from echo_notes.recording.capture.control import _agreed_for_later
from echo_notes.vault.finding import find_all_transcripts
from tests.support.browser import App, button, chromium
from tests.support.command import wait_for
from tests.support.meeting import SIX_CHUNKS, six_sentences
from tests.support.notes import vtt, write
from tests.support.speech_server import SpeechServer
from tests.support.zoom import SAID, zoom_folder

COPIED = """async () => (await (await navigator.clipboard.read())[0].getType("text/html")).text()"""


def drop(page, path):
    """As from the file manager, which a page's own events cannot do with a folder."""
    devtools = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
    for kind in "dragEnter", "dragOver", "drop":
        devtools.send("Input.dispatchDragEvent", {"type": kind, "x": 500, "y": 300, "data": data})


def downloaded(page, name, target):
    with page.expect_download() as download:
        button(page, name).click()
    download.value.save_as(path := target / download.value.suggested_filename)
    return path


def test_a_zoom_folder_is_dropped_titled_mended_and_sent(cli, vault, tmp_path):
    # Chromium parses copied HTML under the page's policy and complains, but keeps its styles.
    allowed = ["clipboard-read", "clipboard-write"]
    with App(cli).page(refusals=["Applying inline style"], permissions=allowed) as page:
        drop(page, zoom_folder(tmp_path / "Zoom"))
        expect(page.locator(".meeting .badge")).to_have_text("Done")
        page.locator(".meeting .title").click()
        button(page, "Edit the title, date, people and project").click()
        page.get_by_role("textbox", name="Title").fill("Launch: week 24")
        page.keyboard.press("Enter")
        expect(page.locator("h1")).to_have_text("Launch: week 24")

        page.get_by_role("button", name="Edit this line: I will send").click()
        page.get_by_label("Text", exact=True).fill("Send the budget.")
        page.get_by_label("Owner", exact=True).fill("Ana")
        page.keyboard.press("Enter")
        expect(page.locator("#minutes")).to_contain_text("Send the budget. (Owner: Ana;")
        page.locator(".turn p").last.select_text()
        button(page, "Make a decision").click()
        page.get_by_label("Text", exact=True).fill("The release waits a week.")
        page.keyboard.press("Enter")
        expect(page.locator("#minutes")).to_contain_text("The release waits a week. — Ana 00:20")

        button(page, "Send or export").click()
        word = downloaded(page, "Word", tmp_path)
        assert word.name == "Launch week 24.docx"
        assert any("Send the budget." in own.text for own in docx.Document(word).paragraphs)
        button(page, "Copy for an e-mail").click()
        expect(page.get_by_text("Copied")).to_be_visible()
        copied = page.evaluate(COPIED)
        assert "Launch: week 24</h1>" in copied and "font-size: 0.88em" in copied
        button(page, "Print").click()
        expect(page.frame_locator("#printed").locator("h1")).to_have_text("Launch: week 24")
        with_clips = downloaded(page, "Web page with audio clips", tmp_path)

        page.goto("/?since=2026-12-01&until=2026-01-01")
        page.get_by_role("searchbox").press_sequentially("zebra")
        expect(page.get_by_text("No recording fits")).to_be_visible()
        page.get_by_role("searchbox").fill("week")
        page.get_by_role("link", name="Remove: Launch").click()
        button(page, "Forget it for good").click()
        expect(page.get_by_text("No recordings yet")).to_be_visible()

    with chromium(with_clips.as_uri()) as page:
        button(page, "▶ 00:10").click()
        page.wait_for_function(
            "[...document.querySelectorAll('audio')].some((a) => a.currentTime > 0.2)"
        )


def test_work_goes_on_when_the_app_starts_again(cli, vault):
    write(vault, "waiting.vtt", vtt(*SAID))
    with SpeechServer("ollama") as speech:
        speech.fault = lambda request: speech.stall() if request.number == 3 else None
        app = App(cli, env=speech.environment(**SIX_CHUNKS))
        for path in six_sentences(vault), "waiting.vtt":
            app.http.post("/process", json={"path": path})
        wait_for(lambda: len(speech.requests) == 3)
        app.process.terminate()
        app.process.wait()
        again = App(cli, env=speech.environment(**SIX_CHUNKS))
        wait_for(lambda: again.http.get("/activity").text.count("badge done") == 2)
    vault.clear_listing()
    assert len(find_all_transcripts(vault)) == 2 and len(speech.requests) == 7


def test_a_live_recording_asks_at_its_start_what_its_end_may_send():
    save_setting("analysis.provider", "deepseek")
    with answering(lambda question: "deepseek" in question):
        assert _agreed_for_later(load_settings()) == {"privacy": {"confirm_uploads": False}}
    assert not load_settings(_agreed_for_later(load_settings())).analysis.has_model

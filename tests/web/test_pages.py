"""The web app in Chromium, checked against the vault's files."""

import base64
import re
from threading import Event

import pytest
from playwright.sync_api import expect

from echo_notes.automation.autostart import autostart
from echo_notes.core.settings.loading import load_settings
from echo_notes.core.strings import earliest_rounded_to, nearest_second
from echo_notes.minutes.template_store import TemplateStore
from echo_notes.vault.transcript_file import TranscriptFile
from tests.support import keyring_file
from tests.support.browser import App, await_playing, button
from tests.support.command import LIMIT_S, wait_for
from tests.support.engine import runs_of
from tests.support.live_servers import DeepgramServer, sentence
from tests.support.loopback import KEY, error
from tests.support.meeting import SIX_CHUNKS, six_sentences
from tests.support.memory import (
    MYSQL,
    POSTGRES,
    PRIYA,
    approved,
    edit,
    entry_for,
    meeting,
    new_memory,
    showing,
    tick,
)
from tests.support.memory import page as memory_page
from tests.support.notes import files_holding, saved_transcript, write
from tests.support.pulse import Pulse
from tests.support.speech import join, speak, tone, write_audio
from tests.support.speech_server import SpeechServer
from tests.support.stages import analysed

TALK = [
    "Ana: Good morning, and welcome to the weekly meeting.",
    "Ben: I will send the report by Friday.",
    "Ana: We decided to paint the shed green.",
]
DROP = """([name, content]) => {
    const data = new DataTransfer();
    data.items.add(new File([Uint8Array.from(atob(content), (c) => c.charCodeAt(0))], name));
    document.body.dispatchEvent(new DragEvent("drop", {dataTransfer: data, bubbles: true}));
}"""


def speed(page):
    return page.locator("audio").evaluate("audio => audio.playbackRate")


def test_a_dropped_recording_is_played_remembered_and_found(cli, vault, tmp_path):
    said = "Good morning, everyone.", "We decided to move the launch to September."
    sound = write_audio(tmp_path / "Launch 2026-03-02.aiff", join(*map(speak, said), pause_s=4))
    with App(cli).page("/review") as page:
        page.get_by_label("Your name").fill("Ana")
        button(page, "Start Echo Memory").click()
        expect(page.get_by_text("Nothing waits for review")).to_be_visible()
        page.get_by_role("link", name="Library").click()
        expect(page.get_by_text("No recordings yet")).to_be_visible()
        page.wait_for_load_state()  # unlike a click, this drop does not wait for the page
        page.evaluate(DROP, [sound.name, base64.b64encode(sound.read_bytes()).decode()])
        expect(page.locator("#activity progress")).to_be_visible()
        expect(page.locator(".meeting .badge")).to_have_text("Done")
        expect(page.locator("#activity .badge")).to_have_text("Done")
        assert vault.path(f"Recordings/{sound.name}").read_bytes() == sound.read_bytes()

        page.get_by_role("link", name="Launch 2026-03-02", exact=True).click()
        turns = TranscriptFile(vault, page.locator("main").get_attribute("data-path")).read()
        decision = turns.utterances[-1]
        page.locator("#minutes li", has_text="launch").last.locator("[data-audio]").click()
        # No browser plays AIFF itself.
        await_playing(page, earliest_rounded_to(nearest_second(decision.start_s)))
        expect(page.locator(".turn.current")).to_contain_text("launch")
        page.reload()
        word = decision.words[3]
        page.locator(".turn").last.locator("span").nth(3).click()
        await_playing(page, word.start_s)
        page.keyboard.press("Space")
        page.locator("audio").evaluate(f"audio => audio.currentTime = {word.middle_s}")
        expect(page.locator(".spoken")).to_have_text(word.text.strip())
        page.keyboard.press("ArrowLeft")
        page.keyboard.press("+")
        at = page.locator("audio").evaluate("audio => audio.currentTime")
        assert (at, speed(page)) == (pytest.approx(word.middle_s - 5, abs=0.01), 1.25)

        page.goto("/review")
        expect(page.locator(".around mark")).to_contain_text("launch")
        page.keyboard.press("p")
        await_playing(page, decision.start_s)
        page.keyboard.press("a")
        expect(page.get_by_text("Nothing waits for review")).to_be_visible()
        assert showing(vault, "September")

        page.goto("/search")
        page.get_by_role("searchbox").fill("launch")
        page.keyboard.press("Enter")
        page.locator("#results li", has_text="Memory").locator("[data-audio]").click()
        await_playing(page, decision.start_s)
        page.get_by_role("searchbox").fill("What did we decide about the launch?")
        button(page, "Ask").click()
        expect(
            page.locator(".citation", has_text="September").first.locator("[data-audio]")
        ).to_be_visible()
        page.wait_for_function("() => history.state?.answer")
        page.route("**/search/ask", lambda route: route.abort())
        page.goto("/memory")
        page.go_back()
        expect(page.locator(".answer")).to_contain_text("September")


def test_words_speakers_and_ticks_are_saved_in_the_vault(cli, vault):
    file = saved_transcript(vault, *TALK)
    analysed(file)
    edit(file.file, "Friday. ^t10000\n", "Friday. %%ask again%% ^t10000\n\n> My own remark\n")
    with App(cli).page(f"/recording?path={file.path}") as page:
        expect(page.locator(".share")).to_have_text(["67%", "33%"])
        redraws = []
        page.route(re.compile(r"/recording\?"), lambda route: redraws.append(route), times=1)
        page.get_by_role("checkbox").check()
        wait_for(lambda: page.title() and redraws)
        assert "- [x] " in file.file.read_text()

        # The page that the tick asked for comes only once the user is typing.
        button(page.locator(".turn").nth(1), "Correct").click()
        page.get_by_label("What was said").fill("I will send the report by Friday. 好 <b>[[x]]</b>")
        with page.expect_request_finished(lambda request: request == redraws[0].request):
            redraws[0].continue_()
        page.wait_for_timeout(300)
        assert page.get_by_label("What was said").is_visible()
        page.keyboard.press("Enter")
        expect(page.locator(".turn p").nth(1)).to_have_text(re.compile(r"好 <b>\[\[x]]</b>$"))
        assert file.read().utterances[1].text.endswith("好 <b>[[x]]</b>")
        assert "%%ask again%% ^t10000\n\n> My own remark" in file.file.read_text()

        button(page, "Rename: Ben").click()
        page.get_by_role("textbox", name="Name").fill("Benjamin")
        page.keyboard.press("Enter")
        expect(page.locator("#minutes")).to_contain_text("Owner: Benjamin")
        button(page.locator(".turn").nth(2), "Ana").click()
        button(page.locator("dialog[open]"), "Benjamin").click()
        expect(page.locator(".share")).to_have_text(["33%", "67%"])
        read = file.read()
        names = [read.speaker_name(turn.speaker_id) for turn in read.utterances]
        assert names == ["Ana", "Benjamin", "Benjamin"]

        button(page, "Send or export").click()
        with page.expect_download() as download:
            page.get_by_role("link", name="Subtitles (VTT)").click()
        assert "<v Benjamin>We decided" in download.value.path().read_text()

        button(page, "Close").click()
        page.get_by_role("combobox", name="Template").select_option("engineering-minutes")
        button(page, "Write minutes").click()
        expect(page.locator("#minutes .tabs a")).to_have_count(2)
        assert "engineering-minutes" in file.properties()["analysis_done_template_ids"]


def test_an_edit_to_what_obsidian_changed_shows_both_and_loses_neither(cli, vault):
    file = saved_transcript(vault, *TALK)
    with App(cli).page(f"/recording?path={file.path}", refusals=[409]) as page:
        button(page.locator(".turn").nth(2), "Correct").click()
        page.get_by_label("What was said").fill("We decided to paint the shed blue.")
        edit(file.file, "shed green", "barn green")
        page.keyboard.press("Enter")
        expect(page.get_by_label("In the vault now")).to_have_value(re.compile("barn green"))
        expect(page.get_by_label("Your version")).to_have_value(re.compile("shed blue"))
        assert "shed blue" not in file.file.read_text()
        button(page, "Save mine").click()
        expect(page.locator(".turn p").nth(2)).to_contain_text("shed blue")
        assert [".backup-" in kept.name for kept in files_holding(vault.root, "barn green")] == [
            True
        ]

        page.goto("/settings/glossary")
        page.get_by_role("textbox").fill("- Quokka\n")
        glossary = write(vault, "Echo Notes/Glossary.md", "\ufeff- Wombat\r\n")
        button(page, "Save").click()
        expect(page.get_by_label("In the vault now")).to_have_value("- Wombat\n")
        page.get_by_label("Your version").fill("- Quokka\n- Wombat\n")
        button(page, "Save mine").click()
        wait_for(lambda: glossary.read_bytes().decode() == "\ufeff- Quokka\r\n- Wombat\r\n")


def test_one_key_decides_and_memory_shows_what_held_when(cli, vault):
    memory = new_memory(vault)
    meeting(vault, "2026-03-02", POSTGRES, PRIYA)
    meeting(vault, "2026-04-06", MYSQL)
    with App(cli).page("/review", refusals=[409]) as page:
        shown = page.locator(".candidate h2")
        page.keyboard.press("r")
        expect(shown).to_have_text(PRIYA.value)
        assert entry_for(memory, POSTGRES).status == "rejected"
        page.keyboard.press("u")
        expect(shown).to_have_text(POSTGRES.value)
        assert entry_for(memory, POSTGRES).status == "pending"
        expect(page.locator("form[aria-busy]")).to_have_count(0)
        page.keyboard.press("a")
        expect(shown).to_have_text(PRIYA.value)

        page.keyboard.press("c")
        page.keyboard.type("Priya heads legal")
        tick(memory_page(vault, "inbox"), "**Priya", "Reject")
        page.keyboard.press("Enter")
        expect(page.get_by_label("In the vault now")).to_have_value(f"rejected · {PRIYA.value}")
        button(page, "Save mine").click()
        expect(page.locator(".pair .value")).to_have_text([POSTGRES.value, MYSQL.value])
        assert showing(vault, "Priya heads legal")
        button(page, "The later replaces it").click()
        expect(page.get_by_text("Nothing waits for review")).to_be_visible()
        assert showing(vault, "MySQL") and entry_for(memory, POSTGRES).hidden

        page.goto("/memory?view=projects")
        expect(page.locator(".chart circle")).to_have_count(2)
        expect(page.locator(".entry.past")).to_contain_text("Superseded on 2026-04-06")
        page.get_by_label("As of").fill("2026-03-31")
        expect(page.locator(".entry:not(.past) .value")).to_have_text([POSTGRES.value])

        page.goto("/memory/context?project=Atlas")
        button(page, "Preview").click()
        expect(page.locator("#package")).to_contain_text("MySQL")
        packages = memory_page(vault, "contextPackagesDir")
        assert not any(packages.iterdir())
        button(page, "Save in the vault").click()
        wait_for(lambda: files_holding(packages, "MySQL"))


def test_a_corrected_quote_is_flagged_and_a_week_is_reported_and_forgotten(cli, vault):
    new_memory(vault)
    file = meeting(vault, "2026-03-02", POSTGRES)
    edit(file.file, "Postgres", "Quokka")
    with App(cli).page("/review", viewport={"width": 360, "height": 700}) as page:
        expect(page.locator(".candidate .notice")).to_contain_text("no longer in the transcript")

        page.goto("/")
        page.get_by_text("Weekly report").click()
        assert page.locator("#report > div").bounding_box()["x"] >= 0
        page.get_by_label("Choose any day of the week").fill("2026-03-04")
        button(page, "Open").click()
        expect(page.locator("h1")).to_have_text(re.compile("^Week.*2026-03-02 to 2026-03-08"))

        page.get_by_role("link", name=file.title).first.click()
        page.get_by_text("More", exact=True).click()
        page.get_by_role("link", name="Forget").click()
        page.wait_for_url("**/forget?*")
        expect(page.locator("details[open]")).to_contain_text(file.path)
        assert file.file.exists()
        button(page, "Forget it for good").click()
        expect(page.locator("h1")).to_have_text("Library")
    assert not files_holding(vault.root, "Quokka")
    assert [kept.name for kept in files_holding(vault.root, "Postgres")] == [f"{file.title}.vtt"]


def test_a_run_is_agreed_to_retried_and_cancelled(cli, vault):
    six_sentences(vault)
    with SpeechServer("ollama") as speech:
        asks = {"ECHO_NOTES_PRIVACY__CONFIRM_UPLOADS": "true"}
        speech.fault = lambda request: error(400, "no")
        with App(cli, env=speech.environment(**SIX_CHUNKS) | asks).page() as page:
            button(page, "Process").click()
            expect(page.locator("#activity")).to_contain_text(f"at {speech.url}?")
            assert not speech.requests
            button(page.locator("#activity"), "Yes").click()
            expect(page.locator(".meeting .badge")).to_have_text("Failed")

            page.goto("/tasks")
            run = page.locator(".run", has_text="call.flac")
            expect(run).to_contain_text("refused the request")
            link = run.get_by_role("link", name="Prefect").get_attribute("href")
            assert link.endswith(runs_of(vault)[0]["id"])
            speech.fault = lambda request: speech.stall() if request.number == 4 else None
            button(run, "Retry").click()
            expect(run.locator("progress[value]")).to_be_visible()
            wait_for(lambda: len(speech.requests) == 4)
            button(run, "Cancel").click()
            expect(page.locator("#activity .badge")).to_have_text("Cancelled")
            assert "Cancelled" in page.request.get("/").text().partition('class="meeting"')[2]
            cli.run("tasks", "retry", runs_of(vault)[0]["id"], env=speech.environment(**SIX_CHUNKS))
            expect(run.locator(".badge")).to_have_text("Done")
            page.goto("/")
            expect(page.locator(".badge")).to_have_text("Done")
    assert len(speech.requests) == 8
    assert len(TranscriptFile(vault, "call/call.transcript.md").read().utterances) == 6


def test_live_text_arrives_with_a_level(cli, vault, tmp_path):
    sound = write_audio(tmp_path / "s.wav", speak("We decided to move the launch to September."))
    may_connect = Event()

    class HeldServer(DeepgramServer):
        def _has_key(self, headers):
            return may_connect.wait(LIMIT_S) and super()._has_key(headers)

    with (
        Pulse() as pulse,
        HeldServer() as server,
        App(cli, env=pulse.environment | server.environment()).page("/live") as page,
    ):
        page.get_by_role("link", name="Choose a microphone").click()
        page.wait_for_url("**/general")
        button(page, "List the inputs").click()
        button(page.locator("li", has_text="room"), "Use as the microphone").click()
        wait_for(lambda: "room" in load_settings().live.microphone)
        page.goto("/live")
        page.get_by_label("Add a link to the transcript in this note").fill("Standup")
        held = []
        page.route("**/live/start", lambda route: held.append(route))
        button(page, "Start recording").click()
        for _ in range(2):  # the page's own updates must leave the button busy
            page.wait_for_event("response", lambda response: response.url.endswith("/live/now"))
        assert page.locator("form[aria-busy]").count() == 1
        held[0].continue_()
        expect(page.get_by_text("The text will appear as soon as")).to_be_visible()
        may_connect.set()
        pulse.play(sound, "room")
        wait_for(lambda: page.locator("meter").evaluate("meter => meter.value") > -40)
        expect(page.get_by_role("log")).to_contain_text(sentence(1))
        page.get_by_label("My notes").fill("- [ ] Book a room")
        button(page, "Pause").click()
        expect(page.locator(".console .badge")).to_have_text("Paused")
        expect(page.locator(".microphone .badge")).to_have_text("Paused")
        button(page, "Resume").click()
        expect(page.locator(".console .badge")).to_have_text("Recording")
        page.goto("/")
        page.locator(".job", has_text="microphone").get_by_role("link").click()
        page.wait_for_url("**/live")
        button(page, "Stop").click()
        expect(page.locator("main .badge")).to_have_text("Done")
        page.get_by_role("link", name="Open").click()
        expect(page.locator("#minutes")).to_contain_text("ship item 1")
        expect(page.locator("#minutes .task").first).to_have_text("My note: Book a room")
    assert ".webm]]" in vault.path("Standup.md").read_text()


def test_settings_are_saved_and_a_key_is_never_shown(cli, vault, tmp_path):
    app = App(cli, env=keyring_file.environment(tmp_path))
    with app.page("/settings", refusals=[400]) as page:
        card = page.get_by_role("region", name="Minutes")
        card.get_by_label("Provider").select_option("deepseek")
        card.get_by_label("Key").fill(KEY)
        button(card, "Save the key").click()
        expect(card).to_contain_text("saved, and never shown")
        assert KEY not in page.content() and files_holding(tmp_path, KEY)
        card.get_by_label("Address").fill("no address")
        page.keyboard.press("Tab")
        expect(page.get_by_role("alert")).to_contain_text("Give a whole address")
        assert load_settings().analysis.provider == "deepseek"
        button(page, "Check the set-up").click()
        expect(page.locator("#checks")).to_contain_text("key from keyring")

        page.goto("/settings/templates")
        page.get_by_label("Name of a new template").fill("Board")
        button(page, "Add").click()
        page.get_by_role("textbox", name="board").fill("Be brief.\n## Votes\n")
        button(page, "Save").click()
        wait_for(lambda: TemplateStore(vault).load("board").sections[0].heading == "Votes")
        button(page, "Delete this template").click()
        button(page, "Yes").click()
        expect(
            page.locator("li", has_text="Default").first.get_by_role("checkbox")
        ).to_be_disabled()
        assert "board" not in TemplateStore(vault).ids()

        page.goto("/settings/general")
        page.get_by_label("Folder for recordings").fill("../elsewhere")
        page.keyboard.press("Tab")
        expect(page.get_by_role("alert")).to_contain_text("inside the vault")
        assert load_settings().notes.import_folder == "Recordings"

        page.goto("/meeting")
        page.get_by_role("link", name="About me").click()
        page.get_by_label("About me").fill("I run the shed team.")
        button(page, "Save").click()
        wait_for(lambda: files_holding(vault.root, "I run the shed team."))

        page.goto("/settings/automation")
        for is_on in True, False:
            page.get_by_label("when I log in").set_checked(is_on)
            expect(page.get_by_label("while this app runs")).to_be_checked(checked=is_on)
            assert autostart().enabled == is_on
        page.get_by_label("while this app runs").check()
        wait_for(lambda: load_settings().automation.in_app)
        hourly = page.get_by_label("Clear old checkpoints")
        for is_on in True, False:
            with page.expect_response("**/settings/schedule"):
                hourly.set_checked(is_on)
            page.reload()
            expect(hourly).to_be_checked(checked=is_on)
        assert "being watched already" in cli.run("watch", status=1).stderr


@pytest.mark.parametrize(("locale", "width"), [("en-GB", 1280), ("zh-CN", 360)])
def test_every_page_fits_is_labelled_and_keeps_text_as_text(cli, vault, locale, width):
    attack = "<img src=x onerror=alert(1)>"
    memory = new_memory(vault)
    odd = PRIYA._replace(subject=attack, value="x" * 90)
    file = meeting(vault, "2026-03-02", POSTGRES, odd, title=attack)
    analysed(file)
    edit(file.file, "**Zoe", f"**{attack}")
    approved(memory, odd)
    write(vault, "Odd.md", f"{attack} ![a](https://example.com/a.png) [b](javascript:alert(1))")
    write_audio(vault.path(f"{attack}.wav"), tone(1))
    paths = [
        *("/", f"/recording?path={file.path}", "/review", "/open?target=Odd", "/search", "/live"),
        *("/memory", "/memory?view=people", "/memory?view=topics", "/memory/context", "/tasks"),
        *("/review/meeting", f"/review/entry?id={entry_for(memory, POSTGRES).id}", "/memory/names"),
        *("/projects", f"/projects/thread?name={attack}"),
        *(f"/settings{tab}" for tab in ("", "/general", "/templates", "/glossary", "/automation")),
    ]
    nameless = """() => [...document.querySelectorAll("input, select, textarea, button")]
        .filter((e) => !(e.hidden || e.type == "hidden" || e.labels?.length || e.ariaLabel))
        .filter((e) => !(e.matches("button") && e.textContent))
        .map((e) => e.outerHTML)"""
    with App(cli).page(locale=locale, viewport={"width": width, "height": 700}) as page:
        for path in paths:
            assert page.goto(path).ok, page.locator("body").inner_text()
            first = page.locator("nav a").first.inner_text()
            assert first == ("录音库" if width < 400 else "Library")
            assert page.evaluate("document.documentElement.scrollWidth") <= width, path
            assert page.evaluate(nameless) == []
            assert "built-in method" not in page.content(), path
            assert not page.locator("main img, [href^=javascript]").count()
        page.locator("[data-cookie=theme]").select_option("dark")
        expect(page.locator("body")).to_have_css("background-color", "rgb(22, 25, 26)")

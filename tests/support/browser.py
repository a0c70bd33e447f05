"""The web app and the Prefect UI in Chromium."""

import asyncio
import json
import shutil
from contextlib import contextmanager
from functools import cache
from urllib.parse import urlsplit

import httpx
from playwright.sync_api import expect, sync_playwright

from tests.support.command import LIMIT_S, running_loop

_WAIT_MS = 90_000
# Chromium's own `played` counts from 0 after a seek that came before the file's header.
_NOTE_SEEKS = 'addEventListener("seeking", (e) => (window.soughtS = e.target.currentTime), true)'
expect.set_options(timeout=_WAIT_MS)


@cache
def _browser():
    """One for all tests of this process. Each page has a context, and so cookies, of its own."""
    with running_loop(None):
        playwright, path = sync_playwright().start(), shutil.which("chromium-headless-shell")
        browser = playwright.chromium.launch(executable_path=path)
        return playwright, browser, asyncio.get_running_loop()


def close_browser():
    if _browser.cache_info().currsize:
        playwright, browser, loop = _browser()
        with running_loop(loop):
            browser.close()
            playwright.stop()


@contextmanager
def chromium(url, ports=1, **options):
    """A page that may reach no other host than this one, on so many of its ports."""
    _, browser, loop = _browser()
    with running_loop(loop), browser.new_context(**options) as context:
        page, hosts = context.new_page(), set()
        page.on(
            "request",
            lambda request: (
                hosts.add(request.url.split("/")[2]) if request.url[:5] != "data:" else None
            ),
        )
        page.goto(url)
        yield page
    assert {urlsplit(f"//{host}").hostname for host in hosts} == {urlsplit(url).hostname}
    assert len(hosts) == ports


@contextmanager
def prefect_ui(url, password, **options):
    """The page of the Prefect UI at that address, after its sign-in."""
    with chromium(url, **options) as page:
        page.set_default_timeout(_WAIT_MS)
        # Without a GPU, drawing the graph would take a whole core. Another test checks its edges.
        page.route("**/graph-v2*", lambda route: None)
        page.locator("input[type=password]").fill(password)
        page.keyboard.press("Enter")
        page.locator("input[type=password]").wait_for(state="detached")
        yield page


class App:
    """`echo-notes ui`, running until the test ends."""

    def __init__(self, cli, *arguments, env=None):
        self.process = cli.start("ui", "--json", *arguments, env=env)
        lines = iter(self.process.stdout.readline, "")
        printed = "".join(next(lines, "") for _ in range(5))
        assert printed, self.process.stderr.read()
        self.link, self.token, self.port = json.loads(printed).values()
        self.url = f"http://127.0.0.1:{self.port}"
        headers = {"Authorization": f"Bearer {self.token}"}
        self.http = httpx.Client(
            base_url=self.url, headers=headers, timeout=LIMIT_S, trust_env=False
        )

    @contextmanager
    def page(self, path="/", refusals=(), **options):
        """Its console may hold no error, but for the statuses and phrases in `refusals`."""
        with chromium(self.link, base_url=self.url, **options) as page:
            errors = []
            page.set_default_timeout(_WAIT_MS)
            page.on("console", lambda line: line.type == "error" and errors.append(line.text))
            page.on("pageerror", lambda error: errors.append(str(error)))
            page.add_init_script(_NOTE_SEEKS)
            page.goto(path)
            yield page
        expected = [f"status of {own}" if isinstance(own, int) else own for own in refusals]
        errors = [error for error in errors if not any(own in error for own in expected)]
        assert not errors, errors


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def await_playing(page, second):
    """Until the player has played on from about that second."""
    page.wait_for_function(
        """(second) => Math.abs(window.soughtS - second) < 0.3
            && document.querySelector("audio").currentTime > second + 0.2""",
        arg=second,
    )

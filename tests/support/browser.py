"""The Prefect UI in Chromium."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.support.command import LIMIT_S


@contextmanager
def prefect_ui(engine):
    """A page that is logged in, given what `engine open` prints. It may reach no other host."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(LIMIT_S * 1000)
        hosts = set()
        page.on("request", lambda request: hosts.add(request.url.split("/")[2]))
        page.goto(engine["url"])
        page.locator("input[type=password]").fill(engine["password"])
        page.keyboard.press("Enter")
        page.locator("input[type=password]").wait_for(state="detached")
        yield page
    assert hosts == {engine["url"].split("/")[2]}

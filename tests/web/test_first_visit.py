"""A new user's first visit, in Chromium: the vault, the downloads and the example."""

import json
from threading import Event

from fastapi.testclient import TestClient
from playwright.sync_api import expect

from echo_notes.audio import segmentation
from echo_notes.core.settings.loading import load_settings
from echo_notes.setup.first_steps import obsidian_vaults
from echo_notes.web.server import create_app
from tests.support.browser import button, chromium
from tests.support.command import Command
from tests.support.hub import Hub
from tests.support.loopback import Response


def test_a_new_user_chooses_a_vault_and_downloads_a_model(tmp_path):
    command, vault, goes_on = Command(tmp_path), tmp_path / "笔记 库", Event()

    def slowly():
        yield bytes(6_000_000)
        goes_on.wait()
        yield bytes(6_000_000)

    with Hub() as hub:
        hub.files[f"{segmentation.REPOSITORY}/{segmentation.FILE}"] = bytes(12_000_000)
        hub.fault = lambda request: request.path.startswith("/stored") and Response(slowly())
        env = {"ECHO_NOTES_MODEL_CACHE": str(tmp_path / "models"), "HF_HUB_CACHE": str(tmp_path)}
        app = command.start("ui", env=env | {"ECHO_NOTES_MODELS__MIRROR": hub.url})
        try:
            link = app.stdout.readline().split()[-1]
            with chromium(link, ports=2) as page:
                page.get_by_label("Folder").fill("Notes")
                button(page, "Use this folder").click()
                expect(page.get_by_role("alert")).to_contain_text("whole path")
                page.get_by_label("Folder").fill(f'"{vault}"')
                button(page, "Use this folder").click()
                steps = page.locator("#first-steps")
                expect(steps).to_contain_text(f"Your vault is {vault}.")
                expect(steps.locator("li", has_text="whisper-tiny")).to_contain_text("150 MB")
                assert load_settings().vault == str(vault) and not hub.requests

                for box in steps.get_by_role("checkbox").all():
                    box.set_checked(box.get_attribute("name") == segmentation.REPOSITORY)
                button(page, "Download").click()
                expect(page.locator("#activity")).to_contain_text("segmentation-3.0 (12 MB)")
                expect(steps.get_by_role("checkbox", checked=True)).to_have_count(1)
                goes_on.set()
                expect(steps).not_to_contain_text("segmentation")

                page.get_by_label("Language", exact=True).select_option("zh")
                page.get_by_role("link", name="使用镜像或代理").click()
                button(page, "删除").click()
                button(page, "是").click()
                expect(page.get_by_label("发现较轻或重叠的语音")).to_be_checked()
        finally:
            goes_on.set()
            command.end_started()


def test_the_example_is_copied_into_the_vault_and_queued(vault, monkeypatch):
    queued = []
    monkeypatch.setattr("echo_notes.web.jobs.Jobs._queue", lambda _, order: queued.append(order))
    app = TestClient(create_app(vault, 8000, "token"), "http://127.0.0.1:8000")
    for _ in "first", "again":
        app.post("/example", headers={"Authorization": "Bearer token"}).raise_for_status()
    [recording] = vault.root.rglob("*.ogg")
    assert {(own.kind, vault.path(own.subject)) for own in queued} == {("process", recording)}


def test_obsidians_vaults_are_suggested_if_they_still_exist(tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_config_path", lambda *_, **__: tmp_path)
    assert obsidian_vaults() == []
    known = {name: {"path": str(tmp_path / name), "ts": n} for n, name in enumerate("abc")}
    (tmp_path / "obsidian.json").write_text(json.dumps({"vaults": known}))
    for name in "ac":
        (tmp_path / name).mkdir()
    assert obsidian_vaults() == [tmp_path / "c", tmp_path / "a"]
    (tmp_path / "obsidian.json").write_text('{"vaults": [1]}')
    assert obsidian_vaults() == []

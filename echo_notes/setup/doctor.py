"""Checks the set-up. Nothing is sent or downloaded, unless the keys are to be tried."""

import os
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from echo_notes.core.errors import EchoNotesError, UsageError, explain
from echo_notes.core.home import home_folder
from echo_notes.core.proxies import find_proxy, with_proxy_named
from echo_notes.core.settings import (
    ChatSettings,
    EmbeddingSettings,
    ProviderSettings,
    Settings,
    SpeakerSettings,
)
from echo_notes.core.settings.loading import load_settings, settings_path
from echo_notes.engine.control import running_engine
from echo_notes.memory.session import reading
from echo_notes.memory.store.location import find_workspace
from echo_notes.minutes.template_store import TemplateStore
from echo_notes.models.hub import hub_address
from echo_notes.models.keys import key_source
from echo_notes.models.llm.model_files import ready_file
from echo_notes.models.providers.endpoint import open_endpoint
from echo_notes.models.providers.listing import try_key
from echo_notes.recording.capture.control import chosen_inputs, try_live_key
from echo_notes.search import encoder
from echo_notes.setup.plugin import Plugin
from echo_notes.speech.model_choice import is_ready
from echo_notes.vault.folder import Vault, find_vault

Status = Literal["ok", "warning", "failed"]
Finding = tuple[Status, str]
_LOW_DISK_BYTES = 2 * 10**9


class Check(NamedTuple):
    name: str
    status: Status
    detail: str


def check_setup(vault: Path | None, connect: bool) -> list[Check]:
    try:
        settings = load_settings()
    except EchoNotesError as error:
        return [Check("settings", "failed", str(error))]
    probes: dict[str, Callable[[], Iterator[Finding]]] = {
        "home": partial(_folder, home_folder()),
        "vault": partial(_vault, vault, settings),
        **{
            purpose: partial(_provider, purpose, section, connect)
            for purpose, section in settings.purposes().items()
        },
        "speakers": partial(_speakers, settings.speakers),
        "proxy": _proxy,
        "microphone": _microphone,
        "engine": _engine,
    }
    checks = [Check("settings", "ok", str(settings_path()))]
    for name, probe in probes.items():
        try:
            for finding in probe():
                checks.append(Check(name, *finding))
        except (EchoNotesError, OSError) as error:
            checks.append(Check(name, "failed", str(explain(error))))
    return checks


def _folder(folder: Path) -> Iterator[Finding]:
    free = shutil.disk_usage(folder).free
    if not os.access(folder, os.W_OK):
        yield "failed", f"{folder} is read-only. Make it writable."
    elif free < _LOW_DISK_BYTES:
        yield "warning", f"{folder} has only {free / 10**6:.0f} MB free. Free some space."
    else:
        yield "ok", f"{folder}, {free / 10**9:.0f} GB free"


def _vault(given: Path | None, settings: Settings) -> Iterator[Finding]:
    try:
        vault = find_vault(given, [Path()], settings)
    except UsageError as error:
        yield "failed" if given or settings.vault else "warning", str(error)
        return
    yield from _folder(vault.root)
    yield from _templates(vault, settings.analysis.default_template)
    if workspace := find_workspace(vault, settings.memory.folder):
        with reading(workspace) as memory_store:
            yield from (("failed", problem) for problem in memory_store.damage)
            yield from (("warning", copy) for copy in memory_store.conflicts)
    if (plugin := Plugin.installed_in(vault.root)) and plugin.automation_warning:
        yield "warning", plugin.automation_warning
    yield _play_links(vault)


def _play_links(vault: Vault) -> Finding:
    """Say whether Media Extended is installed. Citations work without it, so never warn."""
    if (vault.root / ".obsidian/plugins/media-extended/manifest.json").exists():
        return "ok", "Media Extended is installed: while it is enabled, ▶ links play their second."
    return "ok", "For ▶ links to play their second, install Obsidian's plugin Media Extended."


def _templates(vault: Vault, default: str) -> Iterator[Finding]:
    store = TemplateStore(vault)
    for name in dict.fromkeys([default, *store.files()]):
        try:
            store.load(store.find(name))
        except EchoNotesError as error:
            yield "failed", str(error)


def _provider(purpose: str, section: ProviderSettings, connect: bool) -> Iterator[Finding]:
    chosen = f"{section.provider}, {section.model}"
    if section.row.is_embedded:
        yield "ok", f"{chosen}, {_embedded(section)}"
        return
    endpoint, source = open_endpoint(purpose, section), key_source(purpose, section.provider)
    yield "ok", f"{chosen}, at {endpoint.base_url}, {f'key from {source}' if source else 'no key'}"
    for warning in filter(None, [endpoint.risk, section.row.note]):
        yield "warning", warning
    if connect and purpose == "live":
        try_live_key()
        yield "ok", f"{section.provider} took the connection and the key. No audio was sent."
    elif connect:
        listed = try_key(endpoint, section)
        yield "ok", f"{section.provider} answered, and did not refuse the key."
        if listed and section.model not in {*listed, *(m.removesuffix(":latest") for m in listed)}:
            yield "warning", f"It does not list {section.model}: see `providers models {purpose}`."


def _embedded(section: ProviderSettings) -> str:
    if isinstance(section, EmbeddingSettings):
        return "ready" if encoder.is_ready(section.model) else "prepared on first use"
    if not isinstance(section, ChatSettings):
        return "ready" if is_ready(section.model) else "prepared on first use"
    if section.provider == "local":
        file = ready_file(section.model)
        return f"ready, as {file.name}" if file else "downloaded on first use"
    return "on this machine"


def _speakers(settings: SpeakerSettings) -> Iterator[Finding]:
    if not (settings.enabled and settings.model):
        yield "ok", "CAM++, from the model hub on first use" if settings.enabled else "off"
        return
    from echo_notes.speech.speakers.encoder import SpeakerModelError, load_voice_encoder

    try:
        load_voice_encoder(settings.model)
        yield "ok", settings.model
    except SpeakerModelError as error:
        yield "warning", str(error)


def _proxy() -> Iterator[Finding]:
    if proxy := find_proxy(hub := hub_address()):
        if proxy.answers():
            yield "ok", proxy.shown
        else:
            yield "failed", with_proxy_named(hub, "")


def _microphone() -> Iterator[Finding]:
    try:
        yield "ok", " and ".join(chosen_inputs())
    except EchoNotesError as error:
        yield "warning", f"{error} Only `live` needs it."


def _engine() -> Iterator[Finding]:
    state = running_engine()
    yield "ok", f"running at {state.url}" if state else "not running; it starts when needed"

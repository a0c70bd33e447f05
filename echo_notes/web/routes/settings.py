"""Settings: providers and keys, templates, the glossary, automation and the rest."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal, NamedTuple

from fastapi import APIRouter, Body, Response

from echo_notes.automation.autostart import autostart, disable_autostart, enable_autostart
from echo_notes.core.settings import ChatSettings, ProviderSettings, Settings
from echo_notes.core.settings.loading import environment_overrides, save_setting
from echo_notes.core.settings.sections import PRESETS
from echo_notes.core.wording import LABELS
from echo_notes.core.writer import as_typed, read_text, replace_text
from echo_notes.editing.terms import vault_terms
from echo_notes.engine.deployments import schedules, switch_schedule
from echo_notes.minutes.template_store import BUILT_IN, TemplateStore, id_for
from echo_notes.models import keys
from echo_notes.models.providers.listing import capabilities
from echo_notes.web.context import Context, Flag, Text
from echo_notes.web.rendering import link

router = APIRouter(prefix="/settings")
_AUTOMATION = [f"automation.{key}" for key in ("in_app", "links", "files", "inbox")]
_GENERAL = {
    "speech": ["transcription.language", "transcription.chinese_script", "speakers.enabled"],
    "capture": ["live.microphone", "live.system_audio", "live.refine", "live.notify"],
    "notes": ["notes.language", "notes.import_folder", "analysis.enabled", "memory.enabled"],
    "privacy": ["privacy.confirm_uploads", "privacy.redact", "privacy.redact_terms"],
}


class Control(NamedTuple):
    name: str
    value: Any
    choices: dict[str, str]
    """Labels by value. Empty for a switch or a free text."""
    is_fixed: bool
    """A variable of the environment wins over what is saved."""

    @property
    def key(self) -> str:
        return self.name.partition(".")[2]


def controls(settings: Settings, names: Iterable[str]) -> list[Control]:
    fixed, found = environment_overrides(), []
    for name in names:
        purpose, _, key = name.partition(".")
        section = getattr(settings, purpose)
        if key == "provider" and isinstance(section, ProviderSettings):
            choices = {id: row.name for id, row in section.providers.items()}
        else:
            schema = type(section).model_json_schema()["properties"][key]
            options = schema.get("anyOf", [schema])
            values = [value for own in options for value in own.get("enum", [own.get("const")])]
            choices = {value: value for value in values if value}
        found.append(Control(name, getattr(section, key), choices, key in fixed.get(purpose, {})))
    return found


@router.get("")
def providers(ctx: Context) -> Response:
    settings = ctx.settings
    purposes = [
        (purpose, section, _provider_controls(settings, purpose), source)
        for purpose, section in settings.purposes().items()
        for source in [section.row.key != "unused" and keys.key_source(purpose, section.provider)]
    ]
    return ctx.page("settings/providers", purposes=purposes, capabilities=capabilities())


@router.get("/general")
def general(ctx: Context) -> Response:
    groups = {group: controls(ctx.settings, names) for group, names in _GENERAL.items()}
    return ctx.page("settings/general", groups=groups)


@router.post("/set")
def set_setting(ctx: Context, name: Text, value: Annotated[bool | str, Body()]) -> Response:
    save_setting(name, str(value))
    if name.startswith("automation."):
        ctx.state.follow_settings()
    return ctx.done("saved")


@router.post("/key")
def set_key(ctx: Context, purpose: Text, provider: Text, key: Text) -> Response:
    keys.save_key(purpose, keys.keyed_provider(ctx.settings.section(purpose), provider), key)
    return ctx.done("saved")


@router.post("/key/delete")
def delete_key(ctx: Context, purpose: Text, provider: Text) -> Response:
    keys.delete_key(purpose, keys.keyed_provider(ctx.settings.section(purpose), provider))
    return ctx.done("saved")


@router.post("/check")
def check(ctx: Context, connect: Flag = False) -> Response:
    from echo_notes.setup.doctor import check_setup

    return ctx.fragment("parts/checks", checks=check_setup(ctx.state.root, connect))


@router.post("/devices")
def devices(ctx: Context) -> Response:
    from echo_notes.recording.capture import control

    return ctx.fragment("parts/devices", devices=control.devices())


@router.get("/templates")
def templates(ctx: Context) -> Response:
    store, default = ctx.templates, ctx.settings.analysis.default_template
    readable = store.readable()
    broken = store.files().keys() - {template.id for template in readable}
    return ctx.page("settings/templates", templates=readable, broken=broken, default=default)


@router.get("/template")
def template(ctx: Context, id: str) -> Response:
    store = TemplateStore(ctx.vault)
    text = as_typed(store.text(id := store.find(id)))
    can_restore = id in BUILT_IN and id in store.files()
    return ctx.page(
        "settings/template", id=id, text=text, can_restore=can_restore, is_own=id not in BUILT_IN
    )


@router.post("/template")
def save_template(
    ctx: Context, id: Text, text: Text, was: Text, overrules: Flag = False
) -> Response:
    TemplateStore(ctx.vault).revise(id_for(id), text, was, backs_up=overrules)
    return ctx.done("saved")


@router.post("/template/{change}")
def change_template(
    ctx: Context,
    change: Literal["add", "enable", "restore", "delete", "default"],
    id: Text,
    value: Flag = True,
) -> Response:
    store = TemplateStore(ctx.vault)
    if change == "add":
        store.add(id)
        return ctx.done(go=link("/settings/template", id=id_for(id)))
    default = ctx.settings.analysis.default_template
    if change == "delete":
        store.delete(store.find(id), default)
        return ctx.done(go="/settings/templates")
    if change == "enable":
        store.enable(store.find(id), value, default)
    elif change == "default":
        if not store.load(id := store.find(id)).enabled:
            store.enable(id, True)
        save_setting("analysis.default_template", id)
    else:
        store.restore(store.find(id))
    return ctx.done("saved")


@router.get("/glossary")
def glossary(ctx: Context) -> Response:
    file = ctx.vault.confined(ctx.settings.glossary.file)
    terms = vault_terms(ctx.vault, ctx.settings)
    return ctx.page(
        "settings/glossary",
        text=as_typed(read_text(file)) if file.exists() else _new_glossary(ctx.settings),
        others=[term for term, source in terms.items() if source != "glossary"],
        controls=controls(ctx.settings, ["glossary.enabled", "glossary.from_notes"]),
    )


@router.post("/glossary")
def save_glossary(ctx: Context, text: Text, was: Text, overrules: Flag = False) -> Response:
    file = ctx.vault.confined(ctx.settings.glossary.file)
    replace_text(file, text, was, _new_glossary(ctx.settings), backs_up=overrules)
    return ctx.done("saved")


@router.get("/automation")
def automation(ctx: Context) -> Response:
    own = controls(ctx.settings, _AUTOMATION)
    at_login = autostart().vault == str(ctx.vault.root)
    problem = ctx.state.watch_problem
    return ctx.page("settings/automation", controls=own, problem=problem, at_login=at_login)


@router.post("/autostart")
def set_autostart(ctx: Context, value: Flag) -> Response:
    if value:
        enable_autostart(ctx.vault)
    else:
        disable_autostart()
    ctx.state.follow_settings()
    return ctx.done("saved")


@router.get("/schedules")
def list_schedules(ctx: Context) -> Response:
    if not ctx.state.has_engine():
        return ctx.fragment("parts/starting")
    return ctx.fragment("parts/schedules", schedules=schedules())


@router.post("/schedule")
def set_schedule(ctx: Context, flow: Text, value: Flag) -> Response:
    switch_schedule(flow, value)
    return ctx.done("saved")


def _provider_controls(settings: Settings, purpose: str) -> list[Control]:
    section, names = settings.section(purpose), ["provider"]
    if not section.row.is_embedded:
        names += ["model", "base_url"]
    elif purpose == "transcription":
        is_overridden = section.model != PRESETS[settings.transcription.preset]
        names += ["model" if is_overridden else "preset"]
    elif not isinstance(section, ChatSettings) or section.provider == "local":
        names += ["model"]
    return controls(settings, (f"{purpose}.{name}" for name in names))


def _new_glossary(settings: Settings) -> str:
    return LABELS[settings.notes.label_language]["glossary"]

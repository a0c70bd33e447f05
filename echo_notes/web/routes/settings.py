"""Settings: providers and keys, templates, the glossary, automation and the rest."""

from typing import Annotated, Literal

from fastapi import APIRouter, Body, Response

from echo_notes.core.settings import ChatSettings, Settings
from echo_notes.core.settings.loading import save_setting
from echo_notes.core.settings.sections import PRESETS
from echo_notes.core.wording import LABELS
from echo_notes.core.writer import as_typed, read_text, replace_text
from echo_notes.editing.terms import vault_terms
from echo_notes.engine.schedules import schedules, switch_schedule
from echo_notes.minutes.template_store import BUILT_IN, Shelf, id_for
from echo_notes.models import keys
from echo_notes.models.providers.capabilities import capabilities
from echo_notes.web.controls import Control, controls
from echo_notes.web.rendering import link
from echo_notes.web.visit import Flag, Text, Visit

router = APIRouter(prefix="/settings")
_AUTOMATION = [f"automation.{key}" for key in ("in_app", "links", "files", "inbox")]
_GENERAL = {
    "speech": ["transcription.language", "transcription.chinese_script", "speakers.enabled"],
    "capture": ["live.microphone", "live.system_audio", "live.refine", "live.notify"],
    "notes": ["notes.language", "notes.import_folder", "analysis.enabled", "memory.enabled"],
    "privacy": ["privacy.confirm_uploads", "privacy.redact", "privacy.redact_terms"],
}


@router.get("")
def providers(visit: Visit) -> Response:
    settings = visit.settings
    purposes = [
        (purpose, section, _provider_controls(settings, purpose), source)
        for purpose, section in settings.purposes().items()
        for source in [section.row.key != "unused" and keys.key_source(purpose, section.provider)]
    ]
    return visit.page("settings/providers", purposes=purposes, capabilities=capabilities())


@router.get("/general")
def general(visit: Visit) -> Response:
    groups = {group: controls(visit.settings, names) for group, names in _GENERAL.items()}
    return visit.page("settings/general", groups=groups)


@router.post("/set")
def set_setting(visit: Visit, name: Text, value: Annotated[bool | str, Body()]) -> Response:
    save_setting(name, str(value))
    if name.startswith("automation."):
        visit.site.follow_settings()
    return visit.done("saved")


@router.post("/key")
def set_key(visit: Visit, purpose: Text, provider: Text, key: Text) -> Response:
    keys.save_key(purpose, keys.keyed_provider(visit.settings.section(purpose), provider), key)
    return visit.done("saved")


@router.post("/key/delete")
def delete_key(visit: Visit, purpose: Text, provider: Text) -> Response:
    keys.delete_key(purpose, keys.keyed_provider(visit.settings.section(purpose), provider))
    return visit.done("saved")


@router.post("/check")
def check(visit: Visit, connect: Flag = False) -> Response:
    from echo_notes.setup.doctor import check_setup

    return visit.fragment("parts/checks", checks=check_setup(visit.site.root, connect))


@router.post("/devices")
def devices(visit: Visit) -> Response:
    from echo_notes.recording.capture import control

    return visit.fragment("parts/devices", devices=control.devices())


@router.get("/templates")
def templates(visit: Visit) -> Response:
    shelf, default = Shelf(visit.vault), visit.settings.analysis.default_template
    readable = shelf.readable()
    broken = shelf.files().keys() - {template.id for template in readable}
    return visit.page("settings/templates", templates=readable, broken=broken, default=default)


@router.get("/template")
def template(visit: Visit, id: str) -> Response:
    shelf = Shelf(visit.vault)
    text = as_typed(shelf.text(id := shelf.find(id)))
    can_restore = id in BUILT_IN and id in shelf.files()
    return visit.page("settings/template", id=id, text=text, can_restore=can_restore)


@router.post("/template")
def save_template(
    visit: Visit, id: Text, text: Text, was: Text, overrules: Flag = False
) -> Response:
    Shelf(visit.vault).revise(id_for(id), text, was, backs_up=overrules)
    return visit.done("saved")


@router.post("/template/{change}")
def change_template(
    visit: Visit, change: Literal["add", "enable", "restore"], id: Text, value: Flag = True
) -> Response:
    shelf = Shelf(visit.vault)
    if change == "add":
        shelf.add(id)
        return visit.done(go=link("/settings/template", id=id_for(id)))
    if change == "enable":
        shelf.enable(shelf.find(id), value)
    else:
        shelf.restore(shelf.find(id))
    return visit.done("saved")


@router.get("/glossary")
def glossary(visit: Visit) -> Response:
    file = visit.vault.confined(visit.settings.glossary.file)
    terms = vault_terms(visit.vault, visit.settings)
    return visit.page(
        "settings/glossary",
        text=as_typed(read_text(file)) if file.exists() else _new_glossary(visit.settings),
        others=[term for term, source in terms.items() if source != "glossary"],
        controls=controls(visit.settings, ["glossary.enabled", "glossary.from_notes"]),
    )


@router.post("/glossary")
def save_glossary(visit: Visit, text: Text, was: Text, overrules: Flag = False) -> Response:
    file = visit.vault.confined(visit.settings.glossary.file)
    replace_text(file, text, was, _new_glossary(visit.settings), backs_up=overrules)
    return visit.done("saved")


@router.get("/automation")
def automation(visit: Visit) -> Response:
    own = controls(visit.settings, _AUTOMATION)
    return visit.page("settings/automation", controls=own, problem=visit.site.watch_problem)


@router.get("/schedules")
def list_schedules(visit: Visit) -> Response:
    if not visit.site.has_engine():
        return visit.fragment("parts/starting")
    return visit.fragment("parts/schedules", schedules=schedules())


@router.post("/schedule")
def set_schedule(visit: Visit, flow: Text, value: Flag) -> Response:
    switch_schedule(flow, value)
    return visit.done("saved")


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

"""Takes over an installed plugin's layout, language and templates, and if asked its providers."""

import re

from echo_notes.core.errors import UsageError
from echo_notes.core.progress import ask, report, warn
from echo_notes.core.settings.loading import flatten, load_settings, save_setting
from echo_notes.core.strings import one_line
from echo_notes.minutes.template import HEADING, parse_template
from echo_notes.minutes.template_store import BUILT_IN, TemplateStore, id_for
from echo_notes.setup.plugin import Plugin, PluginProvider, PluginTemplate
from echo_notes.vault.folder import Vault
from echo_notes.vault.properties import Bare, Value, body_start, write_properties

_ANY_COMPATIBLE = "custom-openai-compatible"


def take_over(vault: Vault, plugin: Plugin, language: str | None, adopt_providers: bool) -> None:
    wanted = {
        "notes.language": language or plugin.copy_language,
        "notes.output_strategy": plugin.output_strategy,
        "notes.output_folder": plugin.custom_output_folder,
        "notes.insert_style": "callout" if plugin.insert_style == "callout" else "link",
        "analysis.default_template": plugin.default_template and id_for(plugin.default_template),
        "memory.folder": plugin.memory_root_folder,
        # A vault may turn a safeguard on, never off.
        "privacy.confirm_uploads": "true" if plugin.confirm_before_transcription else "",
        "privacy.redact": "true" if plugin.redact_transcript_before_analysis else "",
    }
    _save(wanted)
    store = TemplateStore(Vault(vault.root, load_settings().notes))
    for template in plugin.analysis_templates:
        if (template_id := id_for(template.id)) not in store.files():
            store.save(template_id, _as_markdown(template, store))
            report(f"From the plugin: the template {template_id}")
    for purpose, chosen in plugin.providers().items():
        _offer(purpose, chosen, adopt_providers)
    if warning := plugin.automation_warning:
        warn(warning)


def _save(wanted: dict[str, str]) -> None:
    for name, value in wanted.items():
        if not value.strip() or value.lower() == str(flatten(load_settings({}))[name]).lower():
            continue
        try:
            save_setting(name, value)
        except UsageError:
            warn(f"The plugin's value for {name} is not one of ours, so it is left out.")
        else:
            report(f"From the plugin: {name} = {value}")


def _offer(purpose: str, chosen: PluginProvider, agreed: bool) -> None:
    """Adopt a provider if the user agrees, since anyone who writes to a synced vault can set it."""
    current = load_settings({}).purposes()[purpose]
    values = {
        "provider": chosen.provider if chosen.provider in current.providers else _ANY_COMPATIBLE,
        "base_url": chosen.base_url,
        "model": chosen.model,
    } | ({"language": chosen.language} if chosen.language else {})
    try:
        offered = load_settings({purpose: values}).purposes()[purpose]
    except UsageError:
        offered = None
    scheme = "ws" if purpose == "live" else "http"
    # Bailian's file transcription is a protocol of its own.
    if not offered or "filetrans" in offered.model or not offered.base_url.startswith(scheme):
        report(f"The plugin's {purpose} provider cannot be used here. See `echo-notes providers`.")
        return
    if offered == current:
        return
    target = f"{offered.provider} ({offered.model}) at {offered.base_url}"
    if agreed or ask(f"The plugin uses {target} for {purpose}. Use that here too?"):
        _save({f"{purpose}.{key}": getattr(offered, key) for key in values})
        report(f"Keys are not copied. Next: echo-notes keys set {purpose} {offered.provider}")
    else:
        report(
            f"The plugin uses {target} for {purpose}; here it stays {current.provider}. "
            "To follow the plugin, run `echo-notes init --adopt-providers`."
        )


def _as_markdown(template: PluginTemplate, store: TemplateStore) -> str:
    """Convert a template. Its prompts become the task, above sections that we can check."""
    template_id = id_for(template.id)
    ours = store.shipped(template_id if template_id in BUILT_IN else "new")
    prompts = f"{template.system_prompt}\n\n{template.custom_prompt}".strip()
    sections = ours[next(HEADING.finditer(ours)).start() :]
    if template_id not in BUILT_IN and (headings := HEADING.findall(prompts)):
        sections = _sections(headings, store)
    known = parse_template(template_id, ours)
    task = re.sub("(?m)^", "> ", "\n".join(prompts.splitlines())) if prompts else known.task
    properties: dict[str, Value] = {
        "name": template.name or template.id,
        "group": template.category or known.group,
        "version": str(template.version),
        "enabled": Bare(str(template.enabled).lower()),
        "keywords": list(dict.fromkeys([*template.recognition_keywords, *known.keywords])),
    }
    return write_properties(f"{ours[: body_start(ours)]}{task}\n\n{sections}", properties)


def _sections(headings: list[str], store: TemplateStore) -> str:
    kinds = {
        section.heading.casefold(): f"<!-- kind: {section.kind} -->\n"
        for language in ("en", "zh")
        for section in parse_template("", store.shipped("work-minutes", language)).sections
    }
    distinct = {one_line(heading).casefold(): one_line(heading) for heading in headings}
    return "\n".join(f"## {heading}\n{kinds.get(key, '')}" for key, heading in distinct.items())

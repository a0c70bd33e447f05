"""`translate` as the command and the Python API use it."""

from collections.abc import Sequence

from echo_notes.core.checkpoints import Checkpoints
from echo_notes.core.errors import UsageError, explained
from echo_notes.core.outcome import Outcome
from echo_notes.core.plans import run_directly
from echo_notes.core.settings import Settings
from echo_notes.core.settings.loading import load_settings
from echo_notes.models.gate import Gate, require_model
from echo_notes.notes.translation.notes import Original, require_text
from echo_notes.notes.translation.plan import TranslationPlan, Translator, find_language
from echo_notes.vault.folder import AnyPath
from echo_notes.vault.sources import find_note


@explained()
def translate(
    note: AnyPath,
    to: str | None = None,
    vault: AnyPath | None = None,
    replace: bool = False,
    lines: str | None = None,
    force: bool = False,
    blocks: Sequence[str] = (),
    consent: bool = False,
) -> Outcome:
    """Write a note or transcript in another language, beside it. The outcome's `note` names it.

    With `replace`, a note or some of its `lines`, such as "12-20", are translated in place.
    """
    from echo_notes.engine.launch import run_once

    settings = load_settings()
    language = find_language(to or settings.upkeep.translate_to)
    original = _open(note, vault, settings)
    if lines and not replace:
        raise UsageError("Lines are translated only in place. Add replace, or leave them out.")
    if lines:
        original.lines(lines)
    if replace:
        original.require_replaceable()
    if not blocks:
        require_model(settings.chat, "Translating")
    own = {"source": original.path, "language": language.code, "replace": replace, "lines": lines}
    parameters = own | {"force": force, "blocks": list(blocks) or None, "consent": consent}
    fields = run_once("translate", f"translate {original.path}", original.vault, parameters)
    return Outcome.model_validate({"source": original.path} | fields)


@explained()
def translate_text(text: str, to: str | None = None, consent: bool = False) -> str:
    """Translate a selection. It starts no engine, and stores nothing."""
    require_text(text)
    translator = _selection_translator(load_settings(), to, consent, "the selection")
    run_directly(plan := TranslationPlan(translator, text))
    return plan.translated()


@explained()
def translate_lines(
    note: AnyPath, lines: str, to: str | None, vault: AnyPath | None, consent: bool
) -> str:
    """Translate some lines of a note. The rest of it tells what is code, and who speaks."""
    settings = load_settings()
    original = _open(note, vault, settings)
    start, end = original.lines(lines)
    translator = _selection_translator(settings, to, consent, original.path)
    translator = translator._replace(is_private=original.is_private())
    run_directly(plan := TranslationPlan(translator, original.text, (start, end), original.names))
    whole = plan.translated()
    return whole[start : len(whole) - (len(original.text) - end)]


def _open(note: AnyPath, vault: AnyPath | None, settings: Settings) -> Original:
    advice = "Give a .md file, or - and text on standard input."
    return Original.read(*find_note(note, vault, settings, "note", advice))


def _selection_translator(
    settings: Settings, to: str | None, consent: bool, subject: str
) -> Translator:
    """A translator for use outside a flow, since Prefect would store a selection's words."""
    language = find_language(to or settings.upkeep.translate_to)
    require_model(settings.chat, "Translating")
    gate = Gate.asking(settings.privacy, consent)
    unused = Checkpoints("selection", "translation")
    return Translator(language, settings.chat, gate, unused, subject)

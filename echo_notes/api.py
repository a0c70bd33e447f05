"""What the commands do, as functions. None of them imports Prefect into the caller."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from echo_notes.core.errors import EchoNotesError, UsageError, explain, explained, relayed_error
from echo_notes.core.outcome import Indexed, Outcome
from echo_notes.core.settings import Overrides
from echo_notes.core.settings.loading import (
    environment_overrides,
    flatten,
    load_settings,
    save_setting,
)
from echo_notes.core.transcript import Transcript
from echo_notes.speech.imports.intake import find_sources
from echo_notes.vault.folder import AnyPath, Vault, as_text, find_vault
from echo_notes.vault.sources import (
    InputFile,
    find_transcripts,
    locate,
    open_transcript,
    unnamed_private,
)

if TYPE_CHECKING:
    from echo_notes.forgetting.forget import Forgetting

_Batch = tuple[Vault, list[InputFile], Overrides]


@explained()
def init(vault: AnyPath, language: str | None = None, adopt_providers: bool = False) -> str:
    """Make a folder the default vault, creating it if need be. Returns the vault's id.

    An installed plugin's layout, language and templates are taken over.
    """
    from echo_notes.setup.plugin import Plugin
    from echo_notes.setup.plugin_import import take_over

    if language:
        save_setting("notes.language", language)
    (Path(vault).expanduser() / ".obsidian").mkdir(parents=True, exist_ok=True)
    opened = find_vault(Path(vault), (), load_settings())
    save_setting("vault", as_text(str(opened.root)))
    opened.register()
    if plugin := Plugin.installed_in(opened.root):
        take_over(opened, plugin, language, adopt_providers)
    return opened.id


@explained()
def config(name: str | None = None, value: str | None = None) -> dict[str, Any]:
    """The settings in force by dotted name: all, or one, which is first saved if given a value."""
    if name and value is not None:
        save_setting(name, value)
    settings = flatten(load_settings())
    if name and name not in settings:
        raise UsageError(f"There is no setting {name!r}. `echo-notes config` lists them all.")
    return {name: settings[name]} if name else settings


@explained()
def process(
    *paths: AnyPath,
    vault: AnyPath | None = None,
    audio: str | None = None,
    language: str | None = None,
    speakers: int | None = None,
    templates: Sequence[str] = (),
    force: bool = False,
    blocks: Sequence[str] = (),
    consent: bool = False,
    together: bool = False,
) -> list[Outcome]:
    """Transcripts, links and minutes for notes, recordings, exported transcripts and folders.

    A file that fails has `error` set in its outcome, and the rest go on. `speakers` is their
    number, if known. `blocks` names saved provider settings, and
    `consent` agrees to uploads, but for a private recording only if `paths` names it or its note.
    With `together`, the files are of one meeting, whatever their names.
    """
    batch = _find_recordings(paths, vault, audio, language, speakers, together)
    return _run("process", batch, force, blocks, consent, templates=list(templates) or None)


@explained()
def submit(
    *paths: AnyPath,
    vault: AnyPath | None = None,
    audio: str | None = None,
    language: str | None = None,
    speakers: int | None = None,
    templates: Sequence[str] = (),
    force: bool = False,
    blocks: Sequence[str] = (),
    consent: bool = False,
    together: bool = False,
) -> list[Outcome]:
    """Like `process`, but it only queues the runs for workers. Each outcome has its `run_id`."""
    from echo_notes.engine.submission import queue_recordings

    opened, sources, overrides = _find_recordings(paths, vault, audio, language, speakers, together)
    parameters = _parameters(force, (), consent, templates=list(templates) or None)
    return queue_recordings(opened, sources, blocks, overrides, parameters)


@explained()
def transcribe(
    *paths: AnyPath,
    vault: AnyPath | None = None,
    audio: str | None = None,
    language: str | None = None,
    speakers: int | None = None,
    force: bool = False,
    blocks: Sequence[str] = (),
    consent: bool = False,
    together: bool = False,
) -> list[Outcome]:
    """Like `process`, without the minutes."""
    batch = _find_recordings(paths, vault, audio, language, speakers, together)
    return _run("transcribe", batch, force, blocks, consent)


@explained()
def analyze(
    transcript: AnyPath,
    vault: AnyPath | None = None,
    templates: Sequence[str] = (),
    force: bool = False,
    blocks: Sequence[str] = (),
    consent: bool = False,
) -> Outcome:
    """Minutes for a transcript as it stands in the vault, edits included."""
    file = open_transcript(transcript, vault, load_settings())
    batch = file.vault, [InputFile(file.path)], environment_overrides()
    return _run("analyze", batch, force, blocks, consent, templates=list(templates) or None)[0]


@explained()
def read_transcript(transcript: AnyPath, vault: AnyPath | None = None) -> Transcript:
    return open_transcript(transcript, vault, load_settings()).read()


@explained()
def export(
    transcript: AnyPath,
    format: str = "txt",
    vault: AnyPath | None = None,
    output: AnyPath | None = None,
    part: str | None = None,
    template: str | None = None,
    clips: bool = False,
) -> Any:
    """A meeting in another format, also written to `output` if that is given.

    The `part` is `minutes`, `transcript` or `all`. Word and PDF come as bytes, the rest as text.
    """
    from echo_notes.minutes.export.formats import exported, save_export

    file = open_transcript(transcript, vault, load_settings())
    target = Path(output).expanduser().absolute() if output else None
    content = exported(file, format, part, template, clips, target)
    if target:
        save_export(file, content, target)
    return content


@explained()
def extract_memory(
    *paths: AnyPath,
    vault: AnyPath | None = None,
    force: bool = False,
    blocks: Sequence[str] = (),
    consent: bool = False,
) -> list[Outcome]:
    """Memory candidates for transcripts and folders, or with no path for the whole vault."""
    from echo_notes.memory.store.location import require_workspace

    given, settings = [Path(path).expanduser() for path in paths], load_settings()
    opened = find_vault(vault, given or [Path()], settings)
    require_workspace(opened, settings.memory.folder)
    sources = find_transcripts(opened, [locate(path, opened) for path in given] or [opened.root])
    batch = opened, sources, environment_overrides()
    return _run("extract_memory", batch, force, blocks, consent)


@explained()
def index(vault: AnyPath | None = None, force: bool = False, consent: bool = False) -> Indexed:
    """Bring the search index up to date. Returns when the vectors are complete."""
    from echo_notes.engine.launch import run_once

    opened = find_vault(vault, [Path()], load_settings())
    fields = run_once("index", "index", opened, {"force": force, "consent": consent})
    if error := fields.get("error"):
        raise relayed_error(error, fields.get("exit_status"))
    return Indexed.model_validate(fields["index"])


@explained()
def forget(
    path: AnyPath, vault: AnyPath | None = None, audio: bool = False, confirm: bool = False
) -> "Forgetting":
    """List all that was derived from a recording, and with `confirm` remove it for good."""
    from echo_notes.forgetting import forget

    given, settings = Path(path).expanduser(), load_settings()
    opened = find_vault(vault, [given], settings)
    located = locate(given, opened)
    inside = opened.relative(located) or (
        not located.exists() and opened.relative(opened.root / given)
    )
    if not inside:
        raise UsageError(f"{given}: Outside the vault {opened.root}. Name its copy in the vault.")
    return forget.forget(opened, settings, inside, audio, confirm)


def _parameters(force: bool, blocks: Sequence[str], consent: bool, **own: Any) -> dict[str, Any]:
    return {"force": force, "blocks": list(blocks) or None, "consent": consent, **own}


def _find_recordings(
    paths: Iterable[AnyPath],
    vault: AnyPath | None,
    audio: str | None,
    language: str | None,
    speakers: int | None,
    together: bool,
) -> _Batch:
    overrides = environment_overrides()
    if language:
        overrides.setdefault("transcription", {})["language"] = language
    if speakers is not None:
        overrides.setdefault("speakers", {})["count"] = speakers
    given = [Path(path).expanduser() for path in paths]
    opened = find_vault(vault, given, load_settings(overrides))
    located = [locate(path, opened) for path in given]
    return opened, find_sources(opened, located, audio, together), overrides


def _run(
    flow: str, batch: _Batch, force: bool, blocks: Sequence[str], consent: bool, **more: Any
) -> list[Outcome]:
    """Run a flow once for each source. One that fails does not stop the others."""
    from echo_notes.engine.launch import Launcher

    vault, sources, overrides = batch
    vault.register()
    outcomes, unnamed = list[Outcome](), unnamed_private(vault, sources) if consent else set()
    with Launcher() as launcher:
        for path, note, error, _, companions in sources:
            if any(path in done.files and note in (None, done.note) for done in outcomes):
                continue
            own = {"source": path} | ({"note": note} if note else {})
            parameters = _parameters(force, blocks, consent and path not in unnamed, **more)
            parameters |= {"companions": companions} if companions else {}
            parameters |= {"vault": vault.id, "settings": overrides}
            try:
                if error:
                    raise error
                fields = launcher.run(flow, f"{flow} {path}", own | parameters)
            except (EchoNotesError, OSError) as cause:
                failure = explain(cause)
                fields = {"error": str(failure), "exit_status": failure.exit_status}
            outcomes.append(Outcome.model_validate(own | fields))
    return outcomes

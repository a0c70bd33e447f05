"""The models that the settings can call for, each with how to find it and how to fetch it."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from echo_notes.audio import segmentation
from echo_notes.core.resources import packaged_toml
from echo_notes.core.settings import ChatSettings, Settings
from echo_notes.core.settings.languages import PARAKEET_LANGUAGES
from echo_notes.models import hub
from echo_notes.models.llm import model_files
from echo_notes.models.onnx_runtime import can_use_gpu
from echo_notes.models.store import cached_model
from echo_notes.search.encoder import encoder_folder, encoder_source
from echo_notes.search.extractive import reader_folder
from echo_notes.speech.model_choice import LANGUAGE_DETECTOR, model_choice
from echo_notes.speech.parakeet.files import parakeet_folder, parakeet_source
from echo_notes.speech.speakers import encoder as voices
from echo_notes.speech.whisper.files import locate_whisper, whisper_folder

Use = Literal[
    "speech",
    "other-languages",
    "language-detection",
    "live-other-languages",
    "segmentation",
    "speakers",
    "language-model",
    "search",
    "reranking",
    "reading",
]


class NeededModel(NamedTuple):
    name: str
    """Its repository, or the path that the user has set."""
    use: Use
    path: Path | None
    """Where it is, if it is ready."""
    prepare: Callable[[], object]
    file: str = ""
    """Within a repository that holds several models."""

    @property
    def expected_bytes(self) -> tuple[int, int] | None:
        """To download and to keep, if we know this model."""
        sizes = packaged_toml(__package__, "model_sizes.toml")
        found = sizes.get(f"{self.name}/{self.file}" if self.file else self.name)
        return (found[0] * 10**6, found[1] * 10**6) if found else None


def needed_models(settings: Settings) -> list[NeededModel]:
    found: dict[tuple[str, str], NeededModel] = {}
    for model in (*_for_speech(settings), *_for_text(settings)):
        found.setdefault((model.name, model.file), model)
    return list(found.values())


def _for_speech(settings: Settings) -> Iterator[NeededModel]:
    if settings.transcription.row.is_embedded:
        model, language = settings.transcription.model, settings.transcription.language
        yield from _recognisers(model, language, "other-languages", settings)
    if settings.live.row.is_embedded:
        model, language = settings.live.model, settings.live_language
        yield from _recognisers(model, language, "live-other-languages", settings)
    source = segmentation.REPOSITORY, segmentation.FILE, "main"
    yield _published("segmentation", settings.models.segmentation, *source)
    if settings.speakers.enabled:
        source = voices.REPOSITORY, voices.FILE, voices.REVISION
        yield _published("speakers", settings.speakers.model, *source)


def _recognisers(
    model: str, language: str, use_of_whisper: Use, settings: Settings
) -> Iterator[NeededModel]:
    parakeet, whisper = model_choice(model)
    if not parakeet or language not in ("auto", *PARAKEET_LANGUAGES):
        yield _whisper(whisper, "speech")
        return
    for_gpu = settings.transcription.device != "cpu" and can_use_gpu()
    folder = cached_model(parakeet_source(parakeet), "float32" if for_gpu else "int8")
    prepare = partial(parakeet_folder, parakeet, for_gpu)
    yield NeededModel(parakeet, "speech", _if_there(folder), prepare)
    if not Path(whisper).is_absolute():
        yield _whisper(LANGUAGE_DETECTOR, "language-detection")
    yield _whisper(whisper, use_of_whisper)


def _whisper(model: str, use: Use) -> NeededModel:
    folder, source = locate_whisper(model)
    return NeededModel(str(source), use, _if_there(folder), partial(whisper_folder, model))


def _published(use: Use, own_file: str, repository: str, file: str, revision: str) -> NeededModel:
    if own_file:
        return NeededModel(own_file, use, _if_there(Path(own_file)), Path(own_file).stat)
    path = hub.find(repository, file, revision)
    return NeededModel(repository, use, path, partial(hub.download, repository, file, revision))


def _for_text(settings: Settings) -> Iterator[NeededModel]:
    for section in settings.purposes().values():
        if isinstance(section, ChatSettings) and section.provider == "local":
            yield _language_model(section.model)
    if settings.embedding.provider == "local":
        yield _encoder(settings.embedding.model, "search")
    if settings.embedding.reranker:
        yield _encoder(settings.embedding.reranker, "reranking")
    if settings.chat.has_model and settings.chat.row.self_hosted:
        yield _encoder(settings.embedding.reader, "reading", reader_folder)


def _language_model(model: str) -> NeededModel:
    ready, prepare = model_files.ready_file(model), partial(model_files.model_file, model)
    if Path(model).is_absolute():
        name, file = model, ""
    elif ready and ready.name == Path(model_files.FALLBACK).name:
        name, file = model_files.FALLBACK, ""
    else:
        name, file = model_files.on_hub(model)
    return NeededModel(name, "language-model", ready.path if ready else None, prepare, file)


def _encoder(model: str, use: Use, prepare: Callable[[str], Path] = encoder_folder) -> NeededModel:
    folder = cached_model(encoder_source(model))
    return NeededModel(model, use, _if_there(folder), partial(prepare, model))


def _if_there(path: Path) -> Path | None:
    return path if path.exists() else None

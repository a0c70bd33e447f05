"""Finds a Whisper model by name or path, downloading and converting it on first use."""

import re
import shutil
from pathlib import Path

from filelock import FileLock

from echo_notes.errors import EchoNotesError, UsageError
from echo_notes.home import model_cache
from echo_notes.hub import download
from echo_notes.progress import holding, step
from echo_notes.providers.catalogue import SPEECH
from echo_notes.text import fingerprint

SIZES = SPEECH["local"].models
_CONVERSION_VERSION = 1


def whisper_folder(model: str) -> Path:
    """A folder that CTranslate2 can load."""
    target, source = _locate(model)
    return target if target.exists() else _converted(target, source)


def is_ready(model: str) -> bool:
    """Whether it can be loaded without a download or a conversion."""
    return _locate(model)[0].exists()


def _locate(model: str) -> tuple[Path, Path | str]:
    """Where the model belongs, and the folder or repository that it is made from."""
    folder = Path(model)
    if folder.is_absolute() and (folder / "model.bin").exists():
        if not (folder / "tokenizer.json").exists():
            raise EchoNotesError(f"The model folder {model} lacks tokenizer.json. Add that file.")
        return folder, folder
    if folder.is_absolute() and (weights := folder / "model.safetensors").exists():
        return _cached(f"folder-{fingerprint(model, weights.stat().st_mtime_ns)}"), folder
    if model.lower() in SIZES:
        model = f"openai/whisper-{model.lower()}"
    if not re.fullmatch(r"\w[\w.-]*/[\w.-]+", model):
        raise UsageError(
            f"There is no speech model {model!r}. Set the model to one of "
            f"{', '.join(SIZES)}, or to a folder that holds model.bin or model.safetensors."
        )
    return _cached(model.replace("/", "--")), model


def _cached(name: str) -> Path:
    return model_cache() / f"{name}-int8-v{_CONVERSION_VERSION}"


def _converted(target: Path, source: Path | str) -> Path:
    from echo_notes.speech.convert import SOURCE_FILES, convert

    staged = target.with_name(f"{target.name}.partial")
    target.parent.mkdir(parents=True, exist_ok=True)
    with holding(FileLock(f"{target}.lock"), "another command to prepare the speech model"):
        if not target.exists():
            folder = source
            if isinstance(folder, str):
                folder = [download(folder, file) for file in SOURCE_FILES][-1].parent
            if missing := [file for file in SOURCE_FILES if not (folder / file).exists()]:
                raise EchoNotesError(f"The model folder {folder} lacks {missing[0]}. Add it.")
            try:
                staged.mkdir(exist_ok=True)
                with step("Converting the speech model (once)"):
                    convert(folder, staged)
                staged.rename(target)
            except (OSError, MemoryError):
                raise
            except Exception:
                raise EchoNotesError(
                    f"The speech model {source} is damaged or not Whisper. Choose another, or "
                    f"replace the files in {folder}."
                ) from None
            finally:
                shutil.rmtree(staged, ignore_errors=True)
    return target

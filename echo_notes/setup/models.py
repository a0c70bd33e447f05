"""Lists, downloads and removes the models of this machine."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from echo_notes.core.errors import EchoNotesError, UsageError, explain
from echo_notes.core.settings.loading import load_settings
from echo_notes.models import hub, store
from echo_notes.setup.needed_models import NeededModel, Use, needed_models

State = Literal["ready", "missing", "partial", "in-hub-cache", "own-file"]


class ModelStatus(NamedTuple):
    name: str
    use: Use | Literal["unused"]
    state: State
    disk_bytes: int
    download_bytes: int | None = None
    """Of a model that is not ready, if we know it."""
    kept_bytes: int | None = None
    """Of the same model, once it is ready."""

    @property
    def is_ready(self) -> bool:
        return self.state not in ("missing", "partial")


def list_models() -> list[ModelStatus]:
    """Those that the settings can call for, and then the others in our cache."""
    needed, entries = needed_models(load_settings()), store.entries()
    listed = [_status(model, _entries_of(model, entries)) for model in needed]
    unused = [own for own in entries if not any(_entries_of(model, [own]) for model in needed)]
    for name in dict.fromkeys(entry.name for entry in unused):
        own = [entry for entry in unused if entry.name == name]
        state: State = "ready" if any(entry.is_whole for entry in own) else "partial"
        listed.append(ModelStatus(name, "unused", state, sum(entry.size for entry in own)))
    return listed


def download_models(names: Sequence[str] = ()) -> None:
    """Prepare the named models, or all that are needed. One refusal does not stop the others."""
    needed = needed_models(load_settings())
    chosen = choose(names, [model.name for model in needed])
    problems = []
    for model in needed:
        if model.name in chosen and not model.path:
            try:
                model.prepare()
            except (EchoNotesError, OSError) as error:
                problems.append(str(explain(error)))
                if isinstance(error, hub.OutOfReachError):
                    break
    if problems:
        raise EchoNotesError("\n".join(problems))


def remove_models(names: Sequence[str], unused: bool = False) -> list[ModelStatus]:
    """Delete models from our cache, and return them as they were."""
    listed, needed = list_models(), needed_models(load_settings())
    chosen = choose(names, [model.name for model in listed]) if names else set()
    chosen |= {model.name for model in listed if unused and model.use == "unused"}
    removed = [model for model in listed if model.name in chosen and model.state != "missing"]
    for model in removed:
        if model.state in ("in-hub-cache", "own-file"):
            path = next(own.path for own in needed if own.name == model.name)
            raise UsageError(
                f"{path} is yours or another program's, so it is not deleted. Delete it yourself "
                "if nothing else needs it."
            )
    in_use = [model for model in needed if model.name in chosen]
    for entry in store.entries():
        if entry.name in chosen or any(_entries_of(model, [entry]) for model in in_use):
            store.remove(entry)
    return removed


def choose(given: Iterable[str], known: Collection[str]) -> set[str]:
    """The models that are meant, by names or by parts that fit only one. None means all."""
    chosen = set()
    for word in given:
        fitting = {name for name in known if word.strip() and word.lower() in name.lower()}
        exact = {
            name for name in fitting if word.lower() in (name.lower(), Path(name).name.lower())
        }
        if len(fitting := exact or fitting) != 1:
            raise UsageError(
                f"{word!r} is not the name of one model. Choose from "
                f"{', '.join(sorted(fitting or set(known)))}."
            )
        chosen |= fitting
    return chosen or set(known)


def _entries_of(model: NeededModel, entries: Iterable[store.Entry]) -> list[store.Entry]:
    """By its name or its place, since a setting may give the path of a file in the cache."""
    return [
        entry
        for entry in entries
        if entry.name == model.name or (model.path and model.path.is_relative_to(entry.whole))
    ]


def _status(model: NeededModel, entries: Sequence[store.Entry]) -> ModelStatus:
    size = sum(entry.size for entry in entries)
    if not model.path:
        expected = model.expected_bytes or (None, None)
        return ModelStatus(model.name, model.use, "partial" if size else "missing", size, *expected)
    if any(model.path.is_relative_to(entry.folder) for entry in entries):
        return ModelStatus(model.name, model.use, "ready", size)
    state: State = "own-file" if Path(model.name).is_absolute() else "in-hub-cache"
    return ModelStatus(model.name, model.use, state, store.size_of(model.path))

"""The model that compares a meeting with earlier ones, and which of them it may see."""

from functools import cached_property
from typing import TYPE_CHECKING

from echo_notes.core.resources import packaged_toml
from echo_notes.memory.store.memory_store import MemoryStore
from echo_notes.minutes.digest.queries import Reader
from echo_notes.models.retry import with_retries
from echo_notes.text.lexicon import is_chinese

if TYPE_CHECKING:
    from echo_notes.models.llm.client import ChatModel


class Judge:
    """The model is loaded, or the gate asked, only once there is a question."""

    def __init__(self, reader: Reader) -> None:
        self._reader, self.name = reader, reader.settings.model_name

    def choose(self, prompt: str, first: str, second: str) -> int | None:
        """Return the place of its reply among the prompt's answers."""
        language = "zh" if is_chinese(first) and is_chinese(second) else "en"
        words = packaged_toml(__package__, f"prompts/{prompt}.toml")[language]
        question = words["question"].format(first, second)
        examples = [(words["question"].format(*texts), said) for *texts, said in words["examples"]]
        self._model.protect(question)
        with self._model.interview(words["instructions"], "", examples) as interview:
            return with_retries(lambda: interview.choice(question, words["answers"]))

    def readable(self, store: MemoryStore) -> dict[str, str]:
        """Return the transcripts by package. A provider gets only what it has read before."""
        settings = self._reader.settings
        runs = store.workspace.manifest.runs.values()
        read = {run.candidate_path for run in runs if run.provider == settings.provider}
        found = store.cache.execute("SELECT path, transcript, private FROM packages")
        return {
            package: transcript
            for package, transcript, is_private in found
            if settings.row.is_embedded or (package in read and not is_private)
        }

    @cached_property
    def _model(self) -> "ChatModel":
        from echo_notes.models.llm.client import ChatModel

        purpose, settings, _, gate = self._reader
        return ChatModel(purpose, settings, gate, "the project's other meetings", lambda: False)

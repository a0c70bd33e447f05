"""The gate that all content passes on its way to a provider."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from echo_notes.core.errors import EchoNotesError, UsageError
from echo_notes.core.progress import ask, warn
from echo_notes.core.settings import ChatSettings, PrivacySettings
from echo_notes.core.strings import as_list
from echo_notes.models.providers.endpoint import Endpoint
from echo_notes.models.redaction import Redactor


class WithheldError(EchoNotesError):
    """Content was not sent, because its owner has not agreed to that."""


@dataclass(frozen=True)
class Gate:
    settings: PrivacySettings
    background: bool = False
    """Nobody asked for this run: a watcher or a schedule started it."""
    confirm: Callable[[str], bool] = ask

    @classmethod
    def asking(cls, settings: PrivacySettings, consent: bool) -> Self:
        """Make a gate that asks the user, unless they gave their `consent` beforehand."""
        return cls(settings, confirm=lambda question: consent or ask(question))

    def admit(self, endpoint: Endpoint, what: str, is_private: Callable[[], bool]) -> None:
        """Raise unless `what` may be sent. A server on this machine counts too: it may relay."""
        target = f"{endpoint.provider} ({endpoint.model}) at {endpoint.base_url}"
        if endpoint.risk:
            warn(endpoint.risk)
        if is_private():
            if not self._agrees(f"Send {what}, which is private, to {target}?"):
                raise WithheldError(
                    f"{what} is private, so it was not sent to {target}. Use the provider "
                    "local, or run the command on that one file yourself and agree, or add --yes."
                )
        elif self.settings.confirm_uploads and not self._agrees(f"Send {what} to {target}?"):
            raise WithheldError(
                f"{what} was not sent to {target}: privacy.confirm_uploads is on. Agree in a "
                "terminal, add --yes, or set consent in the run's form."
            )

    def answer_inputs(self, model: ChatSettings) -> object:
        """The settings that decide a model's answer, for telling whether a saved one is stale."""
        names = {"provider", "model", "base_url", "protocol", "reasoning_effort"}
        redacts = self.settings.redact and not model.row.is_embedded
        return model.model_dump(include=names), redacts and self.settings.redact_terms

    def redactor(self) -> Redactor | None:
        return Redactor(as_list(self.settings.redact_terms)) if self.settings.redact else None

    def _agrees(self, question: str) -> bool:
        return not self.background and self.confirm(question)


def require_model(settings: ChatSettings, job: str) -> None:
    if settings.provider == "builtin":
        raise UsageError(
            f"{job} needs a language model. Choose one with `echo-notes config set chat.provider "
            "ID`: `local` and `ollama` need no key, and `echo-notes providers` lists the others."
        )

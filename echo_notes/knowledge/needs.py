"""What a job says when it cannot be done without a language model."""

from echo_notes.errors import UsageError
from echo_notes.settings import ChatSettings


def require_model(settings: ChatSettings, job: str) -> None:
    if settings.provider == "builtin":
        raise UsageError(
            f"{job} needs a language model. Choose one with `echo-notes config set chat.provider "
            "ID`: `local` and `ollama` need no key, and `echo-notes providers` lists the others."
        )

"""The words that we write into the vault: a TOML file for each feature and language."""

from typing import Any, Literal

from echo_notes.core.resources import packaged_toml

Feature = Literal["labels", "atomic", "chat", "dictation", "meeting", "memory", "report"]
LANGUAGES = "en", "zh"


def wording(feature: Feature, language: str) -> dict[str, Any]:
    return packaged_toml(__package__, f"{language}/{feature}.toml")


LABELS: dict[str, dict[str, str]] = {code: wording("labels", code) for code in LANGUAGES}
"""By language, the words that transcripts, minutes and several features share."""

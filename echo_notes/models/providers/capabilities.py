"""The capability table that `providers` shows."""

from typing import Any

from echo_notes.core.settings import Settings
from echo_notes.core.settings.providers import ChatProvider, LiveProvider, Provider, SpeechProvider


def capabilities() -> list[dict[str, Any]]:
    rows: dict[tuple[type[Provider], str], dict[str, Any]] = {}
    for purpose, section in Settings().purposes().items():
        for provider, row in section.providers.items():
            shared = row.model_dump(
                include={"name", "protocol", "base_url", "model", "key", "note"}
            )
            described = {"purposes": [], "id": provider, **shared, **_abilities(row)}
            rows.setdefault((type(row), provider), described)["purposes"].append(purpose)
    return list(rows.values())


def _abilities(row: Provider) -> dict[str, Any]:
    if isinstance(row, SpeechProvider):
        return {
            "max_s": row.max_s,
            "max_mb": row.max_bytes and row.max_bytes / 10**6,
            "times": row.times,
            "speakers": bool(row.speaker_fields),
            "language": row.takes_language,
        }
    if isinstance(row, LiveProvider):
        return {"speakers": not row.is_embedded}
    if isinstance(row, ChatProvider):
        return {"context_tokens": row.context_tokens or None}
    return {}

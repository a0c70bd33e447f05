"""What providers offer: the table of their capabilities, and the models that one lists."""

from typing import Any

from echo_notes.core.settings import ChatSettings, ProviderSettings, Settings
from echo_notes.core.settings.providers import ChatProvider, LiveProvider, Provider, SpeechProvider
from echo_notes.models.providers.endpoint import Endpoint, open_endpoint
from echo_notes.models.providers.http import request

_TIMEOUT_S = 30
_ANTHROPIC_VERSION = "2023-06-01"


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


def list_models(purpose: str, settings: ProviderSettings) -> list[str]:
    row = settings.row
    if row.models or row.is_embedded:
        return list(row.models or [row.model])
    return _ask_for_models(open_endpoint(purpose, settings, needs_model=False), settings)


def try_key(endpoint: Endpoint, settings: ProviderSettings) -> list[str]:
    """Check a key by listing the provider's models, or by a greeting if it cannot list them."""
    if not settings.row.models:
        return _ask_for_models(endpoint, settings)
    greeting = [{"role": "user", "content": "Hello"}]
    body = {"model": endpoint.model, "messages": greeting, "max_tokens": 1}
    request(endpoint, "POST", "/chat/completions", _TIMEOUT_S, json=body)
    return [endpoint.model]


def _ask_for_models(endpoint: Endpoint, settings: ProviderSettings) -> list[str]:
    content = {}
    if isinstance(settings, ChatSettings) and settings.chat_protocol == "messages":
        content = {
            "headers": {"x-api-key": endpoint.key or "", "anthropic-version": _ANTHROPIC_VERSION},
            "params": {"limit": "1000"},
        }
    listed = request(endpoint, "GET", "/models", _TIMEOUT_S, **content).json.get("data") or []
    return sorted(str(model["id"]) for model in listed if isinstance(model, dict) and "id" in model)

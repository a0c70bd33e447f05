"""Asks a provider for its models, which also shows whether it takes the key."""

from echo_notes.core.settings import ChatSettings, ProviderSettings
from echo_notes.models.providers.endpoint import Endpoint, open_endpoint
from echo_notes.models.providers.http import request

_TIMEOUT_S = 30
_ANTHROPIC_VERSION = "2023-06-01"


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

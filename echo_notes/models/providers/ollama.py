"""Ollama's own API, beside the OpenAI-compatible one that its address names."""

from dataclasses import replace
from typing import Any

from echo_notes.models.providers.endpoint import Endpoint
from echo_notes.models.providers.http import request
from echo_notes.models.providers.replies import Reply


def chat(endpoint: Endpoint, timeout_s: float, **fields: Any) -> Reply:
    root = replace(endpoint, base_url=endpoint.base_url.removesuffix("/v1"))
    body = {"model": endpoint.model, "stream": False, **fields}
    return request(root, "POST", "/api/chat", timeout_s, json=body)


def preload(endpoint: Endpoint, timeout_s: float) -> None:
    """Have Ollama load the model, by sending a chat without messages."""
    chat(endpoint, timeout_s, messages=[], keep_alive="5m")

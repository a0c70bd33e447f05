"""The providers that settings can name, from `providers.toml`."""

from typing import Any, Literal

from pydantic import BaseModel

from echo_notes.core.resources import packaged_toml

ChatProtocol = Literal["chat-completions", "responses", "messages"]
JsonMode = Literal["schema", "object", "prompt"]


class Provider(BaseModel, extra="forbid", frozen=True):
    name: str
    protocol: str
    base_url: str = ""
    model: str = ""
    """Empty where the user has to choose one."""
    key: Literal["required", "optional", "unused"] = "required"
    self_hosted: bool = False
    """It runs on the user's own hardware, which serves one request at a time."""
    models: tuple[str, ...] = ()
    """Known ids, for a provider that cannot list its own."""
    note: str = ""

    @property
    def is_embedded(self) -> bool:
        return self.protocol == "embedded"


class SpeechProvider(Provider, frozen=True):
    protocol: Literal["embedded", "multipart", "chat-audio", "ollama-chat"]
    max_s: float | None = None
    max_bytes: int | None = None
    """Of one request's audio file."""
    times: Literal["words", "segments", "estimated"] = "estimated"
    takes_language: bool = True
    fields: dict[str, str] = {}
    speaker_fields: dict[str, str] = {}
    """Sent as well with a model whose id says `diarize`."""
    versions: dict[str, str] = {}
    """The `version` field, by model."""


class LiveProvider(Provider, frozen=True):
    protocol: Literal["embedded", "agentplan", "deepgram"]
    hears_chinese_unasked: bool = True
    """Whether it writes Chinese down when the language is auto."""


class ChatProvider(Provider, frozen=True):
    protocol: ChatProtocol | Literal["embedded"] = "chat-completions"
    context_tokens: int = 32_768
    json_mode: JsonMode = "schema"
    """The strictest way to ask for JSON that is worth trying."""
    thinking_on: dict[str, Any] = {}
    thinking_off: dict[str, Any] = {}
    """Request fields, for a vendor that has a switch in place of a reasoning effort."""


class EmbeddingProvider(Provider, frozen=True):
    protocol: Literal["embedded", "embeddings"] = "embeddings"
    batch: int = 10
    """Texts in one request."""


_rows = packaged_toml(__package__, "providers.toml")
SPEECH = {provider: SpeechProvider(**row) for provider, row in _rows["speech"].items()}
LIVE = {provider: LiveProvider(**row) for provider, row in _rows["live"].items()}
EMBEDDING = {provider: EmbeddingProvider(**row) for provider, row in _rows["embedding"].items()}
CHAT = {provider: ChatProvider(**row) for provider, row in _rows["chat"].items()}
MEMORY = {provider: ChatProvider(**row) for provider, row in _rows["memory"].items()} | CHAT

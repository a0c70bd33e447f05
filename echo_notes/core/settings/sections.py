"""The sections of the main job, and what the others are built from."""

import locale
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from echo_notes.core.settings.fields import FolderOrEmpty, LocalPath, Terms, anchored, any_case
from echo_notes.core.settings.languages import LANGUAGES
from echo_notes.core.settings.providers import (
    CHAT,
    EMBEDDING,
    LIVE,
    MEMORY,
    SPEECH,
    ChatProtocol,
    ChatProvider,
    EmbeddingProvider,
    Provider,
    SpeechProvider,
)

Overrides = dict[str, dict[str, Any]]
"""Values by section and key, which win over the file for one run. They hold no secret."""

Language = Literal["en", "zh"]
Script = Literal["simplified", "traditional"]
Effort = Literal["auto", "none", "low", "medium", "high"]
PRESETS = {"fast": "parakeet+base", "balanced": "parakeet+small", "best": "parakeet+large-v3-turbo"}
_ROUTES = "audio/transcriptions|chat/completions|responses|messages|embeddings"

_primary_tag = BeforeValidator(lambda tag: str(tag).strip().lower().replace("_", "-").split("-")[0])


def _require_language(code: str) -> str:
    if code != "auto" and code not in LANGUAGES:
        raise ValueError(f"{code!r} is no language. Give auto, or a code such as en, zh, ja or de")
    return code


_SpokenLanguage = Annotated[str, _primary_tag, AfterValidator(_require_language)]


class Section(BaseModel, extra="forbid", frozen=True):
    pass


class NoteSettings(Section, frozen=True):
    language: Annotated[Language | Literal["auto"], _primary_tag] = "auto"
    output_strategy: Annotated[
        Literal["same-name-subfolder", "same-folder", "custom-folder"], any_case
    ] = "same-name-subfolder"
    output_folder: str = "Transcripts"
    import_folder: str = "Recordings"
    templates_folder: str = "Echo Notes/Templates"
    link_style: Annotated[Literal["auto", "wiki", "markdown"], any_case] = "auto"
    insert_style: Annotated[Literal["link", "callout"], any_case] = "link"

    @property
    def label_language(self) -> Language:
        return system_language() if self.language == "auto" else self.language


class ProviderSettings(Section, frozen=True):
    """An empty `model` or `base_url` stands for the provider's own."""

    providers: ClassVar[Mapping[str, Provider]]

    provider: str
    model: str = ""
    base_url: str = ""
    workers: int = Field(0, ge=0, le=64)
    timeout_s: float = Field(180, gt=0)

    @property
    def row(self) -> Provider:
        return self.providers[self.provider]

    @property
    def requests_at_once(self) -> int:
        return self.workers or (1 if self.row.self_hosted else 4)

    @property
    def model_name(self) -> str:
        """For notes, which are synced and shared: without the folders of this machine."""
        return Path(self.model).name if Path(self.model).is_absolute() else self.model

    @model_validator(mode="before")
    @classmethod
    def _fill_from_provider(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        provider = str(given.get("provider", cls.model_fields["provider"].default)).strip().lower()
        usual = cls.providers.get(provider)
        model = cls._usual_model(provider, given) if usual else ""
        defaults = {"model": model, "base_url": usual.base_url} if usual else {}
        filled = {key: str(given.get(key, "")).strip() or value for key, value in defaults.items()}
        return given | filled | {"provider": provider}

    @classmethod
    def _usual_model(cls, provider: str, given: dict[str, Any]) -> str:
        return cls.providers[provider].model

    @field_validator("provider")
    @classmethod
    def _require_known(cls, provider: str) -> str:
        if provider not in cls.providers:
            raise ValueError(f"Choose from {', '.join(cls.providers)}")
        return provider

    @field_validator("model")
    @classmethod
    def _anchor_path(cls, model: str, info: ValidationInfo) -> str:
        is_path = os.sep in model or model.lower().endswith(".gguf")
        is_local = info.data.get("provider") in ("local", "builtin")
        return anchored(model) if is_local and is_path and Path(anchored(model)).exists() else model

    @field_validator("base_url")
    @classmethod
    def _require_address(cls, base_url: str) -> str:
        if not base_url:
            return ""
        url = urlsplit(base_url)
        if url.scheme not in ("http", "https", "ws", "wss") or not url.hostname or url.port == 0:
            raise ValueError("Give a whole address, such as https://host/v1")
        if url.username is not None or url.query or re.search(r"\s", base_url):
            raise ValueError("An address holds no space, query or key; see `echo-notes keys`")
        path = re.sub(f"/(?:{_ROUTES})$", "", url.path.rstrip("/"))
        return f"{url.scheme}://{url.netloc}{path or ('/v1' if url.scheme[0] == 'h' else '')}"


class TranscriptionSettings(ProviderSettings, frozen=True):
    providers = SPEECH

    provider: str = "local"
    language: _SpokenLanguage = "auto"
    chunk_s: float = Field(0, ge=0)
    preset: Annotated[Literal["fast", "balanced", "best"], any_case] = "balanced"
    device: Annotated[Literal["auto", "cpu", "cuda"], any_case] = "auto"
    chinese_script: Annotated[Script, any_case] = "simplified"
    prefer_imported: bool = True
    """Whether a platform's transcript gives its audio the words too, and not only the speakers."""

    @property
    def row(self) -> SpeechProvider:
        return SPEECH[self.provider]

    @classmethod
    def _usual_model(cls, provider: str, given: dict[str, Any]) -> str:
        preset = str(given.get("preset", "")).strip().lower()
        is_local = provider == "local" and preset in PRESETS
        return PRESETS[preset] if is_local else super()._usual_model(provider, given)

    @field_validator("chunk_s")
    @classmethod
    def _require_useful_length(cls, chunk_s: float) -> float:
        if 0 < chunk_s < 2:
            raise ValueError("Give at least 2 seconds, or 0 for the usual length")
        return chunk_s


class SpeakerSettings(Section, frozen=True):
    enabled: bool = True
    model: LocalPath = ""
    count: int = Field(0, ge=0, le=50)


class GlossarySettings(Section, frozen=True):
    enabled: bool = True
    file: str = "Echo Notes/Glossary.md"
    from_notes: bool = True


class LiveSettings(ProviderSettings, frozen=True):
    providers = LIVE

    provider: str = "local"
    language: _SpokenLanguage = "auto"
    microphone: str = "default"
    system_audio: str = ""
    """A second input, for the other side of a call."""
    refine: bool = True
    notify: bool = True
    min_free_mb: int = Field(500, ge=0)
    timeout_s: float = Field(30, gt=0)

    @property
    def inputs(self) -> list[str]:
        """The name of each side's device."""
        return [self.microphone.strip() or "default", *filter(None, [self.system_audio.strip()])]


class ChatSettings(ProviderSettings, frozen=True):
    """What every purpose that can use a language model has."""

    providers: ClassVar[Mapping[str, ChatProvider]] = CHAT

    provider: str = "local"
    protocol: Annotated[ChatProtocol | Literal["auto"], any_case] = "auto"
    reasoning_effort: Annotated[Effort, any_case] = "auto"
    context_tokens: int = Field(0, ge=0)
    chunk_characters: int = Field(24_000, ge=500, le=1_000_000)
    timeout_s: float = Field(600, gt=0)
    time_limit_s: float = Field(900, gt=0)

    @property
    def row(self) -> ChatProvider:
        return self.providers[self.provider]

    @property
    def has_model(self) -> bool:
        """Whether this section names a language model of its own."""
        return self.row.context_tokens > 0

    @property
    def chat_protocol(self) -> ChatProtocol:
        if self.row.protocol == "embedded":
            return "chat-completions"
        return self.row.protocol if self.protocol == "auto" else self.protocol


class AnalysisSettings(ChatSettings, frozen=True):
    enabled: bool = True
    default_template: str = "work-minutes"
    language: _SpokenLanguage = "auto"
    """Of the minutes. `auto` is the language that was spoken."""


class MemorySettings(ChatSettings, frozen=True):
    providers = MEMORY

    provider: str = "analysis"
    enabled: bool = True
    folder: FolderOrEmpty = ""
    rebuild: Annotated[Literal["after-review", "on-request"], any_case] = "after-review"


class EmbeddingSettings(ProviderSettings, frozen=True):
    providers = EMBEDDING

    provider: str = "local"
    reranker: str = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
    reader: str = "deepset/roberta-base-squad2"

    @property
    def row(self) -> EmbeddingProvider:
        return EMBEDDING[self.provider]


class PrivacySettings(Section, frozen=True):
    confirm_uploads: bool = False
    redact: bool = False
    redact_terms: Terms = ""


class AutomationSettings(Section, frozen=True):
    """What `watch` and the sweep take, once the user has started one of them."""

    in_app: bool = False
    """Whether the web app watches for as long as it runs."""
    links: bool = True
    files: bool = True
    inbox: LocalPath = ""
    settle_s: float = Field(5, ge=0)


def system_language() -> Language:
    named = (os.environ.get(name) for name in ("LC_ALL", "LC_MESSAGES", "LANGUAGE", "LANG"))
    system = next(filter(None, named), None) or locale.getlocale()[0] or ""
    return "zh" if system.lower().startswith(("zh", "chinese")) else "en"

"""The settings of the Echo Notes plugin for Obsidian, as far as we take them over."""

from pathlib import Path
from typing import Any, Self

from pydantic import AliasChoices, BaseModel, Field, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from echo_notes.core.stored import DamagedError
from echo_notes.core.writer import read_text


class _PluginModel(BaseModel, alias_generator=to_camel, frozen=True):
    """A part of the plugin's file. Unknown keys, such as old plain-text API keys, are dropped."""

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {key: value for key, value in given.items() if value is not None}


class PluginProvider(_PluginModel, frozen=True):
    provider: str = ""
    base_url: str = ""
    model: str = ""
    language: str = ""


class PluginTemplate(_PluginModel, frozen=True):
    id: str
    name: str = ""
    version: str | int = "1"
    category: str = ""
    system_prompt: str = ""
    custom_prompt: str = Field("", validation_alias=AliasChoices("customPrompt", "prompt"))
    recognition_keywords: list[str] = []
    enabled: bool = True


class Plugin(PluginProvider, frozen=True):
    """The plugin's settings and defaults. Old files hold the speech provider at the top level."""

    output_strategy: str = "same-name-subfolder"
    custom_output_folder: str = "Transcripts"
    insert_style: str = "linkOnly"
    copy_language: str = "zh"
    confirm_before_transcription: bool = False
    redact_transcript_before_analysis: bool = False
    auto_transcribe_on_audio_link: bool = False
    auto_transcribe_on_audio_created: bool = False
    transcription_mode: str = "offline"
    offline_transcription: PluginProvider | None = None
    realtime_transcription: PluginProvider | None = None
    analysis_enabled: bool = Field(
        False, validation_alias=AliasChoices("analysisEnabled", "autoAnalyzeAfterTranscription")
    )
    analysis_provider: str = ""
    analysis_base_url: str = ""
    analysis_model: str = ""
    memory_enabled: bool = False
    memory_root_folder: str = ""
    memory_provider: str = ""
    memory_base_url: str = ""
    memory_model: str = ""
    default_template: str = Field(
        "", validation_alias=AliasChoices("defaultAnalysisTemplateId", "autoAnalysisTemplate")
    )
    analysis_templates: list[PluginTemplate] = []

    @classmethod
    def installed_in(cls, vault_root: Path) -> Self | None:
        path = vault_root / ".obsidian/plugins/echo-notes/data.json"
        if not path.exists():
            return None
        try:
            return cls.model_validate_json(read_text(path).removeprefix("\ufeff"))
        except ValidationError:
            raise DamagedError(
                f"{path}: The plugin's settings are damaged. Restore that file, or save the "
                "plugin's settings in Obsidian once."
            ) from None

    @property
    def automation_warning(self) -> str | None:
        if not (self.auto_transcribe_on_audio_link or self.auto_transcribe_on_audio_created):
            return None
        return (
            "The Echo Notes plugin transcribes automatically, and would overwrite our transcripts "
            "and your corrections in them. Turn its automatic transcription off in Obsidian."
        )

    def providers(self) -> dict[str, PluginProvider]:
        """The providers in use, by our section of the settings."""
        fields = self.model_dump()
        chat = {
            purpose: PluginProvider.model_validate(
                {to_camel(key): fields[f"{purpose}_{key}"] for key in _CHAT_FIELDS}
            )
            for purpose in ("analysis", "memory")
            if fields[f"{purpose}_enabled"]
        }
        found = {"transcription": self.offline_transcription or self, **chat}
        is_old_stream = self.provider == _STREAMING and not self.offline_transcription
        if is_old_stream:
            del found["transcription"]
        if is_old_stream or self.transcription_mode == "realtime":
            # The plugin ignores any other address or model, and its device ids are a browser's.
            language = (self.realtime_transcription or self).language
            found["live"] = PluginProvider(provider=_STREAMING, language=language)
        return {purpose: chosen for purpose, chosen in found.items() if chosen.provider}


_CHAT_FIELDS = ("provider", "base_url", "model")
_STREAMING = "volcengine-agentplan"

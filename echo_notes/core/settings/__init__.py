"""What can be set, section by section, with defaults and checks."""

from typing import Any

from pydantic import BaseModel, model_validator

from echo_notes.core.errors import UsageError
from echo_notes.core.settings.features import (
    CalendarSettings,
    ConversationSettings,
    DictationSettings,
    EngineSettings,
    MeetingSettings,
    ModelSettings,
    NetworkSettings,
    UpkeepSettings,
    ZettelSettings,
)
from echo_notes.core.settings.sections import (
    PRESETS,
    AnalysisSettings,
    AutomationSettings,
    ChatSettings,
    Effort,
    EmbeddingSettings,
    GlossarySettings,
    LiveSettings,
    MemorySettings,
    NoteSettings,
    Overrides,
    PrivacySettings,
    ProviderSettings,
    Script,
    Section,
    SpeakerSettings,
    TranscriptionSettings,
)

__all__ = [
    "PRESETS",
    "AnalysisSettings",
    "AutomationSettings",
    "ChatSettings",
    "Effort",
    "EmbeddingSettings",
    "GlossarySettings",
    "LiveSettings",
    "MemorySettings",
    "NoteSettings",
    "Overrides",
    "PrivacySettings",
    "ProviderSettings",
    "Script",
    "Section",
    "Settings",
    "SpeakerSettings",
    "TranscriptionSettings",
]


class Settings(BaseModel, extra="forbid", frozen=True):
    version: int = 1
    vault: str = ""
    notes: NoteSettings = NoteSettings()
    transcription: TranscriptionSettings = TranscriptionSettings()
    speakers: SpeakerSettings = SpeakerSettings()
    glossary: GlossarySettings = GlossarySettings()
    live: LiveSettings = LiveSettings()
    analysis: AnalysisSettings = AnalysisSettings()
    memory: MemorySettings = MemorySettings()
    chat: ChatSettings = ChatSettings()
    embedding: EmbeddingSettings = EmbeddingSettings()
    privacy: PrivacySettings = PrivacySettings()
    automation: AutomationSettings = AutomationSettings()
    dictation: DictationSettings = DictationSettings()
    meeting: MeetingSettings = MeetingSettings()
    calendar: CalendarSettings = CalendarSettings()
    zettel: ZettelSettings = ZettelSettings()
    conversations: ConversationSettings = ConversationSettings()
    upkeep: UpkeepSettings = UpkeepSettings()
    models: ModelSettings = ModelSettings()
    network: NetworkSettings = NetworkSettings()
    engine: EngineSettings = EngineSettings()

    @model_validator(mode="before")
    @classmethod
    def _chat_follows_analysis(cls, given: Any) -> Any:
        """Unless it is set, chat does without a model or uses the same file, as analysis does."""
        if not isinstance(given, dict) or not isinstance(chat := given.get("chat", {}), dict):
            return given
        analysis = given.get("analysis", {})
        analysis = dict(analysis) if isinstance(analysis, dict | Section) else {}
        leader = str(analysis.get("provider", "local")).strip().lower()
        chat = {"provider": "builtin" if leader == "builtin" else "local"} | chat
        if leader == str(chat["provider"]).strip().lower() == "local" and not chat.get("model"):
            chat = {key: analysis[key] for key in analysis.keys() & {"context_tokens"}} | chat
            chat["model"] = analysis.get("model", "")
        return given | {"chat": chat}

    @property
    def live_language(self) -> str:
        return self.transcription.language if self.live.language == "auto" else self.live.language

    def purposes(self) -> dict[str, ProviderSettings]:
        """The sections that name a provider."""
        return {name: value for name, value in self if isinstance(value, ProviderSettings)}

    def section(self, purpose: str) -> ProviderSettings:
        if purpose not in self.purposes():
            raise UsageError(
                f"There is no purpose {purpose!r}. Choose from {', '.join(self.purposes())}."
            )
        return self.purposes()[purpose]

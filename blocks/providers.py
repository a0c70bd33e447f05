"""The block types. Each field is the setting of the same name, and is checked when a run starts."""

from typing import ClassVar

from prefect.blocks.core import Block
from pydantic import Field

from echo_notes.providers.catalogue import CHAT, SPEECH
from echo_notes.settings import Effort

_OWN = "Empty means the provider's own."


class ProviderBlock(Block):
    purpose: ClassVar[str]

    provider: str
    model: str = Field("", description=_OWN)
    base_url: str = Field("", description=f"{_OWN} Never a key: use `echo-notes keys`.")
    workers: int = Field(0, description="Requests at once. 0 means the provider's usual number.")


class TranscriptionBlock(ProviderBlock):
    """A speech provider for Echo Notes. Name it in a run's `blocks`, or with `--block`."""

    _block_type_name = "Echo Notes Transcription"
    purpose = "transcription"

    provider: str = Field("local", json_schema_extra={"enum": [*SPEECH]})
    language: str = Field("auto", description="The spoken language, such as en or zh.")


class ChatBlock(ProviderBlock):
    provider: str = Field("builtin", json_schema_extra={"enum": [*CHAT]})
    protocol: str = Field("auto", description="Or chat-completions, responses or messages.")
    reasoning_effort: Effort = "auto"
    context_tokens: int = Field(0, description="0 means the provider's usual size.")


class AnalysisBlock(ChatBlock):
    """A model that writes minutes. Name it in a run's `blocks`, or with `--block`."""

    _block_type_name = "Echo Notes Analysis"
    purpose = "analysis"


class MemoryBlock(ChatBlock):
    """A model that proposes memories. Name it in a run's `blocks`, or with `--block`."""

    _block_type_name = "Echo Notes Memory"
    purpose = "memory"


BLOCK_TYPES = (TranscriptionBlock, AnalysisBlock, MemoryBlock)

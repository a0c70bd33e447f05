"""The block types. Each field is the setting of the same name, and is checked when a run starts."""

from typing import ClassVar

from prefect.blocks.core import Block
from pydantic import Field

from echo_notes.core.settings import Effort
from echo_notes.core.settings.providers import CHAT, LIVE, MEMORY, SPEECH

_OWN = "Empty means the provider's own."
_SPOKEN = "The spoken language, such as en or zh."


class ProviderBlock(Block):
    purpose: ClassVar[str]

    provider: str
    model: str = Field("", description=_OWN)
    base_url: str = Field("", description=f"{_OWN} Never a key: use `echo-notes keys`.")


class LiveBlock(ProviderBlock):
    """A recogniser for live capture. Name it with `echo-notes live start --block`."""

    _block_type_name = "Echo Notes Live"
    purpose = "live"

    provider: str = Field("local", json_schema_extra={"enum": [*LIVE]})
    language: str = Field("auto", description=_SPOKEN)


class ChunkedBlock(ProviderBlock):
    workers: int = Field(0, description="Requests at once. 0 means the provider's usual number.")


class TranscriptionBlock(ChunkedBlock):
    """A speech provider for Echo Notes. Name it in a run's `blocks`, or with `--block`."""

    _block_type_name = "Echo Notes Transcription"
    purpose = "transcription"

    provider: str = Field("local", json_schema_extra={"enum": [*SPEECH]})
    language: str = Field("auto", description=_SPOKEN)


class ChatBlock(ChunkedBlock):
    protocol: str = Field("auto", description="Or chat-completions, responses or messages.")
    reasoning_effort: Effort = "auto"
    context_tokens: int = Field(0, description="0 means the provider's usual size.")


class AnalysisBlock(ChatBlock):
    """A model that writes minutes. Name it in a run's `blocks`, or with `--block`."""

    _block_type_name = "Echo Notes Analysis"
    purpose = "analysis"

    provider: str = Field("local", json_schema_extra={"enum": [*CHAT]})


class MemoryBlock(ChatBlock):
    """A model that proposes memories. Name it in a run's `blocks`, or with `--block`."""

    _block_type_name = "Echo Notes Memory"
    purpose = "memory"

    provider: str = Field("analysis", json_schema_extra={"enum": [*MEMORY]})


BLOCK_TYPES = (TranscriptionBlock, LiveBlock, AnalysisBlock, MemoryBlock)

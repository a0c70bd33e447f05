"""The tools, whose docstrings an agent reads, and the paging that keeps their replies short."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

import orjson
from pydantic import BaseModel, Field

from echo_notes.core.errors import UsageError
from echo_notes.memory.extract.from_agent import AgentClaim, propose
from echo_notes.memory.pages.context import Scope, make_context, shown_entries
from echo_notes.memory.session import reading
from echo_notes.memory.store.claim import MemoryType
from echo_notes.memory.store.location import require_workspace
from echo_notes.memory.store.workspace import Workspace
from echo_notes.search.api import Recall
from echo_notes.search.passages import Kind, split_long
from echo_notes.search.periods import read_days
from echo_notes.search.searcher import MAX_HITS
from echo_notes.vault.transcript_file import TranscriptFile

MOST_CHARACTERS = 20_000
_LONGEST_FIELD = 4_000


class ResultPage(BaseModel):
    items: list[dict[str, Any]]
    next_offset: int | None
    """Pass it as `offset` for more. Null on the last page."""


def page(items: Sequence[dict[str, Any]], offset: int, limit: int) -> ResultPage:
    taken, room = list[dict[str, Any]](), MOST_CHARACTERS
    for item in items[offset : offset + limit]:
        short = {key: _shortened(value) for key, value in item.items()}
        room -= len(orjson.dumps(short).decode())
        if taken and room < 0:
            break
        taken.append(short)
    end = offset + len(taken)
    return ResultPage(items=taken, next_offset=end if end < len(items) else None)


def _shortened(value: object) -> object:
    is_long = isinstance(value, str) and len(value) > _LONGEST_FIELD
    return f"{str(value)[:_LONGEST_FIELD]}…" if is_long else value


Limit = Annotated[int, Field(ge=1, description="At most this many. A page may hold fewer.")]
Offset = Annotated[int, Field(ge=0, description="The next_offset of the page before.")]
Day = Annotated[str | None, Field(description="YYYY-MM-DD, or a month as YYYY-MM.")]

_MEMORY_KEYS = {
    *("id", "subject", "subject_type", "predicate", "value", "observed_at", "done"),
    *("quote", "speaker", "start_s", "transcript", "recording"),
}


class Tools:
    def __init__(self, recall: Recall) -> None:
        """`recall` must withhold what is private."""
        self._recall = recall

    def search(
        self,
        query: str,
        speaker: str | None = None,
        since: Day = None,
        until: Day = None,
        folder: str | None = None,
        tag: str | None = None,
        kind: Kind | None = None,
        limit: Limit = 10,
        offset: Offset = 0,
    ) -> ResultPage:
        """Find paragraphs and turns by keywords or by a question, in English or Chinese.

        Best first. A memory with `superseded_on` is history.
        """
        speakers, folders, tags, kinds = (_listed(own) for own in (speaker, folder, tag, kind))
        count = min(MAX_HITS, offset + limit + 1)
        hits = self._recall.search(query, count, speakers, since, until, folders, tags, kinds)
        return page([hit.model_dump(exclude_none=True) for hit in hits], offset, limit)

    def read_transcript(
        self,
        path: Annotated[str, Field(description="As `search` or `list_meetings` gives it.")],
        start_s: float = 0,
        end_s: float | None = None,
        limit: Limit = 100,
        offset: Offset = 0,
    ) -> ResultPage:
        """Read the turns of a transcript between two seconds of its recording."""
        transcript = TranscriptFile(self._recall.vault, self._readable(path)).read()
        turns = [
            {"start_s": turn.start_s, "end_s": turn.end_s, "speaker": speaker, "text": part}
            for turn in transcript.utterances
            if turn.end_s >= start_s and (end_s is None or turn.start_s <= end_s)
            for speaker in [transcript.speaker_name(turn.speaker_id)]
            for _, part in split_long(turn.text)
        ]
        return page(turns, offset, limit)

    def list_meetings(
        self, since: Day = None, until: Day = None, limit: Limit = 20, offset: Offset = 0
    ) -> ResultPage:
        """List transcripts with their dates and speakers, newest first."""
        found = self._recall.meetings(since, until)
        return page([{"path": own.transcript, **own.model_dump()} for own in found], offset, limit)

    def current_memory(
        self,
        project: str | None = None,
        person: str | None = None,
        limit: Limit = 50,
        offset: Offset = 0,
    ) -> ResultPage:
        """List what the owner has approved and nothing has superseded, newest first."""
        with reading(self._workspace()) as store:
            entries = shown_entries(store, Scope(_listed(project), _listed(person)))
        shown = [entry.model_dump(include=_MEMORY_KEYS) for entry in entries if not entry.private]
        return page(shown, offset, limit)

    def context_package(
        self,
        project: str | None = None,
        person: str | None = None,
        since: Day = None,
        until: Day = None,
        budget: Annotated[int, Field(ge=1_000, description="In characters.")] = 12_000,
    ) -> str:
        """Get approved memory with its evidence as Markdown, with a count of what is left out."""
        first, last = map(str, read_days(since, until))
        since, until = since and first, until and last
        scope = Scope(_listed(project), _listed(person), since, until, min(budget, MOST_CHARACTERS))
        with reading(self._workspace()) as store:
            return make_context(store, scope, preview=True).text

    def brief(self, name: str, since: Day = None, offset: Offset = 0) -> ResultPage:
        """Get a cited page on a person or project: meetings, decisions, open actions, questions."""
        lines = self._recall.markdown(self._recall.brief(name, since)).split("\n")
        parts = [{"text": "\n".join(lines[at : at + 8])} for at in range(0, len(lines), 8)]
        return page(parts, offset, len(parts))

    def propose_memory(
        self,
        subject: Annotated[str, Field(description="The person, organization or project.")],
        predicate: Annotated[str, Field(description="Such as `role` or `launch date`.")],
        value: Annotated[str, Field(description="What holds, in one sentence.")],
        subject_type: Literal["person", "organization", "project"] = "project",
        memory_type: MemoryType = "fact",
        path: Annotated[
            str | None, Field(description="The transcript or note that says so.")
        ] = None,
        quote: Annotated[str | None, Field(description="Its words, copied exactly.")] = None,
    ) -> dict[str, Any]:
        """Put a candidate in the owner's review inbox. It is no memory until they approve it.

        Give `path` and `quote` if the vault holds a source. Without them it is shown as your word.
        """
        if bool(path) != bool(quote):
            raise UsageError("Give both path and quote, or neither.")
        source = path and self._readable(path)
        proposed = AgentClaim(subject_type, subject, predicate, value, memory_type, source, quote)
        entry = propose(self._workspace(), self._recall.settings.memory, proposed)
        return entry.model_dump(include={"id", "status", "quote", "speaker", "start_s"})

    def _readable(self, path: str) -> str:
        """Require a readable file. A private one gets the same answer as one that is not there."""
        if not self._recall.can_read(path):
            raise UsageError("The vault offers no such file. Give a path that `search` returned.")
        return path

    def _workspace(self) -> Workspace:
        return require_workspace(self._recall.vault, self._recall.settings.memory.folder)


def _listed(value: str | None) -> list[str]:
    return [value] if value else []

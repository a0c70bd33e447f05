"""A model's reply in a conversation: what it is given, and what becomes of its wishes for tools.

A tool runs unasked only when the model has seen nothing but the user's own words. So no text from
a note, an earlier reply or another tool can start one.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date

import orjson

from echo_notes.chat.attribution import Attribution
from echo_notes.chat.citations import Numbering, check_citations
from echo_notes.chat.conversation import Reply, Step, ToolUse, Turn, UsedFile, turns_using
from echo_notes.chat.history import History, size_of, step_row, truncate
from echo_notes.chat.skills import Skill
from echo_notes.chat.tools import ServedTool, call_tool
from echo_notes.core.errors import EchoNotesError, UsageError
from echo_notes.core.progress import warn
from echo_notes.core.settings import Settings
from echo_notes.core.strings import one_line
from echo_notes.core.templating import render_prompt
from echo_notes.core.wording import wording
from echo_notes.models.llm.client import ChatModel
from echo_notes.models.llm.messages import ChatResponse, Message
from echo_notes.search.answering import source_rows
from echo_notes.search.citations import NumberedSources
from echo_notes.search.keywords import folded, query_terms
from echo_notes.search.searcher import Hit
from echo_notes.search.store import with_index
from echo_notes.text.lexicon import is_chinese
from echo_notes.vault.finding import title_of
from echo_notes.vault.folder import Vault

MOST_STEPS = 12
_MOST_SOURCES, _MOST_HISTORY_BYTES, _OWN_MESSAGES = 999, 60_000, 4
_ROW_BYTES, _FRAME_BYTES = 60, 200
# On a laptop the embedded model reads about 300 bytes a second, and writes a sentence in three.
_SHORT_HISTORY_BYTES, _SHORT_FOUND_BYTES, _SHORT_ATTACHED_BYTES = 1_200, 2_200, 6_000
_SHORT_SENTENCES, _SKILL_SENTENCES = 5, 20


class PrivacyTracker:
    def __init__(self, vault: Vault) -> None:
        query = """SELECT path, private, recording_id FROM files
            WHERE private OR recording_id NOT NULL"""
        rows = with_index(vault, lambda index: index.rows(query))
        self.private = {row["path"] for row in rows if row["private"]}
        self._recordings = {row["path"]: row["recording_id"] for row in rows}

    def record(self, reply: Reply, paths: Iterable[str], is_cited: bool) -> None:
        """Record that a reply was given words of these files, for `forget` and for privacy."""
        sources = {source.path: source for source in reply.sources}
        for path in paths:
            if is_cited or path not in sources:
                recording_id = self._recordings.get(path)
                sources[path] = UsedFile(path=path, recording_id=recording_id, is_cited=is_cited)
        reply.sources = list(sources.values())
        reply.private |= not self.private.isdisjoint(sources)

    def private_turns(self, turns: Sequence[Turn]) -> set[int]:
        """Find the turns whose replies were private, or drew on what has become private since."""
        recordings = {self._recordings[path] for path in self.private} - {None}

        def is_private(source: UsedFile) -> bool:
            return source.path in self.private or source.recording_id in recordings

        public = [number for number, turn in enumerate(turns) if not turn.reply.private]
        since = turns_using([turns[number] for number in public], is_private)
        return set(range(len(turns))).difference(public) | {public[place] for place in since}


@dataclass
class ReplyWriter:
    vault: Vault
    settings: Settings
    model: ChatModel
    turn: Turn
    """Its reply grows as the model writes, so that what came before a failure is there."""
    skill: Skill | None
    tools: Sequence[ServedTool]
    tracker: PrivacyTracker

    def __post_init__(self) -> None:
        self.is_short = self.settings.chat.row.is_embedded and not self.tools
        """Whether the model gets little to read, and its sources are found for it."""
        name = "short_reply" if self.is_short else "reply"
        self._instructions = render_prompt(
            __package__, name, today=date.today(), skill=self.skill, has_tools=bool(self.tools)
        )
        offered = len(orjson.dumps([list(tool.for_model) for tool in self.tools]))
        message = len(self.turn.text.encode())
        self._room = self.model.room(self._instructions) - offered - message - _FRAME_BYTES
        if self._room < 0:
            raise UsageError(
                "The message and the tools' descriptions do not fit the model's context. Shorten "
                "it, disable an MCP server, or raise chat.context_tokens."
            )

    @property
    def history_room(self) -> int:
        return min(self._room // 3, _SHORT_HISTORY_BYTES if self.is_short else _MOST_HISTORY_BYTES)

    def look_up(self, earlier: Sequence[Turn]) -> None:
        """Run the tools that only read, as far as the user's own words call for them."""
        privacy, servers = self.settings.privacy, self.settings.conversations.servers
        guards_uploads = privacy.confirm_uploads or privacy.redact
        free = [
            t for t in self.tools if t.only_reads and not (guards_uploads and servers[t.server].url)
        ]
        if not free:
            return
        before = truncate(
            "\n\n".join(turn.text for turn in earlier[-_OWN_MESSAGES:]), self.history_room
        )
        instructions = render_prompt(__package__, "look_up", today=date.today(), skill=self.skill)
        message = Message("user", f"{before}\n\n{self.turn.text}".strip())
        spoken = self.model.converse(instructions, [message], [tool.for_model for tool in free])
        for use in self._uses(spoken, free):
            self.turn.reply.steps.append(step := Step(work=use, status="started"))
            try:
                step.result = call_tool(
                    self.settings.conversations, use.server, use.tool, use.arguments
                )
                step.status = "done"
            except EchoNotesError as error:
                step.result, step.status = str(error), "failed"

    def write(
        self, history: History, attached: list[Hit], found: list[Hit], hear: Callable[[str], None]
    ) -> None:
        """Add to the reply. Each tool that the model now asks for waits for a yes."""
        reply, earlier = self.turn.reply, history.messages()
        summary = history.summary.text if history.summary else ""
        room = self._room - size_of(earlier) - len(f"{summary}{reply.text}".encode())
        steps = [step_row(step, room // 2 // len(reply.steps)) for step in reply.steps]
        room -= len("".join(steps).encode())
        if self.is_short:
            room = min(room, _SHORT_ATTACHED_BYTES if attached else _SHORT_FOUND_BYTES)
            found = [] if attached else found
        sources = NumberedSources(self.vault, _fitting(attached, found, self.turn.request, room))
        self.tracker.record(reply, map(origin_of, sources.hits.values()), is_cited=False)
        material = render_prompt(
            __package__,
            "material",
            summary=one_line(summary),
            sources=list(_rows(sources)),
            steps=steps,
            begun=one_line(reply.text),
            message=self.turn.text,
            in_chinese=self.is_short and is_chinese(self.turn.request),
        )
        start = len(reply.text)

        def add(text: str) -> None:
            text = f"\n\n{text}" if 0 < start == len(reply.text) else text
            reply.text += text
            hear(text)

        numbering = Numbering(sources.hits, len(reply.citations) + 1, add)
        offered = [tool.for_model for tool in self.tools] if len(reply.steps) < MOST_STEPS else []
        try:
            messages = [*earlier, Message("user", material)]
            if self.is_short:
                spoken = self._short_reply(messages, sources, numbering.add)
            else:
                spoken = self.model.converse(self._instructions, messages, offered, numbering.add)
            numbering.finish()
        finally:
            citations, doubted = check_citations(sources, reply.text[start:], numbering.cited)
            reply.citations += citations
            reply.doubted += doubted
            cited = (origin_of(sources.hits[number]) for number in numbering.cited)
            self.tracker.record(reply, cited, is_cited=True)
        reply.steps += [Step(work=use) for use in self._uses(spoken, self.tools)]
        if spoken.is_cut_off:
            reply.error = wording("chat", self.vault.notes.label_language)["cut_off"]
        if not (reply.text.strip() or reply.steps):
            raise EchoNotesError("The model only asked for a tool that it cannot have. Try again.")

    def _short_reply(
        self, messages: Sequence[Message], sources: NumberedSources, hear: Callable[[str], None]
    ) -> ChatResponse:
        reply = Attribution(sources, {n: f"[{n}]" for n in sources.hits}, hear, unfounded="[0]")
        most = _SKILL_SENTENCES if self.skill else _SHORT_SENTENCES
        spoken = self.model.converse(self._instructions, messages, (), reply.add, most)
        reply.finish()
        return spoken

    def _uses(self, spoken: ChatResponse, tools: Sequence[ServedTool]) -> list[ToolUse]:
        """Return the model's calls that name one of the tools and are new in this turn."""
        reply: Reply = self.turn.reply
        reply.tokens += spoken.input_tokens + spoken.output_tokens
        by_name, uses = {tool.for_model.name: tool for tool in tools}, list[ToolUse]()
        for call in spoken.message.calls:
            if (tool := by_name.get(call.name)) and call.arguments is not None:
                use = ToolUse(server=tool.server, tool=tool.name, arguments=call.arguments)
                if use not in [*uses, *(step.work for step in reply.steps)]:
                    uses.append(use)
        return uses[: max(0, MOST_STEPS - len(reply.steps))]


def origin_of(hit: Hit) -> str:
    """Return the file that a hit's words come from. For a memory, that is its transcript."""
    return hit.transcript or hit.path


def _rows(sources: NumberedSources) -> Iterator[str]:
    for row, hit in zip(source_rows(sources), sources.hits.values(), strict=True):
        yield one_line(f"{row} (in: {title_of(origin_of(hit))})")


def _fitting(attached: list[Hit], found: list[Hit], request: str, room: int) -> list[Hit]:
    """Choose the passages that fit: the attached, then those found, which keep a quarter."""

    def size(hit: Hit) -> int:
        return len(f"{hit.plain}{title_of(origin_of(hit))}".encode()) + _ROW_BYTES

    def take(hits: list[Hit], room: int, most: int) -> list[Hit]:
        taken = list[Hit]()
        for hit in hits:
            if size(hit) <= room and len(taken) < most:
                taken.append(hit)
                room -= size(hit)
        return taken

    paths, terms = {hit.path for hit in attached}, query_terms(request)
    found = [hit for hit in found if hit.path not in paths]
    ranked = sorted(attached, key=lambda hit: -sum(term in folded(hit.plain) for term in terms))
    spared = min(room // 4, sum(map(size, found)))
    chosen = set(map(id, take(ranked, room - spared, _MOST_SOURCES - len(found))))
    if len(chosen) < len(attached):
        warn(
            f"Only {len(chosen):,} of the {len(attached):,} attached paragraphs fit the "
            "model's context. It got those nearest to the message."
        )
    attached = [hit for hit in attached if id(hit) in chosen]
    return attached + take(found, room - sum(map(size, attached)), len(found))

"""One turn, from what the user typed to its reply. It may propose and preview, never approve."""

import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import TYPE_CHECKING

from echo_notes.chat import notes
from echo_notes.chat.conversation import Conversation, Correction, Reply, Step, Summary, now
from echo_notes.chat.history import History, plain_reply, truncate
from echo_notes.chat.reply import PrivacyTracker
from echo_notes.chat.skills import Skill
from echo_notes.chat.store import ConversationStore, SavedConversation
from echo_notes.core.errors import (
    EchoNotesError,
    NoModelError,
    TooMuchError,
    TransientError,
    UsageError,
    explain,
)
from echo_notes.core.progress import warn
from echo_notes.core.settings import Settings
from echo_notes.core.stored import DamagedError
from echo_notes.core.wording import wording
from echo_notes.memory.extract.builtin.corrections import action_of
from echo_notes.memory.extract.from_agent import LONGEST_TEXT
from echo_notes.memory.extract.from_chat import remember
from echo_notes.memory.extract.packaging import TypedMessage
from echo_notes.memory.store.location import find_workspace, require_workspace
from echo_notes.memory.store.workspace import Workspace
from echo_notes.models.gate import Gate, WithheldError, require_model
from echo_notes.search.api import Recall
from echo_notes.search.keywords import best_span, query_terms
from echo_notes.search.question import MAX_QUERY_CHARACTERS
from echo_notes.search.searcher import Hit
from echo_notes.search.store import count_uses
from echo_notes.text.terms import terms

if TYPE_CHECKING:
    from echo_notes.models.llm.client import ChatModel

RecallFactory = Callable[[], AbstractContextManager[Recall]]
_EARLIER_BYTES, _MOST_CHOICES, _FIRST_QUOTES = 1_000, 8, 3
_LINK = re.compile(r"\[\[[^\[\]\n]{1,300}\]\]")


@dataclass
class TurnHandler:
    store: ConversationStore
    settings: Settings
    gate: Gate
    recalling: RecallFactory
    saved: SavedConversation
    number: int
    skill: Skill | None
    hear: Callable[[str], None]
    model: "ChatModel | None" = None
    """If it has passed the gate already."""
    on_quotes: Callable[[list[str]], None] = lambda _: None

    def __post_init__(self) -> None:
        self._vault, turns = self.store.vault, self.saved.conversation.turns
        self.turn, self._earlier = turns[self.number], turns[: self.number]
        self._words = wording("chat", self._vault.notes.label_language)
        self._has_model = self.settings.chat.provider != "builtin"
        self._is_remote = self._has_model and not self.settings.chat.row.is_embedded

    @property
    def reply(self) -> Reply:
        return self.turn.reply

    def respond(self) -> None:
        command, request = self.turn.command, self.turn.request
        if command == "ask":
            self._ask([])
        elif command == "remember":
            self._remember(require_workspace(self._vault, self.settings.memory.folder), True)
        elif command == "correct":
            self._correct(require_workspace(self._vault, self.settings.memory.folder), True)
        elif command == "save":
            self._plan_saving()
        elif command:
            self.converse()
        else:
            workspace = self._workspace() if len(request) <= LONGEST_TEXT else None
            if workspace and action_of(request) and self._correct_unasked(workspace):
                return
            if self._has_model:
                with self._without_model_if_unloadable():
                    self.converse()
            if workspace and self.settings.conversations.remember and self.settings.memory.enabled:
                try:
                    self._remember(workspace, False)
                except (EchoNotesError, OSError) as error:
                    warn(f"Nothing was proposed to memory. {explain(error)}")
            if not self._has_model and (not self.reply.proposed or request.endswith(("?", "？"))):
                self._ask([*(attached := self._attached()), *self._drawn_on(attached)])

    def converse(self) -> None:
        """Have the model write the reply, or go on with it after its tools."""
        from echo_notes.chat.reply import ReplyWriter
        from echo_notes.chat.tools import list_tools

        require_model(self.settings.chat, "This")
        before = truncate(self._earlier[-1].request, _EARLIER_BYTES) if self._earlier else ""
        with self.recalling() as recall:
            found = recall.grounds(self._query(len(before) + 1), before)
        self._tracker = PrivacyTracker(self._vault)
        skills = f"{self.settings.conversations.skills_folder}/"
        found = [hit for hit in found if not hit.path.startswith(skills)]
        attached, private = self._attached(), self._tracker.private_turns(self._earlier)
        drawn_on = self._drawn_on(attached)
        self._require_sendable([*attached, *drawn_on, *([self.skill.path] if self.skill else [])])
        passages = [hit for path in attached for hit in notes.passages_of(self._vault, path)]
        if not (self._is_remote or attached or self.reply.steps):
            telling = [hit for hit in found if len(terms(hit.plain)) > 2][:_FIRST_QUOTES]
            self.on_quotes([_quote(hit, self._query()) for hit in telling])
        self.reply.private |= bool(private) and not self._is_remote
        self.reply.model = self.settings.chat.model_name if self._is_remote else self._model.name
        servers = self.settings.conversations
        tools = [] if self._is_marked_private else list_tools(servers, warn)
        writer = ReplyWriter(
            self._vault, self.settings, self._model, self.turn, self.skill, tools, self._tracker
        )
        withheld = private if self._is_remote else set()
        history = History(self._earlier, self.saved.conversation.summary, withheld)
        if writer.is_short:
            history.keep_latest(writer.history_room)
        elif summary := history.compact(self._model, writer.history_room):
            self._keep(summary)
        if not self.reply.steps:
            writer.look_up(self._earlier)
        self._tracker.record(self.reply, drawn_on, is_cited=False)
        counted = len(self.reply.citations)
        writer.write(history, passages, found, self.hear)
        count_uses(self._vault, (citation.path for citation in self.reply.citations[counted:]))

    @contextmanager
    def _without_model_if_unloadable(self) -> Iterator[None]:
        try:
            yield
        except NoModelError as error:
            warn(f"The answer is made without the language model. {error}")
            self._has_model = False

    def _drawn_on(self, attached: list[str]) -> list[str]:
        return [own for path in attached for own in notes.drawn_on(self._vault, path)]

    @cached_property
    def _model(self) -> "ChatModel":
        self._require_sendable([])
        return self.model or open_model(self.settings, self.gate)

    @cached_property
    def _tracker(self) -> PrivacyTracker:
        """Refresh the index and read what is private, for a turn that has made no search."""
        with self.recalling() as recall:
            recall.can_read(self.saved.page)
        return PrivacyTracker(self._vault)

    @cached_property
    def _is_marked_private(self) -> bool:
        return self.store.is_marked_private(self.saved)

    def _require_sendable(self, paths: list[str]) -> None:
        private = [path for path in paths if path in self._tracker.private]
        if self._is_remote and (self._is_marked_private or private):
            path = self.saved.page if self._is_marked_private else private[0]
            raise WithheldError(
                f"{path} is private, so nothing was sent to {self.settings.chat.provider}. "
                "Go on without it, or set chat.provider to local."
            )

    def _query(self, spared: int = 0) -> str:
        return (self.turn.request or self.turn.command)[: MAX_QUERY_CHARACTERS - spared]

    def _attached(self) -> list[str]:
        """List the attached notes, and those that this message links to."""
        paths = list(notes.current_paths(self._vault, self.saved.conversation.attached))
        for link in _LINK.findall(self.turn.text)[: notes.MOST_ATTACHED]:
            try:
                paths.append(notes.find_note(self._vault, link))
            except UsageError as error:
                warn(error)
        return list(dict.fromkeys(paths))

    def _ask(self, among: list[str]) -> None:
        self._require_sendable([])
        with self.recalling() as recall:
            answer = recall.ask(self._query(), folders=among, only_quotes=not self._has_model)
        self.reply.answer = answer
        self._tracker = PrivacyTracker(self._vault)
        quoted = [*answer.quotes, *answer.history, *(c for a in answer.claims for c in a.citations)]
        self._tracker.record(self.reply, (own.transcript or own.path for own in quoted), True)

    def _keep(self, summary: Summary) -> None:
        def change(conversation: Conversation) -> None:
            conversation.summary = summary
            conversation.compacted_at.append(now())

        self.store.change(self.saved, change)

    def _plan_saving(self) -> None:
        private = self._tracker.private_turns(self._earlier)
        for number, turn in reversed(list(enumerate(self._earlier))):
            if turn.reply.answer or (turn.reply.model and turn.reply.text):
                self.reply.sources = turn.reply.sources
                self.reply.private = number in private or self._is_marked_private
                answer = turn.reply.model_copy(update={"private": self.reply.private})
                edit = notes.plan_saving(self._vault, self.settings, self.turn.request, answer)
                self.reply.steps.append(Step(work=edit))
                return
        raise UsageError("There is no answer to save yet. Ask something first.")

    def _workspace(self) -> Workspace | None:
        """Find memory's folder. Damage to it only warns, so that the conversation goes on."""
        try:
            return find_workspace(self._vault, self.settings.memory.folder)
        except EchoNotesError as error:
            warn(error)
            return None

    def _remember(self, workspace: Workspace, is_asked: bool) -> None:
        message = TypedMessage(
            self.turn.request, self.saved.page, self.turn.at, self._is_marked_private
        )
        entries = remember(workspace, self.settings.memory, self.gate, message, is_asked)
        # The same words within one second are the same candidate, not a repeat of it.
        offered = {id for turn in self._earlier for id in turn.reply.proposed}
        pending = (entry.id for entry in entries if entry.status == "pending")
        self.reply.proposed = [id for id in pending if id not in offered]
        if is_asked and not self.reply.proposed:
            self._say(self._words["known"])

    def _correct_unasked(self, workspace: Workspace) -> bool:
        try:
            return self._correct(workspace, False)
        except (DamagedError, TooMuchError, TransientError) as error:
            warn(f"The message was not compared with memory. {error}")
            return False

    def _correct(self, workspace: Workspace, is_asked: bool) -> bool:
        """Preview the message as a correction. Returns whether it was taken as one."""
        from echo_notes.chat.corrections import day_of_change, preview_correction

        earlier = ""
        if self._earlier:
            last = self._earlier[-1]
            is_private = len(self._earlier) - 1 in self._tracker.private_turns(self._earlier)
            answer = "" if is_private and self._is_remote else plain_reply(last.reply)
            earlier = (
                f"{truncate(last.request, _EARLIER_BYTES)}\n{truncate(answer, _EARLIER_BYTES)}"
            )
        # The embedded model is too slow for this, so with it the rules match a correction.
        said, opening = self.turn.request, (lambda: self._model) if self._is_remote else None
        changes, entries = preview = preview_correction(
            workspace, self.settings, said, earlier, opening, is_asked
        )
        if changes:
            day = day_of_change(said, preview, date.fromisoformat(self.turn.at[:10]))
            self.reply.steps.append(Step(work=Correction(said=said, changes=changes, day=day)))
        elif entries and (is_asked or not self._is_remote):
            entries = entries[:_MOST_CHOICES]
            choices = (f"- {entry.subject} · {entry.predicate}: {entry.value}" for entry in entries)
            self._say("\n".join([self._words["which"], "", *choices]))
        else:
            self._say(self._words["no_match"] if is_asked else "")
            return False
        self._tracker.record(self.reply, (entry.transcript for entry in entries), is_cited=True)
        self.reply.private |= any(entry.private for entry in entries)
        return True

    def _say(self, text: str) -> None:
        self.reply.text += text
        if text:
            self.hear(text)


def _quote(hit: Hit, question: str) -> str:
    words = hit.plain[slice(*best_span(hit.plain, query_terms(question)))]
    return f"“{words}” — {', '.join(filter(None, [hit.speaker, hit.date]))}"


def open_model(settings: Settings, gate: Gate) -> "ChatModel":
    from echo_notes.models.llm.client import ChatModel

    subject = "this conversation and of passages from the vault"
    return ChatModel("chat", settings.chat, gate, subject, lambda: False)

"""Conversations as the command, the web app and the Python API use them. It starts no engine."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from echo_notes.chat import commands, notes
from echo_notes.chat.conversation import Conversation, Reply, State, Step, Turn
from echo_notes.chat.skills import Skill, read_skills
from echo_notes.chat.store import ConversationStore, SavedConversation
from echo_notes.chat.tools import call_tool
from echo_notes.chat.turn_handler import RecallFactory, TurnHandler, open_model
from echo_notes.core.errors import UsageError, explained, relative_message
from echo_notes.core.settings.loading import load_settings
from echo_notes.core.strings import one_line
from echo_notes.memory.extract.corrections import apply_changes
from echo_notes.memory.extract.packaging import TypedMessage
from echo_notes.memory.session import open_memory
from echo_notes.memory.store.location import require_workspace
from echo_notes.models.gate import Gate, WithheldError
from echo_notes.search.api import Recall
from echo_notes.search.keywords import folded
from echo_notes.vault.folder import AnyPath, find_vault

if TYPE_CHECKING:
    from echo_notes.models.llm.client import ChatModel

LONGEST_TITLE = 200

OnText = Callable[[str], None]
OnQuotes = Callable[[list[str]], None]


def _ignore(_: object) -> None:
    pass


class Chat:
    """The conversations of one vault. An id may be cut to four characters.

    `consent` agrees to uploads. Only `approve` agrees to a write or to a tool.
    """

    @explained()
    def __init__(
        self,
        vault: AnyPath | None = None,
        consent: bool = False,
        recalling: RecallFactory | None = None,
    ) -> None:
        self.settings = settings = load_settings()
        self.vault = find_vault(vault, [Path()], settings)
        self._store, self._consent = ConversationStore(self.vault, settings), consent
        self._gate = Gate.asking(settings.privacy, consent)
        self._recalling = recalling or (lambda: nullcontext(self._recall))

    @explained()
    def conversations(self, state: str = "active", words: str = "") -> list[SavedConversation]:
        """List conversations, the latest first, that hold all `words` in their title or turns."""
        if (state := state.strip().lower()) not in (choices := (*get_args(State), "all")):
            raise UsageError(f"There is no state {state!r}. Choose from {', '.join(choices)}.")
        found = [own for own in self._store.all() if state in ("all", own.conversation.state)]
        wanted = folded(words).split()
        return [own for own in found if not wanted or _holds(own.conversation, wanted)]

    @explained()
    def open(self, id: str) -> SavedConversation:
        return self._store.find(id)

    @explained()
    def rename(self, id: str, title: str) -> SavedConversation:
        if not 0 < len(title := one_line(commands.storable(title))) <= LONGEST_TITLE:
            raise UsageError(f"Give a title of 1 to {LONGEST_TITLE} characters.")
        return self._store.change(self.open(id), lambda own: setattr(own, "title", title))

    @explained()
    def move(self, id: str, state: State) -> SavedConversation:
        """Archive, delete or restore it. A deleted one can be restored too."""
        return self._store.change(self.open(id), lambda own: setattr(own, "state", state))

    @explained()
    def erase(self, id: str) -> None:
        """Delete a conversation for good. What memory took from it stays there."""
        self._store.erase(self.open(id))

    @explained()
    def skills(self) -> dict[str, Skill]:
        self.vault.clear_listing()
        folder = self.settings.conversations.skills_folder
        return read_skills(self.vault, folder, commands.COMMANDS)

    @explained()
    def say(
        self,
        text: str,
        id: str | None = None,
        attach: Sequence[str] = (),
        hear: OnText = _ignore,
        on_saved: Callable[[SavedConversation], None] = _ignore,
        on_quotes: OnQuotes = _ignore,
    ) -> SavedConversation:
        """Add a turn to this conversation, or to a new one. A failure stands in the turn's reply.

        The message is saved first. `hear` gets the reply piece by piece, and may raise to stop it.
        Before the embedded model starts, `on_quotes` gets the best quotes, to show meanwhile.
        """
        self.vault.clear_listing()
        turn, skill = commands.read_message(text, self.skills)
        saved = self.open(id) if id else self._store.new(commands.first_title(turn))
        if saved.conversation.state == "deleted":
            raise UsageError(f"It is deleted. Run `echo-notes chat restore {id}` first.")
        attached = commands.attached_after(self.vault, turn, saved.conversation.attached, attach)
        if text := commands.ready_reply(self.vault, turn.command, attached, self.skills):
            turn.reply = Reply(status="done", text=text)

        def add(conversation: Conversation) -> None:
            conversation.state, conversation.attached = "active", attached
            conversation.turns.append(turn)

        before, saved = saved.conversation.model_copy(deep=True), self._store.change(saved, add)
        on_saved(saved)
        if text:
            hear(text)
            return saved
        number = len(saved.conversation.turns) - 1
        try:
            return self._reply(saved, number, skill, hear, None, on_quotes)
        except WithheldError:
            self._take_back(saved, turn, before)
            raise

    @explained()
    def approve(
        self, id: str, step: str, only: Sequence[int] | None = None, hear: OnText = _ignore
    ) -> SavedConversation:
        """Do what a step previews. `only` are the numbers of those of a correction's changes."""
        saved = self.open(id)
        number, waiting = saved.conversation.find_step(step)
        left_out, model = _left_out(waiting, only), self._model_after(waiting)

        def start(conversation: Conversation) -> None:
            _, own = conversation.find_step(step)  # so that two yeses do it once
            own.status, own.left_out = "started", left_out

        saved, waiting.left_out = self._store.change(saved, start), left_out
        try:
            waiting.result = self._do(saved, saved.conversation.turns[number], waiting)
            waiting.status = "done"
        except Exception as error:
            waiting.result, waiting.status = relative_message(error, self.vault.root), "failed"
        return self._settle(saved, number, waiting, model, hear)

    @explained()
    def decline(self, id: str, step: str, hear: OnText = _ignore) -> SavedConversation:
        saved = self.open(id)
        number, waiting = saved.conversation.find_step(step)
        steps, waiting.status = saved.conversation.turns[number].reply.steps, "declined"
        has_results = any(own.status in ("done", "failed") for own in steps)
        model = self._model_after(waiting) if has_results else None
        return self._settle(saved, number, waiting, model, hear)

    @cached_property
    def _recall(self) -> Recall:
        return Recall(self.vault.root, consent=self._consent)

    def _reply(
        self,
        saved: SavedConversation,
        number: int,
        skill: Skill | None,
        hear: OnText,
        resumed_model: "ChatModel | None",
        on_quotes: OnQuotes = _ignore,
    ) -> SavedConversation:
        """Produce a turn's reply. Whatever stops it, the part that was written is saved."""
        was_stopped = False

        def pass_on(text: str) -> None:
            nonlocal was_stopped
            was_stopped = True
            hear(text)
            was_stopped = False

        handler = TurnHandler(
            self._store,
            self.settings,
            self._gate,
            self._recalling,
            saved,
            number,
            skill,
            pass_on,
            resumed_model,
            on_quotes,
        )
        reply = handler.reply
        reply.status, reply.error = "interrupted", ""
        try:
            if resumed_model:
                handler.converse()
            else:
                handler.respond()
            reply.status = "done"
        except Exception as error:
            if not resumed_model and isinstance(error, WithheldError):
                raise
            if not was_stopped:
                reply.status, reply.error = "failed", relative_message(error, self.vault.root)
        finally:
            saved = self._store.change(saved, lambda c: setattr(c.turns[number], "reply", reply))
        return saved

    def _take_back(self, saved: SavedConversation, turn: Turn, before: Conversation) -> None:
        """Remove a message that may not be sent, and its conversation if that was new."""

        def change(conversation: Conversation) -> None:
            conversation.attached = before.attached
            if (conversation.turns[-1].at, conversation.turns[-1].text) == (turn.at, turn.text):
                conversation.turns.pop()

        if not (saved := self._store.change(saved, change)).conversation.turns:
            self._store.erase(saved)

    def _do(self, saved: SavedConversation, turn: Turn, step: Step) -> str:
        work, settings = step.work, self.settings
        if work.kind == "tool":
            return call_tool(settings.conversations, work.server, work.tool, work.arguments)
        if work.kind == "note":
            notes.save(self.vault, settings, work)
            return ""
        changes = [own for n, own in enumerate(work.changes, 1) if n not in step.left_out]
        message = TypedMessage(
            work.said, saved.page, work.day or turn.at, self._store.is_private(saved)
        )
        workspace = require_workspace(self.vault, settings.memory.folder)
        with open_memory(workspace, settings.memory) as store:
            apply_changes(store, message, changes)
        return ""

    def _model_after(self, step: Step) -> "ChatModel | None":
        """Open the model that goes on after a tool, so that consent is asked before that runs."""
        goes_on = step.work.kind == "tool" and self.settings.chat.provider != "builtin"
        return open_model(self.settings, self._gate) if goes_on else None

    def _settle(
        self,
        saved: SavedConversation,
        number: int,
        step: Step,
        model: "ChatModel | None",
        hear: OnText,
    ) -> SavedConversation:
        """Save a step's result. After the last of a reply's tools, the model goes on."""

        def change(conversation: Conversation) -> None:
            reply = conversation.turns[number].reply
            reply.steps = [step if own.id == step.id else own for own in reply.steps]

        saved = self._store.change(saved, change)
        turn = saved.conversation.turns[number]
        statuses = {own.status for own in turn.reply.steps}
        if not model or statuses & {"waiting", "started"}:
            return saved
        skill = self.skills().get(turn.command) if turn.command else None
        return self._reply(saved, number, skill, hear, model)


def _left_out(step: Step, only: Sequence[int] | None) -> list[int]:
    if only is None:
        return []
    numbers = range(1, len(step.work.changes) + 1 if step.work.kind == "memory" else 1)
    if not only or not set(only) <= set(numbers):
        raise UsageError("Choose among the numbered changes of a correction, or decline it.")
    return [number for number in numbers if number not in only]


def _holds(conversation: Conversation, words: list[str]) -> bool:
    texts = (text for turn in conversation.turns for text in (turn.text, turn.reply.text))
    text = folded("\n".join([conversation.title, *texts]))
    return all(word in text for word in words)

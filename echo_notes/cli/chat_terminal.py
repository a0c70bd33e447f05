"""A conversation in the terminal: the reply as it comes, its sources, and questions on previews."""

import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress

import typer

from echo_notes.chat.api import Chat
from echo_notes.chat.conversation import Conversation, Reply, Step
from echo_notes.chat.page import footnotes, remarks, step_lines
from echo_notes.chat.store import SavedConversation
from echo_notes.cli.terminal import show, show_notice, show_piece
from echo_notes.core.errors import EchoNotesError
from echo_notes.core.wording import wording
from echo_notes.search.rendering import as_markdown
from echo_notes.vault.folder import Vault

_EXIT_COMMANDS = ("/exit", "/quit")


class TerminalChat:
    def __init__(self, chat: Chat, id: str | None, as_json: bool) -> None:
        self._chat, self._as_json = chat, as_json
        self._saved = chat.open(id) if id else None
        self._words = wording("chat", chat.vault.notes.label_language)
        self._can_ask = sys.stdin.isatty() and sys.stderr.isatty() and not as_json
        self._number, self._has_failed, self._is_in_line = -1, False, False

    def run_interactively(self, attach: Sequence[str]) -> None:
        """Read and answer messages until the input ends. Ctrl+C stops a reply or drops a line."""
        with suppress(ImportError):  # Windows has its own line editing
            import readline  # noqa: F401
        show_notice(self._words["greeting"])
        if self._saved:
            self._print(as_text(self._chat.vault, self._saved.conversation))
        while True:
            try:
                if (text := input("" if self._as_json else "> ").strip()).lower() in _EXIT_COMMANDS:
                    break
                if text:
                    self.say(text, attach)
                    attach = ()
            except EOFError:
                break
            except (KeyboardInterrupt, typer.Abort):
                self._is_in_line = True
                self._print("")
            except EchoNotesError as error:
                show_notice(f"Error: {error}")
        self._has_failed = False
        self.finish()

    def say(self, text: str, attach: Sequence[str]) -> None:
        before = self._saved
        try:
            id = before.conversation.id if before else None
            saved = self._chat.say(
                text, id, attach, self._print_piece, self._keep, self._show_quotes
            )
        except EchoNotesError:
            self._saved = before
            raise
        self._follow(saved, len(saved.conversation.turns) - 1, Reply())

    def decide(self, step: str, is_yes: bool, only: Sequence[int] | None = None) -> None:
        assert self._saved
        conversation, chat = self._saved.conversation, self._chat
        number, _ = conversation.find_step(step)
        if is_yes:
            saved = chat.approve(conversation.id, step, only, self._print_piece)
        else:
            saved = chat.decline(conversation.id, step, self._print_piece)
        self._follow(saved, number, conversation.turns[number].reply)

    def finish(self) -> None:
        if not self._saved:
            return
        conversation = self._saved.conversation
        about = {"id": conversation.id, "title": conversation.title, "page": self._saved.page}
        show(self._as_json, about | conversation.turns[self._number].model_dump(), "")
        if not self._as_json:
            show_notice(f"To go on: echo-notes chat --resume {conversation.id}")
        raise typer.Exit(int(self._has_failed))

    def _follow(self, saved: SavedConversation, number: int, shown: Reply) -> None:
        """Print what the reply has gained since it was `shown`, and ask about what waits."""
        self._saved, self._number = saved, number
        reply, vault = saved.conversation.turns[number].reply, self._chat.vault
        steps = [step for step in reply.steps if step not in shown.steps]
        is_new = (reply.citations, reply.answer) != (shown.citations, shown.answer)
        self._print(_sources(vault, reply) if is_new else "")
        for step in steps:
            self._print(_preview(vault, step, None if self._can_ask else saved.conversation.id))
        for remark in remarks(vault, reply):
            if remark not in remarks(vault, shown) or remark == reply.error:
                show_notice(remark)
        self._has_failed = reply.status == "failed" or any(s.status == "failed" for s in steps)
        if self._can_ask and reply.waiting:
            self._ask(reply.waiting[0], len(reply.waiting) > 1)

    def _ask(self, step: Step, is_one_of_several: bool) -> None:
        if is_one_of_several:
            show_notice(" ".join(step_lines(self._chat.vault, step)))
        count = len(step.work.changes) if step.work.kind == "memory" else 0
        if count < 2:
            return self.decide(step.id, typer.confirm(self._words["question"], err=True))
        answer = typer.prompt(self._words["choice"], "n", err=True).strip().lower()
        only = [int(number) for number in re.findall(r"\d{1,4}", answer)]
        if answer not in ("y", "yes", "n", "no") and not (
            only and 0 < min(only) <= max(only) <= count
        ):
            return self._ask(step, False)
        return self.decide(step.id, answer not in ("n", "no"), only or None)

    def _keep(self, saved: SavedConversation) -> None:
        self._saved = saved

    def _show_quotes(self, quotes: list[str]) -> None:
        for quote in [] if self._as_json else quotes:
            show_notice(quote)

    def _print_piece(self, text: str) -> None:
        if not self._as_json:
            show_piece(text if self._is_in_line else text.lstrip("\n"))
            self._is_in_line = True

    def _print(self, text: str) -> None:
        if not self._as_json:
            if self._is_in_line:
                show_piece("\n\n" if text else "\n")
            show_piece(f"{text}\n" if text else "")
            self._is_in_line = False


def as_text(vault: Vault, conversation: Conversation) -> str:
    def parts() -> Iterator[str]:
        yield conversation.title
        for turn in conversation.turns:
            yield "\n".join(f"> {line}" for line in turn.text.splitlines())
            yield from (turn.reply.text, _sources(vault, turn.reply))
            yield from (_preview(vault, step, conversation.id) for step in turn.reply.steps)
            yield from remarks(vault, turn.reply)

    return "\n\n".join(filter(None, parts()))


def _sources(vault: Vault, reply: Reply) -> str:
    if reply.answer:
        return as_markdown(vault, reply.answer).strip()
    return footnotes(vault, "page.md", reply)


def _preview(vault: Vault, step: Step, conversation: str | None) -> str:
    """Describe a step. Given a conversation's id, add the command that approves it."""
    lines = "\n    ".join(step_lines(vault, step))
    if conversation and step.status == "waiting":
        return f"{lines}\nTo do it: echo-notes chat approve {conversation} {step.id}"
    return lines

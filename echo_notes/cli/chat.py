"""`chat`: talking with the vault, and keeping the conversations."""

import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperGroup

from echo_notes.cli.recordings import Yes
from echo_notes.cli.terminal import JsonOption, VaultOption, Words, show, table
from echo_notes.core.errors import EchoNotesError, UsageError
from echo_notes.core.progress import ask

if TYPE_CHECKING:
    from pathlib import Path

    from echo_notes.chat.api import Chat
    from echo_notes.chat.store import SavedConversation


class _DefaultToSay(TyperGroup):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Move the subcommand before the common options. Without one, insert `say`."""
        at = 0
        while args[at:] and args[at].partition("=")[0] in ("--json", "--vault"):
            at += 2 if args[at] == "--vault" else 1
        if args[at:] and args[at] in self.commands:
            args = [args[at], *args[:at], *args[at + 1 :]]
        elif args != ["--help"]:
            args = ["say", *args]
        return super().parse_args(ctx, args)


app = typer.Typer(
    cls=_DefaultToSay, help="Talk with the vault. `chat [TEXT]` is short for `chat say`."
)

Id = Annotated[str, typer.Argument(metavar="ID", help="A conversation, as `chat list` shows it.")]
StepId = Annotated[str, typer.Argument(metavar="STEP", help="As its preview names it.")]


@app.command()
def say(
    words: Words = None,
    resume: Annotated[
        str | None, typer.Option("--resume", "-r", metavar="ID", help="Go on with this one.")
    ] = None,
    latest: Annotated[bool, typer.Option("--continue", "-c", help="With the latest.")] = False,
    attach: Annotated[
        list[str] | None, typer.Option(metavar="NOTE", help="May be given several times.")
    ] = None,
    yes: Yes = False,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Send one message, from TEXT or standard input. In a terminal and with no TEXT, talk on."""
    from echo_notes.chat.commands import LONGEST_MESSAGE
    from echo_notes.cli.chat_terminal import TerminalChat

    chat = _open(vault, yes)
    if latest and not resume:
        if not (found := chat.conversations()):
            raise UsageError("There is no conversation to continue. Start one without --continue.")
        resume = found[0].conversation.id
    session = TerminalChat(chat, resume, as_json)
    if words is None and sys.stdin.isatty():
        session.run_interactively(attach or [])
        return
    piped = b"" if words else sys.stdin.buffer.read(4 * LONGEST_MESSAGE + 4)
    session.say(" ".join(words or [piped.decode(errors="replace")]), attach or [])
    session.finish()


@app.command()
def approve(
    id: Id,
    step: StepId,
    only: Annotated[
        list[int] | None, typer.Option(metavar="N", help="Of a correction, just this change.")
    ] = None,
    yes: Yes = False,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Say yes to a preview."""
    from echo_notes.cli.chat_terminal import TerminalChat

    (session := TerminalChat(_open(vault, yes), id, as_json)).decide(step, True, only or None)
    session.finish()


@app.command()
def decline(
    id: Id, step: StepId, yes: Yes = False, vault: VaultOption = None, as_json: JsonOption = False
) -> None:
    """Say no to a preview."""
    from echo_notes.cli.chat_terminal import TerminalChat

    (session := TerminalChat(_open(vault, yes), id, as_json)).decide(step, False)
    session.finish()


@app.command("list")
def list_conversations(
    words: Words = None,
    state: Annotated[str, typer.Option(metavar="active|archived|deleted|all")] = "active",
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """The conversations, latest first. With TEXT, those that hold its words."""
    rows = list(map(_row, _open(vault).conversations(state, " ".join(words or ()))))
    shown = [row | {"updated": row["updated_at"][:16].replace("T", " ")} for row in rows]
    text = table(shown, "id", "updated", "state", "turns", "title")
    show(as_json, rows, text or "No conversation. `echo-notes chat` starts one.")


@app.command("show")
def show_conversation(id: Id, vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """Print a conversation."""
    from echo_notes.cli.chat_terminal import as_text

    saved = (chat := _open(vault)).open(id)
    data = saved.conversation.model_dump() | {"page": saved.page}
    show(as_json, data, as_text(chat.vault, saved.conversation))


@app.command()
def rename(id: Id, title: Words, vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """Give a conversation another title."""
    show(as_json, _row(_open(vault).rename(id, " ".join(title or ()))), "Renamed.")


@app.command()
def archive(id: Id, vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """Take a conversation off the list."""
    show(as_json, _row(_open(vault).move(id, "archived")), "Archived.")


@app.command()
def restore(id: Id, vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """Bring an archived or deleted conversation back."""
    show(as_json, _row(_open(vault).move(id, "active")), "Restored.")


@app.command()
def delete(
    id: Id,
    permanently: Annotated[bool, typer.Option("--permanently", help="With no way back.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Delete a conversation. `restore` brings it back, unless you give --permanently."""
    saved = (chat := _open(vault)).open(id)
    if not permanently:
        undo = f"`echo-notes chat restore {saved.conversation.id}` brings it back."
        show(as_json, _row(chat.move(id, "deleted")), f"Deleted. {undo}")
    elif yes or ask(f"Delete “{saved.conversation.title}” for good?"):
        chat.erase(id)
        show(as_json, _row(saved) | {"state": "erased"}, "Deleted for good.")
    else:
        raise UsageError("Nothing was deleted. Agree in a terminal, or add --yes.")


@app.command()
def skills(vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """The skills that a message can call, as /NAME."""
    chat = _open(vault)
    rows = [skill.model_dump(exclude={"instructions"}) for skill in chat.skills().values()]
    advice = f"No skill. Put Markdown files in {chat.settings.conversations.skills_folder}."
    show(as_json, rows, table(rows, "name", "description") or advice)


@app.command()
def tools(vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """Start the MCP servers of the settings, and list their tools."""
    from echo_notes.chat.tools import list_tools
    from echo_notes.core.settings.loading import load_settings

    settings, problems = load_settings().conversations, list[str]()
    rows = [tool._asdict() for tool in list_tools(settings, problems.append)]
    advice = "" if problems else "No tool. Name an MCP server in conversations.servers."
    show(as_json, rows, table(rows, "server", "name", "only_reads") or advice)
    if problems:
        raise EchoNotesError(" ".join(problems))


def _open(vault: "Path | None", consent: bool = False) -> "Chat":
    from echo_notes.chat.api import Chat

    return Chat(vault, consent)


def _row(saved: "SavedConversation") -> dict[str, Any]:
    own = saved.conversation
    named = own.model_dump(include={"id", "title", "state", "created_at"})
    return named | {"updated_at": own.updated_at, "turns": len(own.turns), "page": saved.page}

"""Conversations: the list, the thread, and streamed replies."""

import re
from typing import Annotated

import orjson
from fastapi import APIRouter, Body, Response
from markupsafe import Markup

from echo_notes.chat.api import Chat
from echo_notes.chat.conversation import State
from echo_notes.chat.page import escape_reply
from echo_notes.core.wording import wording
from echo_notes.memory.store.workspace import DEFAULT_FOLDER
from echo_notes.vault.folder import Vault
from echo_notes.web.context import Context, Flag, Text
from echo_notes.web.markdown import as_html
from echo_notes.web.rendering import language_of, link
from echo_notes.web.streaming import Send, streamed

router = APIRouter(prefix="/chat")
_LISTED, _TURNS = 100, 40
# Private-use characters carry a citation's number through the Markdown.
_MARKER, _MARKED = "\ue000{}\ue001", re.compile("\ue000(\\d+|\\?)\ue001")


@router.get("")
def chat_page(
    ctx: Context, id: str = "", state: str = "", words: str = "", whole: bool = False
) -> Response:
    chat = _chat(ctx)
    saved = chat.open(id) if id else None
    state = state or (saved.conversation.state if saved else "active")
    listed, spoken = chat.conversations(state, words), wording("chat", language_of(ctx.request))
    turns = saved.conversation.turns if saved else []
    skills = {name: skill.description for name, skill in chat.skills().items()}
    return ctx.page(
        "chat/page",
        saved=saved,
        first=0 if whole else max(0, len(turns) - _TURNS),
        listed=[own.conversation for own in listed[:_LISTED]],
        unlisted=len(listed[_LISTED:]),
        state=state,
        words=words,
        spoken=spoken,
        commands=spoken["commands"] | skills,
        has_model=chat.settings.chat.provider != "builtin",
        as_reply=lambda text, turn: _as_reply(chat.vault, text, turn),
        as_note=lambda edit: as_html(chat.vault, edit.path, edit.text),
        as_json=lambda value: orjson.dumps(value).decode(),
    )


@router.get("/notes")
def notes(ctx: Context) -> list[str]:
    """List the notes that can be attached to a message."""
    own = (
        f"{ctx.settings.conversations.folder}/",
        f"{ctx.settings.memory.folder or DEFAULT_FOLDER}/",
    )
    return [p[:-3] for p in ctx.vault.files if p.endswith(".md") and not p.startswith(own)]


@router.post("/say")
def say(ctx: Context, text: Text, id: Text = "") -> Response:
    def work(send: Send) -> None:
        _chat(ctx).say(
            text,
            id,
            hear=lambda piece: send({"text": piece}),
            on_saved=lambda saved: send({"id": saved.conversation.id}),
            on_quotes=lambda quotes: send({"quotes": quotes}),
        )

    return streamed(ctx.request, work)


@router.post("/decide")
def decide(
    ctx: Context, id: Text, step: Text, yes: Flag, only: Annotated[list[int] | None, Body()] = None
) -> Response:
    def work(send: Send) -> None:
        if yes:
            _chat(ctx).approve(id, step, only, lambda piece: send({"text": piece}))
        else:
            _chat(ctx).decline(id, step, lambda piece: send({"text": piece}))

    return streamed(ctx.request, work)


@router.post("/rename")
def rename(ctx: Context, id: Text, title: Text) -> Response:
    _chat(ctx).rename(id, title)
    return ctx.done()


@router.post("/move")
def move(ctx: Context, id: Text, state: Annotated[State, Body()]) -> Response:
    _chat(ctx).move(id, state)
    return ctx.done(f"chat_{state}", go=link("/chat", id=id if state == "active" else ""))


@router.post("/erase")
def erase(ctx: Context, id: Text) -> Response:
    _chat(ctx).erase(id)
    return ctx.done(go=link("/chat", state="deleted"))


def _chat(ctx: Context) -> Chat:
    return Chat(ctx.state.root, recalling=ctx.state.recall)


def _as_reply(vault: Vault, text: str, turn: int) -> Markup:
    def marker(found: re.Match[str]) -> str:
        target = f' href="#source-{turn}-{found[1]}"' if found[1] != "?" else ""
        return f'<a class="cite"{target}>{found[1]}</a>'

    html = as_html(vault, "page.md", escape_reply(re.sub("[\ue000\ue001]", "", text), _MARKER))
    return Markup(_MARKED.sub(marker, html))

"""What every route starts with: the vault, the settings, and its ways to answer."""

from functools import cached_property
from typing import Annotated, Any

from fastapi import Body, Depends
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse

from echo_notes.core.errors import UsageError
from echo_notes.core.settings import Settings
from echo_notes.core.settings.loading import load_settings
from echo_notes.editing.api import Editor
from echo_notes.memory.api import Memory
from echo_notes.memory.store.location import find_workspace
from echo_notes.minutes.template_store import TemplateStore
from echo_notes.vault.folder import Vault, find_vault
from echo_notes.vault.sources import open_with_json_files
from echo_notes.vault.transcript_file import TranscriptFile
from echo_notes.web.messages import in_app_words
from echo_notes.web.rendering import language_of, render, words
from echo_notes.web.state import AppState

Text = Annotated[str, Body(embed=True)]
MaybeText = Annotated[str | None, Body(embed=True)]
Flag = Annotated[bool, Body(embed=True)]


class RequestContext:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.state: AppState = request.app.state.shared
        self.notices: list[str] = request.state.listener.notices

    @cached_property
    def settings(self) -> Settings:
        return load_settings()

    @cached_property
    def vault(self) -> Vault:
        return find_vault(self.state.root, (), self.settings)

    @cached_property
    def words(self) -> dict[str, Any]:
        return words(language_of(self.request))

    @property
    def has_memory(self) -> bool:
        return bool(find_workspace(self.vault, self.settings.memory.folder))

    @cached_property
    def memory(self) -> Memory:
        return Memory(self.state.root, on_damage=self.notices.append)

    def transcript(self, path: str) -> TranscriptFile:
        self.vault.confined(path).stat()
        if not path.lower().endswith(".md"):
            raise UsageError(f"{path}: Not a transcript. Choose one in the library.")
        return open_with_json_files(self.vault, path)

    @property
    def worded_notices(self) -> list[str]:
        language = language_of(self.request)
        return [in_app_words(notice, language) for notice in dict.fromkeys(self.notices)]

    def editor(self, path: str) -> Editor:
        return Editor(self.transcript(path).file, self.state.root)

    def insist_on_replies(self) -> None:
        self.request.state.listener.insists = True

    @cached_property
    def templates(self) -> TemplateStore:
        """The vault's templates, for showing: ours are in the app's language."""
        notes = self.vault.notes.model_copy(update={"language": language_of(self.request)})
        return TemplateStore(Vault(self.vault.root, notes))

    def page(self, template: str, /, **values: Any) -> HTMLResponse:
        shared = {"notices": list(dict.fromkeys(self.notices)), "activity": self.state.activity()}
        return HTMLResponse(render(self.request, template, **shared | values))

    def done(self, say: str = "", **result: object) -> JSONResponse:
        """Answer an action with the message `say`. The page then reloads, or moves on to `go`."""
        notices = self.worded_notices
        return JSONResponse({"say": say and self.words["said"][say], "notices": notices, **result})

    def fragment(self, template: str, /, **values: Any) -> JSONResponse:
        return self.done(html=render(self.request, template, **values))


Context = Annotated[RequestContext, Depends(RequestContext)]

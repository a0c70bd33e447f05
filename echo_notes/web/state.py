"""What the running app holds between requests. All of it may be lost: the vault is the truth."""

import shutil
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, field
from threading import Event, Lock, Thread
from typing import NamedTuple

from echo_notes.core.errors import EchoNotesError, explain
from echo_notes.core.home import home_folder
from echo_notes.core.progress import Progress
from echo_notes.core.settings.loading import load_settings
from echo_notes.core.strings import fingerprint
from echo_notes.engine.control import running_engine, start_engine
from echo_notes.recording.capture.session import recording_now
from echo_notes.search.api import Recall
from echo_notes.vault.folder import Vault, as_text
from echo_notes.web.jobs import Job, Jobs


class UnansweredError(EchoNotesError):
    """The page must put this question to the user, and send the request again with the reply."""


@dataclass(eq=False)
class RequestListener:
    """Collects one request's progress, notices and question. A repeated request answers that."""

    consents: bool
    replies: dict[str, bool] = field(default_factory=dict)
    """To earlier questions, by their fingerprint."""
    insists: bool = False
    """Whether a question stops the request, and the work goes on after a no as after a yes."""
    notices: list[str] = field(default_factory=list)
    question: str | None = None
    progress: Progress | None = None

    def hear(self, progress: Progress) -> None:
        if progress.done is not None:
            self.progress = progress
        elif progress.message not in self.notices:
            self.notices.append(progress.message)

    def answer(self, question: str) -> bool:
        if self.insists and not self.consents:
            if (reply := self.replies.get(fingerprint(question))) is None:
                raise UnansweredError(question)
            return reply
        self.question = None if self.consents else question
        return self.consents


class Activity(NamedTuple):
    jobs: list[Job]
    ended: int
    """How many jobs have ended, by which a page sees that it is out of date."""
    steps: list[Progress]
    """Of requests that are still being answered."""
    microphone: str | None
    """`recording` or `paused`, while it is in use."""


class ReviewDecision(NamedTuple):
    entries: tuple[str, ...] = ()
    relation: str | None = None
    unrelated: tuple[str, str] | None = None


class AppState:
    def __init__(self, vault: Vault) -> None:
        self.root, self.jobs = vault.root, Jobs(vault)
        self.decided: list[ReviewDecision] = []
        self.uploads = home_folder("uploads") / fingerprint(as_text(str(self.root)))
        self.watch_problem = ""
        self.requests: set[RequestListener] = set()
        self._recall: Recall | None = None
        self._recalling, self._engine_starting = Lock(), Lock()
        self._engine_problem: EchoNotesError | None = None
        self._watcher: tuple[Thread, Event] | None = None

    @asynccontextmanager
    async def lifespan(self, app: object) -> AsyncIterator[None]:
        shutil.rmtree(self.uploads, ignore_errors=True)  # cut off by a crash
        with suppress(EchoNotesError):  # each page reports broken settings
            self.follow_settings()
        self.jobs.resume()
        yield
        self.jobs.close()
        if self._watcher:
            self._watcher[1].set()
            self._watcher[0].join(1)

    def follow_settings(self) -> None:
        """Restart or stop the vault's watcher, as the settings now say."""
        former, self.watch_problem = self._watcher, ""
        if former:
            former[1].set()
        if load_settings().automation.in_app:
            leaving = Event()
            thread = Thread(target=self._watch, args=(former and former[0], leaving), daemon=True)
            self._watcher = thread, leaving
            thread.start()

    @contextmanager
    def recall(self) -> Iterator[Recall]:
        """Lend the shared `Recall`, which keeps what it has read. A slow answer delays no other."""
        with self._recalling:
            if not self._recall or self._recall.settings != load_settings():
                self._recall = Recall(self.root)
            recall = self._recall
        yield recall

    def has_engine(self) -> bool:
        """Tell whether the engine runs, and start it in the background if it does not."""
        if problem := self._engine_problem:
            self._engine_problem = None
            raise problem
        if not (state := running_engine()) and self._engine_starting.acquire(blocking=False):
            Thread(target=self._start_engine, daemon=True).start()
        return bool(state)

    def activity(self) -> Activity:
        steps = (request.progress for request in list(self.requests))
        unfinished = [step for step in steps if step and step.done != step.total]
        status = session.status() if (session := recording_now()) else None
        state = "paused" if status and status.state == "paused" else "recording"
        return Activity(self.jobs.shown(), self.jobs.ended, unfinished, state if session else None)

    def _start_engine(self) -> None:
        try:
            start_engine()
        except Exception as error:
            self._engine_problem = explain(error)
        finally:
            self._engine_starting.release()

    def _watch(self, former: Thread | None, leaving: Event) -> None:
        from echo_notes.automation.watcher import watch_vault

        if former:
            former.join()
        try:
            for _ in watch_vault(self.root, leaving):
                self.jobs.ended += 1
        except Exception as error:
            self.watch_problem = str(explain(error))

"""Long work that a page has asked for, done in turn while the user goes on."""

import secrets
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from queue import SimpleQueue
from threading import Lock, Thread
from typing import Literal

from pydantic import BaseModel

from echo_notes import api
from echo_notes.core.errors import EchoNotesError, explain, relative_message
from echo_notes.core.home import home_folder
from echo_notes.core.outcome import Outcome
from echo_notes.core.progress import Pace, Progress, addressing
from echo_notes.core.stored import Stored, read_stored, write_stored
from echo_notes.editing.api import Editor
from echo_notes.engine.client import CANCELLED
from echo_notes.engine.failures import read_failures
from echo_notes.engine.runs import TaskCenter
from echo_notes.setup.models import download_models
from echo_notes.vault.folder import Vault

_DONE_SHOWS_S, _ENDING_S, _MOST_STARTS = 30, 0.5, 3
Kind = Literal[
    "process", "paste", "pair", "redo", "analyze", "extract", "index", "retry", "download"
]


def _process_titled(root: Path, path: str, title: str) -> Sequence[Outcome]:
    """A file's name cannot hold every title."""
    outcomes = api.process(root / path, vault=root)
    if written := outcomes[0].transcript:
        Editor(root / written, root).details(title)
    return outcomes


def _download(root: Path, *names: str) -> Sequence[Outcome]:
    download_models(names)
    return []


_WORK: dict[Kind, Callable[..., Sequence[Outcome]]] = {
    "process": lambda root, *paths: api.process(*(root / own for own in paths), vault=root),
    "paste": _process_titled,
    "pair": lambda root, *paths: api.process(*(root / p for p in paths), vault=root, together=True),
    "redo": lambda root, path: api.process(root / path, vault=root, force=True),
    "analyze": lambda root, path, *templates: [api.analyze(root / path, root, templates)],
    "extract": lambda root: api.extract_memory(vault=root),
    "index": lambda root: [Outcome(source=".", index=api.index(root))],
    "download": _download,
    "retry": lambda root, run_id: [TaskCenter().retry(run_id)],
}


class Order(BaseModel):
    kind: Kind
    subject: str
    """The file that it is about, if there is one."""
    arguments: list[str]
    starts: int = 0
    """How often it has begun since the app last ended in good order."""


class _OpenOrders(Stored):
    orders: list[Order] = []


@dataclass(eq=False)
class Job:
    order: Order
    id: str = field(default_factory=lambda: secrets.token_hex(6))
    state: Literal["waiting", "running", "done", "failed", "cancelled"] = "waiting"
    progress: Progress | None = None
    pace: Pace = field(default_factory=Pace)
    minutes_left: int | None = None
    notices: list[str] = field(default_factory=list)
    question: str | None = None
    answers: SimpleQueue[bool] = field(default_factory=SimpleQueue)
    error: str | None = None
    transcript: str | None = None
    failed_run: str | None = None
    """The source of the run that failed."""
    ended_at: float = 0

    @property
    def is_open(self) -> bool:
        return self.state in ("waiting", "running")

    def hear(self, progress: Progress) -> None:
        if progress.done is None:
            self.notices = [*self.notices[-4:], progress.message]
        else:
            self.progress = None if progress.done == progress.total else progress
            self.minutes_left = self.pace.minutes_left(progress)

    def answer(self, question: str) -> bool:
        self.question = question
        return self.answers.get()

    def reply(self, agrees: bool) -> None:
        if self.question:
            self.question = None
            self.answers.put(agrees)

    def run(self, root: Path) -> None:
        try:
            with addressing(self):
                outcomes = _WORK[self.order.kind](root, *self.order.arguments)
            if failed := next((own for own in outcomes if own.error), None):
                self.error = (failed.error or "").replace(f"{root}/", "")
                self.failed_run = failed.source if failed.run_id else None
            self.transcript = outcomes[0].transcript if len(outcomes) == 1 else None
        except Exception as error:
            self.error = relative_message(error, root)
        self.ended_at = time.monotonic()


class Jobs:
    """Runs jobs in two queues, so that new minutes need not wait for an hour of speech.

    The open ones are stored, and go on when the app starts again.
    """

    def __init__(self, vault: Vault) -> None:
        self.by_id: dict[str, Job] = {}
        self.ended = 0
        self._root, self._vault_id, self._saving = vault.root, vault.id, Lock()
        self._file, self._is_closed = home_folder("web", "jobs") / f"{vault.id}.json", False
        self._queues = {is_long: SimpleQueue[Job]() for is_long in (True, False)}
        for queue in self._queues.values():
            Thread(target=self._run_queue, args=(queue,), daemon=True).start()

    def resume(self) -> None:
        """Queue what was open when the app last ran, unless it seems to be what ends the app."""
        try:
            saved = read_stored(self._file, _OpenOrders, "Process its recordings again.")
        except EchoNotesError as error:
            job = Job(Order(kind="process", subject="", arguments=[]), state="failed")
            job.error, self.by_id[job.id] = str(explain(error)), job
            return
        for order in saved.orders if saved else ():
            if order.starts < _MOST_STARTS:
                self._queue(order)

    def close(self) -> None:
        """Keep the stored jobs as they are, since the app's end makes the running ones fail."""
        self._is_closed = True
        with self._saving, suppress(EchoNotesError, OSError):
            if saved := read_stored(self._file, _OpenOrders, ""):
                orders = [order.model_copy(update={"starts": 0}) for order in saved.orders]
                write_stored(self._file, _OpenOrders(orders=orders))

    def add(self, kind: Kind, subject: str = "", *arguments: str) -> None:
        """Queue a job in place of an earlier try, unless the same one is under way."""
        for former in self.shown():
            is_same = (former.order.kind, former.order.arguments) == (kind, list(arguments))
            if is_same and former.is_open:
                return
            if is_same or (subject and former.order.subject == subject and former.error):
                self.dismiss(former.id)
        self._queue(Order(kind=kind, subject=subject, arguments=list(arguments)))

    def dismiss(self, job_id: str) -> None:
        """Remove a job that is not running. If it was waiting, it never starts."""
        if (job := self.by_id.get(job_id)) and job.state != "running":
            self.by_id.pop(job_id, None)
            if job.is_open:
                self._save()

    def dismiss_about(self, paths: set[str]) -> None:
        for job in list(self.by_id.values()):
            if not paths.isdisjoint([job.order.subject, job.transcript]):
                self.dismiss(job.id)

    def shown(self) -> list[Job]:
        """List the jobs to show. A warning stays until it is dismissed, a failure until mended."""
        jobs = list(self.by_id.values())
        failures = read_failures(self._vault_id) if any(job.failed_run for job in jobs) else {}
        for job in jobs:
            is_old = time.monotonic() > job.ended_at + _DONE_SHOWS_S
            failure = failures.get(job.failed_run or "")
            if (job.state == "done" and is_old and not job.notices) or (
                failure and not failure.error
            ):
                self.dismiss(job.id)
        return list(self.by_id.values())

    def _queue(self, order: Order) -> None:
        job = Job(order)
        self.by_id[job.id] = job
        self._save()
        self._queues[order.kind != "analyze"].put(job)

    def _save(self) -> None:
        with self._saving, suppress(EchoNotesError, OSError):  # on a full disk, it still runs
            orders = [job.order for job in list(self.by_id.values()) if job.is_open]
            if not self._is_closed:
                write_stored(self._file, _OpenOrders(orders=orders))

    def _run_queue(self, queue: SimpleQueue[Job]) -> None:
        while job := queue.get():
            if job.id in self.by_id and not self._is_closed:
                job.state, job.order.starts = "running", job.order.starts + 1
                self._save()
                job.run(self._root)
                self.ended += 1
                job.state = (
                    "cancelled" if job.error == CANCELLED else "failed" if job.error else "done"
                )
                if job.error:  # Ctrl-C ends a job's process a moment before it ends the app
                    time.sleep(_ENDING_S)
                self._save()

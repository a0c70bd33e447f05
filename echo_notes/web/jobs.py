"""Long work that a page has asked for, done in turn while the user goes on."""

import secrets
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from queue import SimpleQueue
from threading import Thread
from typing import Literal

from echo_notes.core.errors import explain
from echo_notes.core.outcome import Outcome
from echo_notes.core.progress import Pace, Progress, addressing

_DONE_SHOWS_S = 30
Work = Callable[[], Sequence[Outcome]]


@dataclass(eq=False)
class Job:
    kind: str
    """A key of the app's words."""
    subject: str
    work: Work
    id: str = field(default_factory=lambda: secrets.token_hex(6))
    state: Literal["waiting", "running", "done", "failed"] = "waiting"
    progress: Progress | None = None
    pace: Pace = field(default_factory=Pace)
    minutes_left: int | None = None
    notices: list[str] = field(default_factory=list)
    question: str | None = None
    answers: SimpleQueue[bool] = field(default_factory=SimpleQueue)
    error: str | None = None
    transcript: str | None = None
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

    def run(self) -> None:
        self.state = "running"
        try:
            with addressing(self):
                outcomes = self.work()
            self.error = next((own.error for own in outcomes if own.error), None)
            self.transcript = outcomes[0].transcript if len(outcomes) == 1 else None
        except Exception as error:
            self.error = str(explain(error))
        self.ended_at = time.monotonic()


class Jobs:
    """Runs jobs in two queues, so that new minutes need not wait for an hour of speech."""

    def __init__(self) -> None:
        self.by_id: dict[str, Job] = {}
        self.ended = 0
        self._queues = {is_long: SimpleQueue[Job]() for is_long in (True, False)}
        for queue in self._queues.values():
            Thread(target=self._run_queue, args=(queue,), daemon=True).start()

    def add(self, kind: str, subject: str, work: Work, is_long: bool = True) -> None:
        """Queue a job in place of an earlier try, unless the same one is under way."""
        for former in self.shown():
            if (former.kind, former.subject) == (kind, subject):
                if former.is_open:
                    return
                self.dismiss(former.id)
            elif kind == "retry" and former.subject == subject and former.error:
                self.dismiss(former.id)
        job = Job(kind, subject, work)
        self.by_id[job.id] = job
        self._queues[is_long].put(job)

    def dismiss(self, job_id: str) -> None:
        """Remove a job that is not running. If it was waiting, it never starts."""
        if (job := self.by_id.get(job_id)) and job.state != "running":
            self.by_id.pop(job_id, None)

    def shown(self) -> list[Job]:
        """List the jobs to show. A failure or a warning stays until it is dismissed."""
        for job in list(self.by_id.values()):
            is_old = time.monotonic() > job.ended_at + _DONE_SHOWS_S
            if job.state == "done" and is_old and not job.notices:
                self.dismiss(job.id)
        return list(self.by_id.values())

    def _run_queue(self, queue: SimpleQueue[Job]) -> None:
        while job := queue.get():
            if job.id in self.by_id:
                job.run()
                self.ended += 1
                job.state = "failed" if job.error else "done"

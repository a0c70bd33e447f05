"""What a run shows of itself in Prefect: labels for the Task Center, a log and a progress bar."""

import time
from contextlib import suppress
from threading import Lock
from typing import cast
from uuid import UUID

from httpx import HTTPError
from prefect import get_run_logger
from prefect.artifacts import create_progress_artifact, update_progress_artifact
from prefect.context import FlowRunContext

from echo_notes.engine.pool import KEY_REFUSED, WORKER
from echo_notes.progress import Progress

_PROGRESS_EVERY_S = 2


class RunRecord:
    """Labels outlive a failure, so they also tell a retry what the run has done."""

    def __init__(self) -> None:
        context = FlowRunContext.get()
        assert context and context.flow_run
        self._client, self._run = context.client, context.flow_run
        self._labels = dict(self._run.labels)
        self._logger = get_run_logger()
        self._artifact: UUID | None = None
        self._showing, self._shown_at = Lock(), -float("inf")

    @property
    def is_scheduled(self) -> bool:
        return self._run.auto_scheduled

    @property
    def is_pooled(self) -> bool:
        return self._run.work_pool_name is not None

    def note(self, **labels: str) -> None:
        """Only for show, so the work goes on if the engine misses it."""
        with suppress(HTTPError):
            self._label(labels)

    def mark(self, name: str) -> None:
        self._label({name: "yes"})

    def note_refused_key(self) -> None:
        """The run's worker reads this, and leaves the run to another."""
        if worker := self._labels.get(WORKER):
            self.note(**{KEY_REFUSED: str(worker)})

    def has(self, mark: str) -> bool:
        return mark in self._labels

    def show(self, progress: Progress) -> None:
        text, done, total = progress
        if done is None:
            self._logger.info(text)
        elif total and time.monotonic() - self._shown_at > _PROGRESS_EVERY_S:
            self._draw(min(99, 100 * done / total), text)

    def finish(self, output: str) -> None:
        self.note(output=output)
        self._draw(100, "Done")

    def _label(self, labels: dict[str, str]) -> None:
        if changed := {key: text for key, text in labels.items() if self._labels.get(key) != text}:
            self._client.update_flow_run_labels(self._run.id, dict(changed))
            self._labels |= changed

    def _draw(self, percent: float, text: str) -> None:
        with self._showing, suppress(HTTPError):
            self._shown_at = time.monotonic()
            # The description is Markdown, and holds a file's name.
            description = f"`{text.replace('`', '')}`"
            if self._artifact:
                update_progress_artifact(self._artifact, percent, description)
            else:
                made = create_progress_artifact(percent, description=description)
                self._artifact = cast(UUID, made)

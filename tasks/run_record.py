"""What a run shows of itself in Prefect: labels for the Task Center, a log and a progress bar."""

import logging
import time
from contextlib import suppress
from threading import Lock
from typing import Any, cast
from uuid import UUID

from httpx import HTTPError
from prefect import get_client, get_run_logger
from prefect.artifacts import create_progress_artifact, update_progress_artifact
from prefect.context import FlowRunContext

from echo_notes.core.errors import EchoNotesError, UnexpectedError
from echo_notes.core.progress import Progress
from echo_notes.engine.pool import KEY_REFUSED, WORKER
from echo_notes.models.providers.replies import KeyRefusedError

_PROGRESS_EVERY_S = 2


class RunRecord:
    """The current flow run. Its labels outlive a failure, and tell a retry what has been done."""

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

    @property
    def stage(self) -> object:
        return self._labels.get("stage")

    def note(self, **labels: str) -> None:
        """Set labels that are only for show, so that the work goes on if the engine misses them."""
        with suppress(HTTPError):
            self._label(labels)

    def mark(self, name: str) -> None:
        self._label({name: "yes"})

    def log_failure(self, error: EchoNotesError) -> None:
        if isinstance(error, UnexpectedError):
            self._logger.error("\n".join([str(error), *error.frames]))
        # The run's worker reads this label, and leaves the run to another.
        if isinstance(error, KeyRefusedError) and (worker := self._labels.get(WORKER)):
            self.note(**{KEY_REFUSED: str(worker)})

    def block_documents(self) -> list[dict[str, Any]]:
        with get_client(sync_client=True) as client:
            return [saved.model_dump(mode="json") for saved in client.read_block_documents()]

    def has(self, mark: str) -> bool:
        return mark in self._labels

    def show(self, progress: Progress) -> None:
        text, done, total, is_warning = progress
        if done is None:
            self._logger.log(logging.WARNING if is_warning else logging.INFO, text)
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

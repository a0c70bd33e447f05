"""Fits Prefect's server and runner to a laptop, where Prefect has no setting for it.

Import this only once Prefect's environment is set.
"""

import time
from datetime import timedelta
from functools import partial
from typing import Any, Self

from prefect.client.schemas.objects import FlowRun
from prefect.runner import Runner
from prefect.server.api import background_workers
from prefect.server.database.configurations import AioSqliteConfiguration
from sqlalchemy import Engine, event
from starlette.types import ASGIApp, Receive, Scope, Send

_PAGE_CACHE_KB, _KEPT_STATEMENTS = 256, 16
_SERVICE_TICK = timedelta(seconds=1)
_CHANGING_A_RUN = "/create_flow_run", "set_state", "/resume", "/flow_runs/"
_IDLE_POLL_S = 20


def limit_database_caches() -> None:
    """Prefect lets each SQLite connection cache 80 MB, so each would hold the whole database."""
    set_up = AioSqliteConfiguration.setup_sqlite

    def set_up_small(self: AioSqliteConfiguration, conn: Any, record: Any) -> None:
        set_up(self, conn, record)
        (cursor := conn.cursor()).execute(f"PRAGMA cache_size = -{_PAGE_CACHE_KB}")
        cursor.close()

    def keep_few_statements(dialect: Any, _record: Any, _args: Any, given: dict[str, Any]) -> None:
        # Records are inserted in batches, and each size of batch is another long statement.
        if dialect.name == "sqlite":
            given["cached_statements"] = _KEPT_STATEMENTS

    AioSqliteConfiguration.setup_sqlite = set_up_small  # type: ignore[method-assign]
    event.listen(Engine, "do_connect", keep_few_statements)


def slow_down_services() -> None:
    """Their worker would look for due ones eight times a second. New work wakes it anyway."""
    vars(background_workers)["Worker"] = partial(
        vars(background_workers)["Worker"],
        minimum_check_interval=_SERVICE_TICK,
        scheduling_resolution=_SERVICE_TICK,
    )


class RunChanges:
    """Wraps the server, and notes when a request last made a run or changed its state."""

    def __init__(self, app: ASGIApp) -> None:
        self._app, self.last_at = app, time.monotonic()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._app(scope, receive, send)
        if scope.get("path", "").endswith(_CHANGING_A_RUN):
            self.last_at = time.monotonic()


class QuietRunner(Runner):
    """Asks for due runs at its usual pace while runs are changing, and otherwise seldom."""

    def __init__(self, changes: RunChanges, **options: Any) -> None:
        super().__init__(**options)
        self._changes = changes

    async def __aenter__(self) -> Self:
        await super().__aenter__()
        fetch, asked_at = self._scheduled_run_poller._get_scheduled_flow_runs, time.monotonic()

        async def fetch_if_due() -> list[FlowRun]:
            nonlocal asked_at
            if self._changes.last_at < time.monotonic() - _IDLE_POLL_S < asked_at:
                return []
            asked_at = time.monotonic()
            return await fetch()

        vars(self._scheduled_run_poller)["_get_scheduled_flow_runs"] = fetch_if_due
        return self

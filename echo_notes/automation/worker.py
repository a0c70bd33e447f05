"""A worker: claims the pool's runs one at a time, and keeps one executor for all of them."""

import os
import re
import socket
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from threading import Event, Thread
from typing import Any, Self

from filelock import Timeout

from echo_notes.audio.formats import is_text
from echo_notes.core.errors import EchoNotesError, UsageError
from echo_notes.core.outcome import Outcome
from echo_notes.core.progress import answering, report, warn
from echo_notes.core.settings import Settings
from echo_notes.core.settings.loading import environment_overrides, load_settings, merge
from echo_notes.core.strings import fingerprint
from echo_notes.engine.client import EngineClient, UnreachableError
from echo_notes.engine.control import tied_keys
from echo_notes.engine.liveness import owning, workers_runs
from echo_notes.engine.pool import HEARTBEAT_S, KEY_REFUSED, PURPOSES, WORKER, Pool
from echo_notes.engine.saved_blocks import block_documents, block_overrides
from echo_notes.engine.sharing import pool_engine
from echo_notes.engine.submission import REDACTS, redaction_mark
from echo_notes.engine.supervisor import Supervisor
from echo_notes.memory.store.location import find_workspace
from echo_notes.models.providers.endpoint import open_endpoint
from echo_notes.models.unloading import IDLE_S
from echo_notes.vault.folder import Vault, find_vault, registered_vault

Run = dict[str, Any]

_AT_A_LOOK = 20
_POLL_S, _TROUBLED_S = 1, 5


def requirements_key(run: dict[str, Any]) -> str:
    """A digest of what a run needs. Runs with the same one get the same verdict."""
    given, labels = run["parameters"], run["labels"]
    own = [given.get(name) for name in ("vault", "blocks", "settings")]
    is_import = is_text(given.get("source") or "")
    return fingerprint(own, labels.get("flow"), labels.get(REDACTS), is_import)


def require_runnable(run: dict[str, Any], client: EngineClient) -> None:
    given, flow = run["parameters"], run["labels"].get("flow")
    if flow not in PURPOSES:
        raise UsageError(f"Workers do only {', '.join(PURPOSES)}. Cancel the other runs.")
    blocks = block_overrides(given.get("blocks") or (), partial(block_documents, client))
    overrides = merge(merge(environment_overrides(), blocks), given.get("settings") or {})
    settings = load_settings(overrides)
    vault = _shared_vault(given.get("vault") or "", settings)
    if (mark := run["labels"].get(REDACTS)) and mark != redaction_mark(settings):
        raise UsageError(
            "This machine's privacy.redact_terms differ from those of the machine that submitted "
            "the work. Set the same terms here."
        )
    is_used = {
        "transcription": not is_text(given.get("source") or ""),
        "analysis": flow == "analyze" or settings.analysis.enabled,
        "memory": (flow == "extract_memory" or settings.memory.enabled)
        and not settings.memory.row.is_embedded
        and find_workspace(vault, settings.memory.folder),
    }
    for purpose in PURPOSES[flow]:
        if is_used[purpose] and not (section := settings.section(purpose)).row.is_embedded:
            open_endpoint(purpose, section)


def _shared_vault(vault_id: str, settings: Settings) -> Vault:
    try:
        vault = registered_vault(vault_id, settings)
    except UsageError:
        vault = None
    # The folder of a vault that is no longer mounted may be there, and empty.
    if not vault or vault_id not in ("", vault.shared_id):
        raise UsageError(
            f"This machine does not have the vault {vault_id or 'that is the default'}. Mount it, "
            "and name it with `echo-notes engine worker --vault FOLDER`."
        )
    if not os.access(vault.root, os.W_OK):
        raise UsageError(f"{vault.root} is read-only here. Mount it writable.")
    return vault


class Worker:
    """Takes the pool's runs. A missing vault, or an unfit engine, is refused at creation."""

    def __init__(self, vault: Path | None) -> None:
        settings = load_settings()
        self.name = re.sub(r"[^\w.-]", "-", f"{socket.gethostname()}-{os.getpid()}")
        self._vault: Vault | None = None
        try:
            self._vault = find_vault(vault, [Path()], settings)
        except UsageError:
            if vault:  # without one named, it may know vaults from other commands
                raise
        self._pool = Pool(pool_engine())
        self._pool.deploy()
        # A run names its own provider, which must not be sent the key that was meant for another.
        keys = tied_keys(settings)
        for name in [name for name in os.environ if "__API_KEY" in name]:
            del os.environ[name]
        os.environ.update(keys)
        self._supervisor: Supervisor | None = None
        self._leaving = Event()
        self._reported: set[str] = set()
        self._refusals: dict[str, str | None] = {}
        self._refused_keys: dict[str, str] = {}

    def __enter__(self) -> Self:
        self._pool.beat(self.name)
        Thread(target=self._keep_beating, daemon=True).start()
        report(f"Worker {self.name} takes runs from {self._pool.client.state.url}.")
        return self

    def __exit__(self, *_: object) -> None:
        self._leaving.set()
        self._end_executor()
        with suppress(EchoNotesError):
            self._pool.strike_off(self.name)

    def work(self, until_empty: bool) -> Iterator[Outcome]:
        """Yield each run's outcome. Without `until_empty`, wait out an absent engine."""
        worked_at = time.monotonic()
        while True:
            try:
                if outcome := self._do_next():
                    self._reported.clear()
                    yield outcome
                    worked_at = time.monotonic()
                    continue
                if until_empty and self._is_finished():
                    break
                troubles = self._reasons()
            except UnreachableError as error:
                if until_empty:
                    raise
                troubles = [f"{error} This worker waits."]
            for trouble in set(troubles) - self._reported:
                warn(trouble)
            self._reported = set(troubles)
            if time.monotonic() > worked_at + IDLE_S:
                self._end_executor()  # which holds the models
            time.sleep(_TROUBLED_S if troubles else _POLL_S)
        if reasons := self._reasons():
            raise EchoNotesError(" ".join(reasons))

    def _end_executor(self) -> None:
        if self._supervisor:
            self._supervisor.close(at_once=False)
            self._supervisor = None

    def _do_next(self) -> Outcome | None:
        if (engine := pool_engine(may_start=False)) != self._pool.client.state:
            self._pool = Pool(engine)
            self._pool.deploy()
        self._refusals.clear()
        for run in filter(self._can_run, self._candidates()):
            # The lock comes first, so that a run is never claimed without a sign of life.
            with suppress(Timeout), owning(workers_runs(), run["id"], waits=False):
                if self._claim(run):
                    return self._execute(run)
        return None

    def _candidates(self) -> Iterator[Run]:
        due = self._pool.due(_AT_A_LOOK)
        if due and self._vault and self._vault.shared_id:
            self._vault.register()  # only now: the first submission gives it its lasting id
        yield from due
        if len(due) == _AT_A_LOOK:  # these were all another's, or not for this machine
            yield from self._pool.waiting()

    def _can_run(self, run: Run) -> bool:
        if (kind := requirements_key(run)) not in self._refusals:
            self._refusals[kind] = self._refused_keys.get(kind)
            try:
                require_runnable(run, self._pool.client)
            except UnreachableError:
                raise
            except EchoNotesError as error:
                self._refusals[kind] = f"{error} Those runs stay queued."
        return not self._refusals[kind]

    def _claim(self, run: Run) -> bool:
        # The list may be stale, and Prefect would let a run that has failed since start again.
        client = self._pool.client
        current = client.run(run["id"])
        if not current or current["state_type"] != "SCHEDULED":
            return False
        if is_ours := client.propose(run["id"], "PENDING", f"Taken by {self.name}."):
            client.call("PATCH", f"/flow_runs/{run['id']}/labels", {WORKER: self.name})
        return is_ours

    def _execute(self, run: Run) -> Outcome:
        self._supervisor = Supervisor.serving(self._pool.client.state, self._supervisor)
        with answering(lambda _: False):  # only who submitted it can agree to an upload
            fields = self._supervisor.execute(run["labels"]["flow"], run["id"])
        if "error" in fields and self._had_key_refused(run):
            # Or this worker would fail the whole queue, run by run.
            self._refused_keys[requirements_key(run)] = (
                "A provider refused this worker's key. Mend it, and start the worker again. "
                "Those runs stay queued."
            )
            self._pool.put_back(run)
        given = {key: run["parameters"].get(key) for key in ("source", "note")}
        return Outcome.model_validate(given | fields)

    def _had_key_refused(self, run: Run) -> bool:
        if not (ended := self._pool.client.run(run["id"])) or ended["state_type"] != "FAILED":
            return False
        return bool(ended["labels"].get(KEY_REFUSED) == self.name)

    def _is_finished(self) -> bool:
        """Whether no run is running, and then none waiting: a dead worker's run waits again."""
        if self._pool.count("running"):
            return False
        self._refusals.clear()
        return not any(map(self._can_run, self._candidates()))

    def _reasons(self) -> list[str]:
        return sorted(set(filter(None, self._refusals.values())))

    def _keep_beating(self) -> None:
        while not self._leaving.wait(HEARTBEAT_S):
            with suppress(EchoNotesError):
                self._pool.beat(self.name)

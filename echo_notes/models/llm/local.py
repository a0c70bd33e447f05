"""The provider `local`: llama.cpp inside one of our processes, spoken to like any other server."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from queue import LifoQueue
from threading import Lock

import httpx
import psutil

from echo_notes.core.errors import EchoNotesError, NoModelError, UsageError, explain
from echo_notes.core.locks import holding
from echo_notes.core.progress import step
from echo_notes.core.system import core_count
from echo_notes.models.llm.lending import (
    Loan,
    borrow,
    lend,
    loading_lock,
    loan_name,
    note_request,
    seconds_unasked,
)
from echo_notes.models.llm.model_files import ModelFile, model_file
from echo_notes.models.providers.endpoint import Endpoint
from echo_notes.models.unloading import IDLE_S

SLOTS = 4
"""Writing waits for memory, not for the processor, so four replies cost little more than one."""
_WORKING_BYTES = 800 * 10**6
_starting = Lock()
_loaded: dict[str, "_Server"] = {}
"""This process's one model, by the name under which it is lent."""
_free_slots = LifoQueue[int]()
"""The one that was used last comes first, since it still holds its prompt."""
for _slot in range(SLOTS):
    _free_slots.put(_slot)


class LocalModel:
    """The embedded model, from this process or from whichever other has loaded it first."""

    def __init__(self, purpose: str, model: str, context_tokens: int) -> None:
        self._purpose, self._context_tokens = purpose, context_tokens
        self._server: _Server | None = None
        with _naming_builtin(purpose):
            self._file = model_file(model)
        self._name = loan_name(self._file.path, context_tokens)

    def endpoint(self) -> Endpoint:
        """Where it answers now. Ask before each request, since a lender can end at any time."""
        with _starting, _naming_builtin(self._purpose):
            loan = self._find()
            if not loan:
                with holding(loading_lock(), "another command to load the language model"):
                    loan = self._find() or self._load()
            elif seconds_unasked(self._name) > IDLE_S and _is_unloaded(loan):
                _require_memory(self._file)
            note_request(self._name)
        return Endpoint(self._purpose, "local", self._file.name, loan.address, loan.key)

    @contextmanager
    def slot(self) -> Iterator[int]:
        """Reserve one of the server's slots, which caches the start of its last prompt."""
        slot = _free_slots.get()
        try:
            yield slot
        finally:
            _free_slots.put(slot)

    def _find(self) -> Loan | None:
        self._server = self._server or _loaded.get(self._name)
        return self._server.loan if self._server else borrow(self._name)

    def _load(self) -> Loan:
        _loaded.clear()
        _require_memory(self._file)
        self._server = _loaded[self._name] = _Server(self._name, self._file, self._context_tokens)
        return self._server.loan


class _Server:
    def __init__(self, name: str, file: ModelFile, context_tokens: int) -> None:
        # A thread that spins for long while it waits takes the core from the one that it awaits,
        # whenever another program runs too.
        os.environ.setdefault("GOMP_SPINCOUNT", "3000")
        try:
            import xllamacpp
        except ImportError as error:
            raise EchoNotesError(
                f"llama.cpp cannot start: {error}. On Debian, install the package libgomp1."
            ) from None

        options, key = xllamacpp.CommonParams(), secrets.token_urlsafe(24)
        options.model.path = str(file.path)
        # The weights are repacked for the processor, so a mapped file would hold them twice.
        options.load_mode = xllamacpp.llama_load_mode.LLAMA_LOAD_MODE_NONE
        options.n_gpu_layers = -1  # as many as a GPU holds
        options.n_ctx, options.n_parallel, options.kv_unified = context_tokens, SLOTS, True
        options.cache_ram_mib, options.cache_idle_slots = 0, False
        options.cpuparams.n_threads = options.cpuparams_batch.n_threads = core_count()
        options.hostnames, options.port, options.api_keys = ["127.0.0.1"], 0, [key]
        options.ui, options.offline, options.endpoint_slots = False, True, False
        # The server stays, and loads the weights again for a request from any process.
        options.sleep_idle_seconds = IDLE_S
        options.verbosity = -1  # its warnings quote what the model wrote
        try:
            with step("Loading the language model"):
                self._server = xllamacpp.Server(options)
        except RuntimeError:
            raise EchoNotesError(
                f"{file.path} could not be loaded: it is damaged, not GGUF, or too large for this "
                f"machine. {_how_to_replace(file)}"
            ) from None
        self.loan = Loan(address=f"{self._server.listening_address}/v1", key=key, pid=os.getpid())
        self._lent = lend(name, self.loan)


@contextmanager
def _naming_builtin(purpose: str) -> Iterator[None]:
    try:
        yield
    except (EchoNotesError, OSError) as cause:
        raise (UsageError if isinstance(cause, UsageError) else NoModelError)(
            f"{explain(cause)} To work without a model, run "
            f"`echo-notes config set {purpose}.provider builtin`."
        ) from None


def _is_unloaded(loan: Loan) -> bool:
    address, key = loan.address.removesuffix("/v1"), {"Authorization": f"Bearer {loan.key}"}
    with suppress(httpx.HTTPError, ValueError):
        reply = httpx.get(f"{address}/props", headers=key, trust_env=False)
        return bool(reply.json().get("is_sleeping"))
    return False


def _require_memory(file: ModelFile) -> None:
    """Refuse a model that free memory cannot hold. The system would kill us without a word."""
    needed, memory = file.path.stat().st_size + _WORKING_BYTES, psutil.virtual_memory()
    # macOS makes swap space as it needs it.
    free = memory.total * 0.75 if psutil.MACOS else memory.available + _free_swap()
    if free < needed:
        raise EchoNotesError(
            f"The language model {file.name} needs {needed / 1e9:.1f} GB of memory, and "
            f"{free / 1e9:.1f} GB are free. Close other programs and try again."
        )


def _free_swap() -> int:
    try:
        return psutil.swap_memory().free
    except RuntimeError:  # Windows, with its performance counters switched off
        return 0


def _how_to_replace(file: ModelFile) -> str:
    if file.path.name != file.name:
        return "Delete its folder to have it made again, or choose another model."
    return f"Delete {file.path.resolve()} and download it again, or choose another model."

"""The provider `local`: llama.cpp inside this process, spoken to like any other server."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from queue import Queue
from threading import Lock

import psutil

from echo_notes.core.errors import EchoNotesError, explain
from echo_notes.core.progress import step
from echo_notes.core.system import core_count
from echo_notes.models.llm.model_files import ModelFile, model_file
from echo_notes.models.providers.endpoint import Endpoint

SLOTS = 4
"""Writing waits for memory, not for the processor, so four replies cost little more than one."""
_WORKING_BYTES = 800 * 10**6
_starting = Lock()


class LocalServer:
    def __init__(self, file: ModelFile, context_tokens: int) -> None:
        # A thread that spins for long while it waits takes the core from the one that it awaits,
        # whenever another program runs too.
        os.environ.setdefault("GOMP_SPINCOUNT", "3000")
        try:
            import xllamacpp
        except ImportError as error:
            raise EchoNotesError(
                f"llama.cpp cannot start: {error}. On Debian, install the package libgomp1."
            ) from None

        self._name, self._key = file.name, secrets.token_urlsafe(24)
        self._free_slots = Queue[int]()
        for slot in range(SLOTS):
            self._free_slots.put(slot)
        options = xllamacpp.CommonParams()
        options.model.path = str(file.path)
        # The weights are repacked for the processor, so a mapped file would hold them twice.
        options.load_mode = xllamacpp.llama_load_mode.LLAMA_LOAD_MODE_NONE
        options.n_gpu_layers = -1  # as many as a GPU holds
        options.n_ctx, options.n_parallel, options.kv_unified = context_tokens, SLOTS, True
        options.cache_ram_mib, options.cache_idle_slots = 0, False
        options.cpuparams.n_threads = options.cpuparams_batch.n_threads = core_count()
        options.hostnames, options.port, options.api_keys = ["127.0.0.1"], 0, [self._key]
        options.ui, options.offline, options.endpoint_slots = False, True, False
        options.verbosity = -1  # its warnings quote what the model wrote
        try:
            with step("Loading the language model"):
                self._server = xllamacpp.Server(options)
        except RuntimeError:
            raise EchoNotesError(
                f"{file.path} could not be loaded: it is damaged, not GGUF, or too large for this "
                f"machine. {_how_to_replace(file)}"
            ) from None

    def endpoint(self, purpose: str) -> Endpoint:
        address = f"{self._server.listening_address}/v1"
        return Endpoint(purpose, "local", self._name, address, self._key)

    @contextmanager
    def slot(self) -> Iterator[int]:
        """Reserve one of the server's slots, which caches the start of its last prompt."""
        slot = self._free_slots.get()
        try:
            yield slot
        finally:
            self._free_slots.put(slot)


def serve_locally(purpose: str, model: str, context_tokens: int) -> LocalServer:
    try:
        with _starting:
            return _server(model_file(model, f"{purpose}.model"), context_tokens)
    except (EchoNotesError, OSError) as cause:
        error = explain(cause)
        error.args = (
            f"{error} To work without a model, run "
            f"`echo-notes config set {purpose}.provider builtin`.",
        )
        raise error from None


@lru_cache(maxsize=1)
def _server(file: ModelFile, context_tokens: int) -> LocalServer:
    _require_memory(file)
    return LocalServer(file, context_tokens)


def _require_memory(file: ModelFile) -> None:
    """Refuse a model that free memory cannot hold. The system would kill us without a word."""
    needed, memory = file.path.stat().st_size + _WORKING_BYTES, psutil.virtual_memory()
    # macOS makes swap space as it needs it.
    free = memory.total * 0.75 if psutil.MACOS else memory.available + psutil.swap_memory().free
    if free < needed:
        raise EchoNotesError(
            f"The language model {file.name} needs {needed / 1e9:.1f} GB of memory, and "
            f"{free / 1e9:.1f} GB are free. Close other programs and try again."
        )


def _how_to_replace(file: ModelFile) -> str:
    if file.path.name != file.name:
        return "Delete its folder to have it made again, or choose another model."
    return f"Delete {file.path.resolve()} and download it again, or choose another model."

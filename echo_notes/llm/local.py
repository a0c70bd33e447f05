"""The provider `local`: llama.cpp inside this process, spoken to like any other server."""

import secrets
from functools import lru_cache
from pathlib import Path
from typing import Any

from echo_notes.errors import EchoNotesError, UsageError
from echo_notes.hub import download
from echo_notes.parallel import core_count
from echo_notes.progress import step
from echo_notes.providers.endpoint import Endpoint

INSTALL_ADVICE = (
    "The provider local needs an extra. Install Echo Notes again as echo-notes[local-llm]."
)


def serve_locally(purpose: str, model: str, context_tokens: int) -> Endpoint:
    server, key = _server(model, context_tokens)
    return Endpoint(purpose, "local", Path(model).name, f"{server.listening_address}/v1", key)


@lru_cache(maxsize=1)
def _server(model: str, context_tokens: int) -> tuple[Any, str]:
    try:
        import xllamacpp
    except ImportError:
        raise UsageError(INSTALL_ADVICE) from None
    key, file = secrets.token_urlsafe(24), _model_file(model)
    options = xllamacpp.CommonParams()
    options.model.path = str(file)
    options.n_ctx, options.n_parallel, options.cache_ram_mib = context_tokens, 1, 0
    options.cpuparams.n_threads = options.cpuparams_batch.n_threads = core_count()
    options.hostnames, options.port, options.api_keys = ["127.0.0.1"], 0, [key]
    options.ui, options.offline, options.endpoint_slots = False, True, False
    options.verbosity = -1  # its warnings quote what the model wrote
    try:
        with step("Loading the language model"):
            return xllamacpp.Server(options), key
    except RuntimeError:
        raise EchoNotesError(
            f"{file} could not be loaded: damaged, not GGUF, or too large for this machine's "
            "memory. Download it again, or choose another model."
        ) from None


def require_model_name(model: str) -> None:
    path = Path(model)
    is_on_hub = len(path.parts) > 2 and path.suffix.lower() == ".gguf"
    if not (path.is_file() if path.is_absolute() else is_on_hub):
        raise UsageError(
            f"There is no model file {model!r}. Set the model to a .gguf file, or to "
            "OWNER/REPOSITORY/FILE.gguf on the model hub."
        )


def _model_file(model: str) -> Path:
    require_model_name(model)
    path = Path(model)
    if path.is_absolute():
        return path
    return download("/".join(path.parts[:2]), "/".join(path.parts[2:]))

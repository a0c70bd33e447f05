"""One limit for each provider across all workers: a request holds one of its numbered locks.

Prefect's global limits would cost calls to the server for each request, and a dead worker would
keep its slots until their lease ran out.
"""

import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from itertools import cycle
from urllib.parse import urlsplit

from filelock import Timeout

from echo_notes.core.locks import lock
from echo_notes.core.settings import ProviderSettings
from echo_notes.core.strings import fingerprint
from echo_notes.models.providers.endpoint import Endpoint

_POLL_S = 0.05
_provider: ContextVar[ProviderSettings | None] = ContextVar("provider", default=None)


@contextmanager
def limited_by(provider: ProviderSettings | None) -> Iterator[None]:
    """Within this, and in threads that copy the context, `provider_slot` counts against it."""
    token = _provider.set(provider)
    try:
        yield
    finally:
        _provider.reset(token)


@contextmanager
def provider_slot() -> Iterator[None]:
    with ExitStack() as held:
        if (provider := _provider.get()) and not provider.row.is_embedded:
            name, slots = f"provider-{_server(provider)}", range(provider.requests_at_once)
            # One waits at a time, or whoever frees a slot would take it straight back.
            with lock(name):
                for slot in cycle(slots):
                    with suppress(Timeout):
                        held.enter_context(lock(f"{name}-{slot}").acquire(blocking=False))
                        break
                    time.sleep(_POLL_S / len(slots))
            held.enter_context(limited_by(None))  # work within work must not wait for itself
        yield


def _server(provider: ProviderSettings) -> str:
    """Names the provider's server. A loopback address is another server on each machine."""
    is_own = Endpoint("", provider.provider, provider.model, provider.base_url).is_on_this_machine
    return fingerprint(urlsplit(provider.base_url).netloc, is_own and socket.gethostname())

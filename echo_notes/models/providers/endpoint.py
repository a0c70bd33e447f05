"""One provider as set up for one purpose: where requests go, and with which key."""

from dataclasses import dataclass, field
from ipaddress import ip_address
from urllib.parse import urlsplit

from echo_notes.core.errors import UsageError
from echo_notes.core.settings import ProviderSettings
from echo_notes.models.keys import LockedKeyringError, find_key, how_to_set


@dataclass(frozen=True)
class Endpoint:
    purpose: str
    """The section of the settings."""
    provider: str
    model: str
    base_url: str
    key: str | None = field(default=None, repr=False)

    @property
    def is_on_this_machine(self) -> bool:
        host = urlsplit(self.base_url).hostname or ""
        try:
            return ip_address(host).is_loopback
        except ValueError:
            return host == "localhost"

    @property
    def risk(self) -> str | None:
        if self.is_on_this_machine or urlsplit(self.base_url).scheme not in ("http", "ws"):
            return None
        return (
            f"{self.base_url} is on another machine and not encrypted: others on the network can "
            "read the key and all that is sent. Use an https address."
        )


def open_endpoint(purpose: str, settings: ProviderSettings, needs_model: bool = True) -> Endpoint:
    """Gather a provider's address, model and key. Raises if one that is needed is not set."""
    for name in ("base_url", "model") if needs_model else ("base_url",):
        if not getattr(settings, name):
            raise UsageError(
                f"{settings.provider} needs a {name}. "
                f"Set it with `echo-notes config set {purpose}.{name} VALUE`."
            )
    try:
        key = find_key(purpose, settings.provider)
    except LockedKeyringError:
        if settings.row.key == "required":
            raise
        key = None
    if not key and settings.row.key == "required":
        raise UsageError(
            f"There is no {purpose} key for {settings.provider}. "
            f"{how_to_set(purpose, settings.provider)}"
        )
    return Endpoint(purpose, settings.provider, settings.model, settings.base_url, key)

"""Chooses the proxy for an address, and names it when a connection fails.

Left to themselves, httpx and websockets read different variables, and both would send loopback
traffic to a proxy. So every client of ours is told which proxy to use.
"""

import os
import socket
import sys
import urllib.request
from contextlib import suppress
from ipaddress import ip_address, ip_network
from typing import NamedTuple
from urllib.parse import SplitResult, urlsplit

from echo_notes.core.errors import UsageError
from echo_notes.core.settings.fields import proxy_address
from echo_notes.core.settings.loading import load_settings

_USERS_EXCEPTIONS = "ECHO_NOTES_PROXY_EXCEPTIONS"
_SYSTEM_STORES = {"win32": "registry", "darwin": "macosx_sysconf"}
"""How urllib's functions for the system's settings end. Its usual ones pass over those settings as
soon as `no_proxy` is set."""
_PROBE_S = 3


class Proxy(NamedTuple):
    url: str
    source: str
    """Where the user can change it."""

    @property
    def shown(self) -> str:
        """Without a name and password."""
        return urlsplit(self.url).netloc.rpartition("@")[2]

    def answers(self) -> bool:
        url = urlsplit(self.url)
        try:
            socket.create_connection((url.hostname, url.port), _PROBE_S).close()
        except OSError:
            return False
        return True


def find_proxy(address: str) -> Proxy | None:
    """The proxy of the settings, else of the environment, else of the system, if one applies."""
    url = urlsplit(address)
    if _is_local(host := url.hostname or "") or _is_excepted(url):
        return None
    if (chosen := load_settings().network.proxy) == "none":
        return None
    if chosen:
        return Proxy(chosen, "network.proxy")
    scheme = "https" if url.scheme in ("https", "wss") else "http"
    variables = urllib.request.getproxies_environment()
    if key := next(filter(variables.get, (scheme, "all")), None):
        return _checked(variables[key], f"{key}_proxy")
    if store := _SYSTEM_STORES.get(sys.platform):
        found = getattr(urllib.request, f"getproxies_{store}")()
        key = next(filter(found.get, (scheme, "socks")), None)
        if key and not getattr(urllib.request, f"proxy_bypass_{store}")(host):
            # The systems store no version of SOCKS. Python labels it socks4 or http.
            is_socks = key == "socks" or found[key].startswith("socks")
            given = f"socks5://{found[key].rpartition('://')[2]}" if is_socks else found[key]
            name = "the system's network settings"
            return _checked(given, name)
    return None


def proxy_url(address: str) -> str | None:
    return proxy.url if (proxy := find_proxy(address)) else None


def with_proxy_named(address: str, problem: str) -> str:
    """Restate why a connection failed, if a proxy was in between."""
    if not (proxy := find_proxy(address)):
        return problem
    if proxy.answers():
        return f"{problem} The proxy {proxy.shown}, from {proxy.source}, may be the cause."
    return (
        f"The proxy {proxy.shown} does not answer, so {urlsplit(address).hostname} is out of "
        f"reach. Start the proxy, or change {proxy.source}."
    )


def direct_environment() -> dict[str, str]:
    """Variables that keep a process's libraries off every proxy. `find_proxy` still finds it."""
    return {"NO_PROXY": "*", "no_proxy": "*", _USERS_EXCEPTIONS: _exceptions() or "localhost"}


def _exceptions() -> str:
    hosts = urllib.request.getproxies_environment().get("no", "")
    return os.environ.get(_USERS_EXCEPTIONS, hosts) if hosts == "*" else hosts


def _is_excepted(url: SplitResult) -> bool:
    """Whether `no_proxy` has the host, its domain or, as urllib would not see, its network."""
    host = url.hostname or ""
    for entry in _exceptions().lower().replace(",", " ").split():
        with suppress(ValueError):
            if ip_address(host) in ip_network(entry, strict=False):
                return True
        domain = entry.lstrip("*.")
        if entry == "*" or domain in (host, url.netloc.lower()) or host.endswith(f".{domain}"):
            return True
    return False


def _is_local(host: str) -> bool:
    try:
        address = ip_address(host.removeprefix("::ffff:"))
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified


def _checked(given: str, source: str) -> Proxy:
    try:
        return Proxy(proxy_address(given), source)
    except ValueError as error:
        raise UsageError(f"The proxy in {source} cannot be used. {error}.") from None

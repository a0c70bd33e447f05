"""Which proxy serves which address, on each system."""

import os
import urllib.request
from types import SimpleNamespace

import pytest

from echo_notes.core import proxies
from echo_notes.core.errors import UsageError
from echo_notes.core.proxies import direct_environment, proxy_url
from echo_notes.core.settings.loading import save_setting

FAR = "https://api.example.test/v1"
NEAR = "127.0.0.1:4200", "127.8.0.1", "localhost:11434", "[::1]:80", "0.0.0.0:1", "a.localhost"


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)

    def set_all(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)

    return set_all


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"all_proxy": "socks5://gate:1080"}, "socks5h://gate:1080"),
        ({"ALL_PROXY": "socks://gate:7890/"}, "socks5h://gate:7890"),
        ({"https_proxy": "ana:pw@gate", "all_proxy": "socks5://other:1"}, "http://ana:pw@gate:80"),
        ({"all_proxy": "gate:1", "no_proxy": "10.0.0.1, .example.test"}, None),
        ({"all_proxy": "gate:1", "no_proxy": "*"}, None),
    ],
)
def test_the_environments_proxy_is_found_also_in_the_engine(environment, variables, expected):
    environment(**variables)
    for _ in "command", "engine", "executor of the engine":
        assert proxy_url(FAR) == proxy_url(FAR.replace("https", "wss")) == expected
        assert not any(proxy_url(f"http://{host}") for host in NEAR)
        environment(**direct_environment())
        assert urllib.request.proxy_bypass("127.0.0.1:4200")


@pytest.mark.parametrize(
    ("system", "store", "found", "expected"),
    [
        ("win32", "registry", {"https": "http://gate:7890"}, "http://gate:7890"),
        ("win32", "registry", {"https": "socks4://gate:1080"}, "socks5h://gate:1080"),
        ("darwin", "macosx_sysconf", {"socks": "http://gate:1080"}, "socks5h://gate:1080"),
    ],
)
def test_the_systems_proxy_is_found_also_in_the_engine(
    environment, monkeypatch, system, store, found, expected
):
    monkeypatch.setattr(proxies, "sys", SimpleNamespace(platform=system))
    monkeypatch.setattr(urllib.request, f"getproxies_{store}", lambda: found, raising=False)
    monkeypatch.setattr(urllib.request, f"proxy_bypass_{store}", "nas".__eq__, raising=False)
    for _ in "command", "engine":
        assert proxy_url(FAR) == expected
        assert not any(proxy_url(f"https://{host}") for host in (*NEAR, "nas"))
        environment(**direct_environment())


def test_no_proxy_takes_domains_ports_and_networks(environment):
    environment(all_proxy="gate:1", no_proxy="*.home.test,nas:8080,192.168.0.0/16")
    assert not any(proxy_url(f"http://{own}") for own in ("a.home.test", "nas:8080", "192.168.1.9"))
    assert all(proxy_url(f"http://{own}") for own in ("myhome.test", "nas:1", "192.169.1.9"))


def test_the_setting_wins(environment):
    environment(all_proxy="gate:1")
    save_setting("network.proxy", "other:7890")
    assert (proxy_url(FAR), proxy_url("http://localhost")) == ("http://other:7890", None)
    save_setting("network.proxy", "None")
    assert proxy_url(FAR) is None


@pytest.mark.parametrize("given", ["ftp://gate", "socks4://ana:secret@gate:1", "http://gate:port"])
def test_an_unusable_proxy_is_named_only_where_it_is_needed(environment, given):
    environment(all_proxy=given)
    assert proxy_url("http://127.0.0.1") is None
    with pytest.raises(UsageError, match="proxy in all_proxy cannot be used") as raised:
        proxy_url(FAR)
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(
    ("name", "value"),
    [("network.proxy", "ana:pw@gate:1"), ("network.proxy", "a b"), ("models.mirror", "host")],
)
def test_a_bad_address_is_not_saved(name, value):
    with pytest.raises(UsageError, match=f"Setting {name}"):
        save_setting(name, value)

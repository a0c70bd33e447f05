"""API keys: in the system's keyring, apart by purpose and provider, or in the environment."""

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from echo_notes.core.errors import EchoNotesError, UsageError
from echo_notes.core.home import APP_NAME
from echo_notes.core.settings import ProviderSettings, Settings


class LockedKeyringError(EchoNotesError):
    """There is a keyring, but it did not open."""


def variable(purpose: str, provider: str | None = None) -> str:
    """Name the environment variable for a purpose's key, or for one provider's alone."""
    scope = f"__{provider.replace('-', '_')}" if provider else ""
    return f"ECHO_NOTES_{purpose}__API_KEY{scope}".upper()


def how_to_set(purpose: str, provider: str) -> str:
    return f"Save one with `echo-notes keys set {purpose} {provider}`, or set {variable(purpose)}."


def find_key(purpose: str, provider: str) -> str | None:
    key = _in_environment(purpose, provider) or _in_keyring(purpose, provider)
    return _checked(key) if key else None


def key_source(purpose: str, provider: str) -> str | None:
    if _in_environment(purpose, provider):
        return "environment"
    with suppress(LockedKeyringError):
        return "keyring" if _in_keyring(purpose, provider) else None
    return None


def known_keys(settings: Settings) -> list[dict[str, str]]:
    """List where each key is. One in the environment stands under the provider that gets it."""
    return [
        {"purpose": purpose, "provider": provider, "source": source}
        for purpose, section in settings.purposes().items()
        for provider, row in section.providers.items()
        if row.key != "unused" and (provider == section.provider or _in_keyring(purpose, provider))
        if (source := key_source(purpose, provider))
    ]


def keyed_provider(section: ProviderSettings, name: str | None) -> str:
    """Check that the named provider, or else the one in the settings, takes a key."""
    keyed = [provider for provider, row in section.providers.items() if row.key != "unused"]
    if (provider := (name or section.provider).strip().lower()) not in keyed:
        # The name is not repeated: it may be a key, typed in the wrong place.
        raise UsageError(
            f"Name a provider that takes a key: {', '.join(keyed)}. "
            "The key itself is asked for, or piped in."
        )
    return provider


def save_key(purpose: str, provider: str, key: str) -> None:
    import keyring

    key, entry = _checked(key), _entry(purpose, provider)
    with _keyring_for(purpose):
        keyring.set_password(APP_NAME, entry, key)
        # A keyring that is switched off takes any password without a word.
        if keyring.get_password(APP_NAME, entry) != key:
            raise LookupError


def delete_key(purpose: str, provider: str) -> bool:
    """Remove a key from the keyring. Returns False if there was none."""
    import keyring

    with _keyring_for(purpose):
        if found := bool(keyring.get_password(APP_NAME, _entry(purpose, provider))):
            keyring.delete_password(APP_NAME, _entry(purpose, provider))
    return found


def keys_for_engine(providers: Mapping[str, str | None]) -> dict[str, str]:
    """Collect the environment's keys, each tied to the provider that its purpose has now.

    The engine outlives the command, and must not hand the key to a provider chosen later.
    """
    found = {name: key for name, key in os.environ.items() if "__API_KEY" in name}
    for purpose, provider in providers.items():
        if key := found.pop(variable(purpose), None):
            found[variable(purpose, provider)] = key
    return found


def _in_environment(purpose: str, provider: str) -> str | None:
    return os.environ.get(variable(purpose, provider)) or os.environ.get(variable(purpose))


def _in_keyring(purpose: str, provider: str) -> str | None:
    import keyring

    try:
        with _keyring_for(purpose):
            return keyring.get_password(APP_NAME, _entry(purpose, provider))
    except LockedKeyringError:
        raise
    except EchoNotesError:
        return None


def _entry(purpose: str, provider: str) -> str:
    return f"{purpose}/{provider}"


def _checked(key: str) -> str:
    key = key.strip().strip("\ufeff\"'").removeprefix("Bearer ")
    if not re.fullmatch(r"[!-~]+", key):
        raise UsageError(
            "The key is empty, or holds a space or a character that no key has. Copy it again."
        )
    return key


@contextmanager
def _keyring_for(purpose: str) -> Iterator[None]:
    from keyring.errors import KeyringLocked

    try:
        yield
    except KeyringLocked:
        raise LockedKeyringError(
            f"The keyring is locked. Unlock it, or set {variable(purpose)}."
        ) from None
    except Exception:  # backends let D-Bus's and Windows' own errors through
        raise EchoNotesError(
            f"This machine has no working keyring. Set one up, or set {variable(purpose)}."
        ) from None

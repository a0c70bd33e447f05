"""Where a user's Claude sends to, and as whom.

The rest of their settings is left out, since hooks and permissions would let it act. Without this
part a meeting would go to another account than the one behind their gateway.
"""

import os
from pathlib import Path
from typing import Any

import orjson

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.writer import read_text
from echo_notes.engine.state import HELD_PREFIX, inherited_environment

_KEYS = "env", "apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh"
_KEY_PREFIX = "forceLogin"


def account_environment() -> dict[str, str]:
    """A key alone is left out: it is often meant for other programs, and would be billed."""
    held = {
        name: own for name, own in inherited_environment().items() if name.startswith(HELD_PREFIX)
    }
    found = {name.removeprefix(HELD_PREFIX): own for name, own in held.items()}
    return {} if found.keys() <= {"ANTHROPIC_API_KEY"} else found


def account_settings() -> dict[str, Any]:
    file = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude") / "settings.json"
    try:
        found = orjson.loads(read_text(file).removeprefix("\ufeff")) if file.exists() else {}
        return {
            key: own for key, own in found.items() if key in _KEYS or key.startswith(_KEY_PREFIX)
        }
    except (orjson.JSONDecodeError, AttributeError):
        raise EchoNotesError(
            f"{file} cannot be read, so it is unknown where Claude would send the meeting. Mend it."
        ) from None

"""A keyring backend that several processes can share, in the file that KEYRING_FILE names."""

import json
import os
from pathlib import Path

from keyring.backend import KeyringBackend


class FileKeyring(KeyringBackend):
    priority = 1

    def get_password(self, service, username):
        return self._read().get(f"{service} {username}")

    def set_password(self, service, username, password):
        content = self._read() | {f"{service} {username}": password}
        Path(os.environ["KEYRING_FILE"]).write_text(json.dumps(content))

    def delete_password(self, service, username):
        self.set_password(service, username, None)

    def _read(self):
        path = Path(os.environ["KEYRING_FILE"])
        return json.loads(path.read_text()) if path.exists() else {}


def environment(folder):
    """The variables that give a command this keyring."""
    return {
        "PYTHON_KEYRING_BACKEND": "tests.support.keyring_file.FileKeyring",
        "PYTHONPATH": str(Path(__file__).parents[2]),
        "KEYRING_FILE": str(folder / "keyring"),
    }

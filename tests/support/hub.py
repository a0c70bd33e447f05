"""A model hub on loopback, and caches that a test may empty."""

import hashlib
from contextlib import contextmanager

from huggingface_hub import constants

from tests.support.loopback import LoopbackServer, Response


class Hub(LoopbackServer):
    """Serves `files` by OWNER/REPOSITORY/FILE, and refuses all others.

    Like the real one, it describes a file in a redirect to `storage`, where the bytes are.
    """

    def __init__(self):
        super().__init__()
        self.files, self.storage = {}, ""
        self.most_bytes = None
        """After which each reply breaks off."""
        self.takes_ranges = True

    def respond(self, request):
        name = request.path.replace("/resolve/main", "").removeprefix("/stored").lstrip("/")
        if (content := self.files.get(name)) is None:
            return Response(b"", status=403)
        if not request.path.startswith("/stored"):
            headers = {"Location": f"{self.storage}/stored/{name}", "X-Linked-Size": len(content)}
            headers["X-Linked-ETag"] = f'"{hashlib.sha256(content).hexdigest()}"'
            return Response(b"", 302, headers)
        start = int(request.headers.get("Range", "bytes=0-")[6:-1]) if self.takes_ranges else 0
        rest = content[start:]
        return Response(
            rest[: self.most_bytes], 206 if start else 200, {"Content-Length": len(rest)}
        )

    @property
    def ranges(self):
        """What each request for bytes asked for."""
        return [own.headers["Range"] for own in self.requests if own.path.startswith("/stored")]


@contextmanager
def only_hub(folder, monkeypatch):
    """Our cache is `folder/models`, the hub's own is `folder/hub`, and both are empty."""
    with Hub() as server:
        monkeypatch.setenv("ECHO_NOTES_MODELS__MIRROR", server.url)
        monkeypatch.setenv("ECHO_NOTES_MODEL_CACHE", str(folder / "models"))
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(folder / "hub"))
        monkeypatch.setattr("echo_notes.models.transfer._PAUSE_S", 0)
        yield server


def put_in_hubs_cache(folder, repository, files):
    """As another program of the user's would. Returns the folder of the files."""
    root = folder / "hub" / f"models--{repository.replace('/', '--')}"
    (root / "refs").mkdir(parents=True)
    (root / "refs/main").write_text("a" * 40)
    for name, content in files.items():
        (file := root / "snapshots" / ("a" * 40) / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
    return root / "snapshots" / ("a" * 40)

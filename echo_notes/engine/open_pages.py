"""Counts the browser pages that show the Prefect UI. Many ask for nothing while they are read."""

from importlib.resources import files
from pathlib import Path

from fastapi import FastAPI, WebSocket

from echo_notes.core.writer import update

_MARK = '<script id="echo-notes">'


class OpenPages:
    def __init__(self, app: FastAPI, ui_folder: Path) -> None:
        """Have each page of the engine's copy of the UI keep a connection while it is open."""
        self.count = 0
        script = (files(__package__) / "open_pages.js").read_text("utf-8")
        for page in ui_folder.glob("*/index.html"):
            update(page, lambda html: f"{html.partition(_MARK)[0]}{_MARK}\n{script}</script>")
        app.add_api_websocket_route("/echo-notes/open-page", self._hold)
        app.router.routes.insert(0, app.router.routes.pop())

    async def _hold(self, socket: WebSocket) -> None:
        if socket.headers.get("origin") != f"http://{socket.headers.get('host')}":
            await socket.close()
            return
        await socket.accept()
        self.count += 1
        try:
            await socket.receive()  # a page sends nothing, so this is its end
        finally:
            self.count -= 1

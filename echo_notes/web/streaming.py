"""An answer that is sent while it is written, as a line of JSON for each event."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from threading import Event, Thread

import orjson
from starlette.requests import Request
from starlette.responses import StreamingResponse

from echo_notes.core.errors import relative_message
from echo_notes.web.messages import in_app_words
from echo_notes.web.rendering import language_of

Send = Callable[[dict[str, object]], None]


class ReaderLeftError(Exception):
    """The page was closed, or its user pressed Stop."""


def streamed(request: Request, work: Callable[[Send], None]) -> StreamingResponse:
    """Runs `work` in a thread. Its `send` raises `ReaderLeftError` once nobody is reading.

    `static/stream.js` reads the events. The key `done` is kept for the last one.
    """
    listener, context, has_left = request.state.listener, copy_context(), Event()

    worded = partial(in_app_words, language=language_of(request))

    async def lines() -> AsyncIterator[bytes]:
        loop, events = asyncio.get_running_loop(), asyncio.Queue[dict[str, object]]()

        def send(event: dict[str, object]) -> None:
            if has_left.is_set():
                raise ReaderLeftError
            loop.call_soon_threadsafe(events.put_nowait, event)

        def run() -> None:
            with suppress(ReaderLeftError):
                try:
                    work(send)
                    send({"done": True, "notices": list(map(worded, listener.notices))})
                except Exception as error:
                    message = relative_message(error, request.app.state.shared.root)
                    send(
                        {
                            "done": False,
                            "error": worded(message),
                            "question": listener.question and worded(listener.question),
                        }
                    )

        Thread(target=context.run, args=(run,), daemon=True).start()
        try:
            event: dict[str, object] = {}
            while "done" not in event:
                event = await events.get()
                yield orjson.dumps(event) + b"\n"
        finally:
            has_left.set()

    return StreamingResponse(lines(), media_type="application/x-ndjson")

"""A provider over a WebSocket: one connection a stretch, never repeated after a failure."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Thread

import numpy as np
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException
from websockets.sync.client import ClientConnection, reconnect

from echo_notes.audio.decode import SAMPLE_RATE, in_blocks
from echo_notes.core.errors import EchoNotesError
from echo_notes.core.settings import LiveSettings
from echo_notes.core.transcript import Phrase, Word
from echo_notes.models.providers.endpoint import Endpoint, open_endpoint
from echo_notes.models.providers.replies import Reply
from echo_notes.recording.capture.session import Step
from live.agentplan import AgentPlan
from live.agentplan_frames import MAX_PAYLOAD_BYTES
from live.deepgram import Deepgram
from live.dialect import Dialect, Heard
from live.events import Guess, Listening, Tell
from live.stretch import MAX_BACKLOG_S, Stretch

PACKET_SAMPLES = SAMPLE_RATE // 5
MIN_PACKET_GAP_S = 0.1
_DIALECTS: dict[str, Callable[[Endpoint, str], Dialect]] = {
    "agentplan": AgentPlan,
    "deepgram": Deepgram,
}


class Streaming:
    def __init__(self, settings: LiveSettings, language: str) -> None:
        self._settings, self._language = settings, language
        self._endpoint = open_endpoint("live", settings)

    def hear(self, stretch: Stretch, tell: Tell) -> None:
        with self._connected() as (socket, dialect):
            if opening := dialect.opening():
                socket.send(opening)
                dialect.read(socket.recv(self._settings.timeout_s))
            assert socket.response
            trace_id = next(iter(socket.response.headers.get_all(dialect.trace_header)), "")
            tell(Listening(Reply(self._endpoint, 101, {"request-id": trace_id}, b"").trace_id))
            self._converse(socket, dialect, stretch, tell)

    def try_key(self) -> None:
        """The key is judged at the handshake, so no audio is sent."""
        with self._connected():
            pass

    @contextmanager
    def _connected(self) -> Iterator[tuple[ClientConnection, Dialect]]:
        dialect = _DIALECTS[self._settings.row.protocol](self._endpoint, self._language)
        provider = self._endpoint.provider
        try:
            with self._connect(dialect) as socket:
                yield socket, dialect
        except InvalidStatus as refusal:
            response = refusal.response
            Reply(self._endpoint, response.status_code, {}, bytes(response.body)).require_success()
            raise EchoNotesError(f"{provider} has no WebSocket at live.base_url.") from None
        except TimeoutError:
            limit_s = self._settings.timeout_s
            raise EchoNotesError(f"{provider} did not answer in {limit_s:.0f} s.") from None
        except ConnectionClosed:
            raise EchoNotesError(f"The connection to {provider} broke.") from None
        except (OSError, WebSocketException):
            raise EchoNotesError(
                f"{provider} is out of reach at {self._endpoint.base_url}. Check the network and "
                "live.base_url."
            ) from None
        except ValueError:
            raise EchoNotesError(f"{provider} sent a malformed frame.") from None

    def _connect(self, dialect: Dialect) -> "_Connection":
        return _Connection(
            re.sub("^http", "ws", dialect.url),
            additional_headers=dialect.headers,
            proxy=None if self._endpoint.is_on_this_machine else True,
            open_timeout=self._settings.timeout_s,
            close_timeout=1,
            max_size=MAX_PAYLOAD_BYTES,
            compression=None,
        )

    def _converse(
        self, socket: ClientConnection, dialect: Dialect, stretch: Stretch, tell: Tell
    ) -> None:
        sender = Thread(target=_send, args=(socket, dialect, stretch), daemon=True)
        sender.start()
        told_s, busy_at = stretch.start_s, time.monotonic()
        while not stretch.is_abandoned:
            busy_at = time.monotonic() if sender.is_alive() else busy_at
            try:
                heard = dialect.read(socket.recv(0.5))
            except TimeoutError:
                if time.monotonic() - busy_at > self._settings.timeout_s:
                    raise
                continue
            if not heard:
                continue
            if heard.is_last and not stretch.is_taken:
                raise EchoNotesError(f"{self._endpoint.provider} ended the stream early.")
            if heard.phrases or heard.is_last:
                step = _step(heard, stretch, told_s)
                told_s = step.end_s
                tell(step)
            if heard.is_last:
                return
            tell(Guess(stretch.side, heard.guess))
        raise EchoNotesError(
            f"The network to {self._endpoint.provider} fell over {MAX_BACKLOG_S} s behind."
        )


class _Connection(reconnect):
    def process_redirect(self, exc: Exception) -> Exception:
        return exc  # the key and the audio go to the address that the user set, and no other


def _send(socket: ClientConnection, dialect: Dialect, stretch: Stretch) -> None:
    rest = b""
    with suppress(ConnectionClosed):
        for packet in in_blocks(stretch.blocks(PACKET_SAMPLES), PACKET_SAMPLES):
            rest = (np.clip(packet, -1, 1) * 32767).astype("<i2").tobytes()
            if len(packet) == PACKET_SAMPLES:
                socket.send(dialect.audio(rest))
                rest = b""
                # A backlog that arrives much faster than speech spoils the sentence breaks.
                time.sleep(MIN_PACKET_GAP_S)
        for message in dialect.closing(rest):
            socket.send(message)


def _step(heard: Heard, stretch: Stretch, told_s: float) -> Step:
    def placed(second: float) -> float:
        return round(min(stretch.start_s + second, stretch.end_s), 3)

    phrases = tuple(
        Phrase(
            words=tuple(Word(w.text, placed(w.start_s), placed(w.end_s)) for w in phrase.words),
            # Speaker ids hold within one connection.
            speaker=phrase.speaker and f"{stretch.start_s:.1f} {phrase.speaker}",
        )
        for phrase in heard.phrases
    )
    end_s = stretch.end_s if heard.is_last else max(told_s, placed(heard.until_s))
    return Step(side=stretch.side, start_s=told_s, end_s=round(end_s, 3), phrases=phrases)

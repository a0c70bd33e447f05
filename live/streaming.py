"""Recognises over a WebSocket with one connection for each stream."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Thread

import numpy as np
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException
from websockets.sync.client import ClientConnection, reconnect

from echo_notes.audio.decode import SAMPLE_RATE, in_blocks
from echo_notes.core.errors import EchoNotesError, TransientError
from echo_notes.core.proxies import proxy_url, with_proxy_named
from echo_notes.core.settings import LiveSettings
from echo_notes.models.providers.endpoint import Endpoint, open_endpoint
from echo_notes.models.providers.replies import HttpReply
from echo_notes.recording.capture.session import Segment
from echo_notes.speech.glossary.matching import Glossary, with_plain_terms
from echo_notes.speech.recogniser import in_request
from live.agentplan import AgentPlan
from live.agentplan_frames import MAX_PAYLOAD_BYTES
from live.deepgram import Deepgram
from live.recogniser import (
    MAX_BACKLOG_S,
    AudioStream,
    Emit,
    Interim,
    Listening,
    ProviderProtocol,
    Update,
    retimed,
)

PACKET_SAMPLES = SAMPLE_RATE // 5
MIN_PACKET_GAP_S = 0.1
_PROTOCOLS: dict[str, Callable[[Endpoint, str], ProviderProtocol]] = {
    "agentplan": AgentPlan,
    "deepgram": Deepgram,
}


class StreamingRecogniser:
    def __init__(
        self, settings: LiveSettings, language: str, glossary: Glossary | None = None
    ) -> None:
        self._settings, self._language, self._glossary = settings, language, glossary
        self._endpoint = open_endpoint("live", settings)

    def recognise(self, stream: AudioStream, emit: Emit) -> None:
        with self._connected() as (socket, protocol):
            if opening := protocol.opening():
                socket.send(opening)
                protocol.read(socket.recv(self._settings.timeout_s))
            assert socket.response
            trace_id = next(iter(socket.response.headers.get_all(protocol.trace_header)), "")
            emit(Listening(HttpReply(self._endpoint, 101, {"request-id": trace_id}, b"").trace_id))
            self._converse(socket, protocol, stream, emit)

    def try_key(self) -> None:
        """Connect and disconnect. The handshake checks the key, so no audio is sent."""
        with self._connected():
            pass

    @contextmanager
    def _connected(self) -> Iterator[tuple[ClientConnection, ProviderProtocol]]:
        protocol = _PROTOCOLS[self._settings.row.protocol](self._endpoint, self._language)
        provider = self._endpoint.provider
        try:
            with self._connect(protocol) as socket:
                yield socket, protocol
        except InvalidStatus as refusal:
            response = refusal.response
            HttpReply(
                self._endpoint, response.status_code, {}, bytes(response.body)
            ).require_success()
            raise EchoNotesError(f"{provider} has no WebSocket at live.base_url.") from None
        except TimeoutError:
            limit_s = self._settings.timeout_s
            problem = f"{provider} did not answer in {limit_s:.0f} s."
            raise TransientError(with_proxy_named(protocol.url, problem)) from None
        except ConnectionClosed:
            raise TransientError(f"The connection to {provider} broke.") from None
        except (OSError, WebSocketException):
            problem = (
                f"{provider} is out of reach at {self._endpoint.base_url}. Check the network and "
                "live.base_url."
            )
            raise TransientError(with_proxy_named(protocol.url, problem)) from None
        except ValueError:
            raise TransientError(f"{provider} sent a malformed frame.") from None

    def _connect(self, protocol: ProviderProtocol) -> "_Connection":
        return _Connection(
            re.sub("^http", "ws", protocol.url),
            additional_headers=protocol.headers,
            proxy=proxy_url(protocol.url),
            open_timeout=self._settings.timeout_s,
            close_timeout=1,
            max_size=MAX_PAYLOAD_BYTES,
            compression=None,
        )

    def _converse(
        self, socket: ClientConnection, protocol: ProviderProtocol, stream: AudioStream, emit: Emit
    ) -> None:
        sender = Thread(target=_send, args=(socket, protocol, stream), daemon=True)
        sender.start()
        confirmed_s, busy_at = stream.start_s, time.monotonic()
        while not stream.is_abandoned:
            busy_at = time.monotonic() if sender.is_alive() else busy_at
            try:
                update = protocol.read(socket.recv(0.5))
            except TimeoutError:
                if time.monotonic() - busy_at > self._settings.timeout_s:
                    raise
                continue
            if not update:
                continue
            if update.is_last and not stream.is_taken:
                raise TransientError(f"{self._endpoint.provider} ended the stream early.")
            if update.phrases or update.is_last:
                segment = _segment(update, stream, confirmed_s, self._glossary)
                confirmed_s = segment.end_s
                emit(segment)
            if update.is_last:
                return
            emit(Interim(stream.side, update.guess))
        raise TransientError(
            f"The network to {self._endpoint.provider} fell over {MAX_BACKLOG_S} s behind."
        )


class _Connection(reconnect):
    def process_redirect(self, exc: Exception) -> Exception:
        return exc  # the key and the audio go to the address that the user set, and no other


def _send(socket: ClientConnection, protocol: ProviderProtocol, stream: AudioStream) -> None:
    rest = b""
    with suppress(ConnectionClosed):
        for packet in in_blocks(stream.blocks(PACKET_SAMPLES), PACKET_SAMPLES):
            rest = (np.clip(packet, -1, 1) * 32767).astype("<i2").tobytes()
            if len(packet) == PACKET_SAMPLES:
                socket.send(protocol.audio(rest))
                rest = b""
                # A backlog that arrives much faster than speech spoils the sentence breaks.
                time.sleep(MIN_PACKET_GAP_S)
        for message in protocol.closing(rest):
            socket.send(message)


def _segment(
    update: Update, stream: AudioStream, confirmed_s: float, glossary: Glossary | None
) -> Segment:
    def placed(second: float) -> float:
        return round(min(stream.start_s + second, stream.end_s), 3)

    placed_phrases = (in_request(retimed(own, placed), stream.start_s) for own in update.phrases)
    phrases, changes = with_plain_terms(placed_phrases, glossary)
    end_s = stream.end_s if update.is_last else max(confirmed_s, placed(update.until_s))
    return Segment(
        side=stream.side,
        start_s=confirmed_s,
        end_s=round(end_s, 3),
        phrases=phrases,
        replacements=changes,
    )

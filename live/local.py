"""The keyless recogniser: speech becomes definite at a pause, and is guessed at until then."""

from collections import deque
from itertools import islice, repeat

import numpy as np

from echo_notes.audio.chunks import MARGIN_FRAMES, SPEECH_ENDS, SPEECH_STARTS, Chunk, best_pause
from echo_notes.audio.decode import Samples
from echo_notes.audio.voice import FRAME_SAMPLES, score_frames
from echo_notes.core.transcript import Phrase
from echo_notes.recording.capture.session import Segment
from echo_notes.speech.whisper import SHORT_WINDOW_S, AudioWindow, load_whisper
from echo_notes.speech.whisper_chunk import transcribe_chunk
from live.recogniser import AudioStream, Emit, Interim, Listening, retimed

# Lengths are in frames of 32 ms.
_LOOK_EVERY, _GUESS_EVERY = 4, 15
_PAUSE = 17
_LONGEST_WAIT, _SHORTEST_CUT, _LONGEST_CHUNK = 166, 78, 850
_MIN_SPEECH_S = 0.12
_GLANCE_WINDOW_S = 8
_SURE, _SURE_AFTER_S = 0.8, 1.0


class LocalLiveRecogniser:
    def __init__(self, model: str, language: str) -> None:
        # Half of the cores for a side, which leaves the others to the call itself.
        self._whisper = load_whisper(model, workers=2)
        self._whisper.require_language(language)
        self._fixed = None if language == "auto" else language
        if not self._whisper.is_multilingual:
            self._fixed = "en"
        self._language = self._fixed

    def recognise(self, stream: AudioStream, emit: Emit) -> None:
        emit(Listening())
        pending: deque[Samples] = deque()
        scored = score_frames(pending.popleft() for _ in repeat(None))
        held = Chunk(np.zeros(0, np.float32), np.zeros(0, np.int64), np.zeros(0))
        count = guessed_at = 0
        confirmed_s = stream.start_s

        def confirm(cut: int) -> None:
            nonlocal held, confirmed_s
            chunk, held = held.part(0, cut), _from_speech(held.part(cut, len(held.frames)))
            phrases = self._phrases(chunk, stream.start_s)
            end_s = round(stream.start_s + chunk.end_s, 3)
            emit(Segment(side=stream.side, start_s=confirmed_s, end_s=end_s, phrases=phrases))
            confirmed_s = end_s

        for block in stream.blocks(_LOOK_EVERY * FRAME_SAMPLES):
            pending.append(block)
            frames, scores = zip(*islice(scored, -(-len(block) // FRAME_SAMPLES)), strict=True)
            numbers = np.arange(count, count := count + len(frames))
            held = _from_speech(
                Chunk(
                    np.concatenate([held.samples, *frames]),
                    np.concatenate([held.frames, numbers]),
                    np.concatenate([held.scores, scores]),
                )
            )
            while not stream.is_abandoned and (cut := definite_frames(held)):
                confirm(cut)
            is_behind = stream.backlog_s > 2 or stream.is_taken
            if count - guessed_at >= _GUESS_EVERY and held.speech_s > 0.25 and not is_behind:
                guessed_at = count
                emit(Interim(stream.side, self._glance(held)))
        if not stream.is_abandoned:
            if held.speech_s:
                confirm(len(held.frames))
            emit(Segment(side=stream.side, start_s=confirmed_s, end_s=round(stream.end_s, 3)))

    def _glance(self, chunk: Chunk) -> str:
        encoded = self._whisper.encode(chunk, _GLANCE_WINDOW_S)
        language = self._language or self._whisper.likeliest_language(encoded)[0]
        return self._whisper.decode_quickly(AudioWindow(chunk, encoded, language))

    def _language_of(self, chunk: Chunk) -> str:
        """Detect the language. A word can sound like any, so leaving the last takes certainty."""
        if self._language and (self._fixed or chunk.speech_s < _SURE_AFTER_S):
            return self._language
        encoded = self._whisper.encode(chunk, _GLANCE_WINDOW_S)
        language, probability = self._whisper.likeliest_language(encoded)
        return self._language if self._language and probability < _SURE else language

    def _phrases(self, chunk: Chunk, offset_s: float) -> tuple[Phrase, ...]:
        if chunk.speech_s < _MIN_SPEECH_S:
            return ()
        self._language = self._language_of(chunk)
        result = transcribe_chunk(self._whisper, chunk, self._language, window_s=SHORT_WINDOW_S)
        return tuple(retimed(phrase, lambda s: s + offset_s) for phrase in result.phrases)


def definite_frames(held: Chunk) -> int:
    """How much to recognise now: up to the last pause, or if none comes, to the quietest moment."""
    scores = held.scores[:_LONGEST_CHUNK]
    if not (speech := np.flatnonzero(scores >= SPEECH_STARTS)).size:
        return 0
    voiced = speech[0] + np.flatnonzero(scores[speech[0] :] >= SPEECH_ENDS)
    before_pause = voiced[np.diff(voiced, append=len(scores)) > _PAUSE]
    if before_pause.size:
        return int(before_pause[-1]) + _PAUSE - 4
    if len(scores) < _LONGEST_WAIT:
        return 0
    # In fluent speech the detector is sure throughout, and only loudness shows the words' edges.
    loudness = held.samples.reshape(-1, FRAME_SAMPLES)[: len(scores)].std(axis=1)
    quiet = scores + 2 * np.sqrt(loudness / (loudness.max() + 1e-9))
    earliest = max(_SHORTEST_CUT, len(scores) - _LONGEST_WAIT)
    return best_pause(quiet, earliest, len(scores) - 7)


def _from_speech(held: Chunk) -> Chunk:
    """Drop the leading silence, but for a margin."""
    speech, length = np.flatnonzero(held.scores >= SPEECH_STARTS), len(held.frames)
    return held.part(max(0, (int(speech[0]) if speech.size else length) - MARGIN_FRAMES), length)

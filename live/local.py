"""The keyless recogniser: speech becomes definite at a pause, and is guessed at until then."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice, repeat

import numpy as np

from echo_notes.audio.chunks import Chunk, best_pause, joined
from echo_notes.audio.decode import Samples
from echo_notes.audio.voice import (
    FRAME_SAMPLES,
    MARGIN_FRAMES,
    SPEECH_ENDS,
    SPEECH_STARTS,
    score_frames,
)
from echo_notes.core.settings import TranscriptionSettings
from echo_notes.core.transcript import Change, Word
from echo_notes.recording.capture.session import Segment
from echo_notes.speech.glossary.matching import Glossary
from echo_notes.speech.local import LocalRecogniser
from echo_notes.speech.windows import TimedText
from live.recogniser import AudioStream, Emit, Interim, Listening, retimed

# Lengths are in frames of 32 ms.
_LOOK_EVERY, _GUESS_EVERY = 4, 15
_PAUSE = 17
_LONGEST_WAIT, _SHORTEST_CUT, _LONGEST_CHUNK = 180, 78, 600
_CONTEXT, _LOOK_AHEAD = 160, 25
_MIN_SPEECH_S, _SAME_WORD_S = 0.12, 0.6
_WHISPER_WINDOW_S = 15


class LocalLiveRecogniser:
    def __init__(self, model: str, language: str, glossary: Glossary | None = None) -> None:
        # Half of the cores for a side, which leaves the others to the call itself.
        settings = TranscriptionSettings(model=model, language=language, workers=2)
        self._local = LocalRecogniser(settings, glossary, _WHISPER_WINDOW_S)
        self._local.load()
        self._language: str | None = None
        self._last_word: Word | None = None

    def recognise(self, stream: AudioStream, emit: Emit) -> None:
        emit(Listening())
        self._last_word = None
        pending: deque[Samples] = deque()
        scored = score_frames(pending.popleft() for _ in repeat(None))
        held = before = Chunk(np.zeros(0, np.float32), np.zeros(0, np.int64), np.zeros(0))
        count = guessed_at = 0
        confirmed_s = 0.0

        def confirm(cut: int) -> None:
            nonlocal held, before, confirmed_s
            segment = self._segment(before, held, cut, confirmed_s)
            emit(_in_stream(segment, stream))
            confirmed_s, before = segment.end_s, joined([before, held.part(0, cut)])
            kept = (
                0 if self._local.starts_with_whisper(before, self._language or "en") else _CONTEXT
            )
            before = before.part(max(0, len(before.frames) - kept), len(before.frames))
            held = _from_speech(held.part(cut, len(held.frames)))

        for block in stream.blocks(_LOOK_EVERY * FRAME_SAMPLES):
            pending.append(block)
            frames, scores = zip(*islice(scored, -(-len(block) // FRAME_SAMPLES)), strict=True)
            numbers = np.arange(count, count := count + len(frames))
            held = _from_speech(
                joined([held, Chunk(np.concatenate(frames), numbers, np.array(scores))])
            )
            while not stream.is_abandoned and (cut := definite_frames(held)):
                confirm(cut)
            is_behind = stream.backlog_s > 2 or stream.is_taken
            if count - guessed_at >= _GUESS_EVERY and held.speech_s > 0.25 and not is_behind:
                guessed_at = count
                emit(Interim(stream.side, self._local.preview(held, self._language)))
        if not stream.is_abandoned:
            if held.speech_s:
                confirm(len(held.frames))
            start_s = round(stream.start_s + confirmed_s, 3)
            emit(Segment(side=stream.side, start_s=start_s, end_s=round(stream.end_s, 3)))

    def _segment(self, before: Chunk, held: Chunk, cut: int, start_s: float) -> Segment:
        """Recognise `held` up to the cut. Parakeet also gets the speech on both sides of that."""
        own = heard = held.part(0, cut)
        if own.speech_s < _MIN_SPEECH_S:
            return Segment(side=0, start_s=start_s, end_s=own.end_s)
        if not self._local.starts_with_whisper(own, self._language):
            heard = replace(joined([before, held.part(0, cut + _CONTEXT // 2)]), seams=())
        result = self._local.recognise(heard, self._language)
        again = _heard_again(self._last_word, result.words)
        # Each reading times a word a little differently, so the text goes on after the same word.
        from_s = again.middle_s + 0.001 if again and start_s - again.end_s < 1 else start_s
        new = TimedText(result.phrases, result.replacements).between(from_s, own.end_s)
        if new.phrases:
            self._language, self._last_word = new.phrases[-1].language, new.words[-1]
        return Segment(
            side=0,
            start_s=start_s,
            end_s=own.end_s,
            phrases=new.phrases,
            replacements=new.replacements,
            word_before=again.text if again and new.phrases else None,
        )


def _heard_again(last: Word | None, words: Sequence[Word]) -> Word | None:
    if not last:
        return None
    distances_s = {w: abs(w.middle_s - last.middle_s) for w in words if w.letters == last.letters}
    nearest = min(distances_s, key=distances_s.__getitem__, default=None)
    return nearest if nearest and distances_s[nearest] < _SAME_WORD_S else None


def _in_stream(segment: Segment, stream: AudioStream) -> Segment:
    def placed(second: float) -> float:
        return round(stream.start_s + second, 3)

    return Segment(
        side=stream.side,
        word_before=segment.word_before,
        start_s=placed(segment.start_s),
        end_s=placed(segment.end_s),
        phrases=tuple(retimed(phrase, placed) for phrase in segment.phrases),
        replacements=tuple(
            Change(placed(a), placed(b), *texts) for a, b, *texts in segment.replacements
        ),
    )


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
    return best_pause(quiet, earliest, len(scores) - _LOOK_AHEAD)


def _from_speech(held: Chunk) -> Chunk:
    """Drop the leading silence, but for a margin."""
    speech, length = np.flatnonzero(held.scores >= SPEECH_STARTS), len(held.frames)
    return held.part(max(0, (int(speech[0]) if speech.size else length) - MARGIN_FRAMES), length)

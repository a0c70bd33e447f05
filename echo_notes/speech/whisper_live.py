"""Whisper for a few seconds at a time. A window of less than its usual 30 s costs far less."""

from typing import Any

import numpy as np
from faster_whisper.tokenizer import Tokenizer
from faster_whisper.transcribe import get_suppressed_tokens

from echo_notes.audio.chunks import Chunk
from echo_notes.audio.decode import SAMPLE_RATE
from echo_notes.speech.whisper import Whisper
from echo_notes.text import simplified, without_loops

_DEFINITE_WINDOW_S, _GLANCE_WINDOW_S = 15, 8
_SURE, _SURE_AFTER_S = 0.8, 1.0


class LiveWhisper(Whisper):
    def glance(self, chunk: Chunk, language: str) -> str:
        """A quick reading, without times."""
        model = self._model
        tokenizer = Tokenizer(
            model.hf_tokenizer, model.model.is_multilingual, "transcribe", language
        )
        result = model.model.generate(
            self._encode_in(chunk, _GLANCE_WINDOW_S),
            [tokenizer.sot_sequence],
            beam_size=1,
            max_length=24 + int(chunk.length_s * 16),
            no_repeat_ngram_size=4,
            suppress_tokens=get_suppressed_tokens(tokenizer, [-1]),
        )[0]
        text = tokenizer.decode(
            [token for token in result.sequences_ids[0] if token < tokenizer.eot]
        )
        return simplified(without_loops(text.replace("\ufffd", "").strip()))

    def language_of(self, chunk: Chunk, former: str | None) -> str:
        """A word or two can sound like any language, so it takes certainty to leave `former`."""
        if not self._model.model.is_multilingual:
            return "en"
        if former and chunk.speech_s < _SURE_AFTER_S:
            return former
        encoded = self._encode_in(chunk, _GLANCE_WINDOW_S)
        token, probability = self._model.model.detect_language(encoded)[0][0]
        return former if former and probability < _SURE else str(token).strip("<|>")

    def _encode(self, chunk: Chunk) -> Any:
        return self._encode_in(chunk, _DEFINITE_WINDOW_S)

    def _encode_in(self, chunk: Chunk, window_s: int) -> Any:
        # Without some silence at the end, it repeats itself.
        length = min(30, max(window_s, int(chunk.length_s) + 3)) * SAMPLE_RATE
        samples = np.pad(chunk.samples, (0, length - len(chunk.samples)))
        return self._model.encode(self._model.feature_extractor(samples)[:, :-1])

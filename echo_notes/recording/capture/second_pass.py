"""Goes over a finished recording again, and recognises only what its live text lacks."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise

from echo_notes.audio.chunks import Chunk, cut_at_pauses, joined
from echo_notes.audio.decode import Samples
from echo_notes.core.checkpoints import Checkpoints
from echo_notes.speech.gaps import has_gap
from echo_notes.speech.languages import pack, split_at_pauses
from echo_notes.speech.local import LocalRecogniser
from echo_notes.speech.parakeet.chunk import READ_WINDOW_S
from echo_notes.speech.recogniser import Recognised, ScoredWord
from echo_notes.speech.windows import TimedText, combined

Span = tuple[float, float]
NeedsRedo = Callable[[Chunk, Recognised], bool]
"""Decides about a window, given its live text."""

_LEAST_SPEECH_S = 0.12
_TELLING_S, _LIKELY = 0.8, 0.3


class SecondPass:
    """A recogniser that keeps the live text, but for its `gaps` and where `needs_redo` says so."""

    def __init__(
        self,
        local: LocalRecogniser,
        text: TimedText,
        gaps: Sequence[Span],
        needs_redo: NeedsRedo,
        has_echo: bool,
    ) -> None:
        self._local, self._text, self._gaps = local, text, gaps
        self._needs_redo, self._has_echo, self.at_once = needs_redo, has_echo, local.at_once

    def chunks(self, blocks: Iterable[Samples], checkpoints: Checkpoints) -> Iterator[Chunk]:
        return self._local.chunks(blocks, checkpoints, self._has_echo)

    def recognise(self, chunk: Chunk) -> Recognised:
        windows = list(cut_at_pauses(chunk, READ_WINDOW_S))
        spans = pairwise([*(window.start_s for window in windows), chunk.end_s])
        results: list[Recognised] = []
        redone: list[tuple[Chunk, Span, Recognised]] = []
        for window, span in zip(windows, spans, strict=True):
            live = self._text.between(*span)
            if self._needs_redo(window, live):
                redone.append((window, span, live))
                continue
            results.append(live)
            for part in (window.between(*gap) for gap in self._gaps):
                if part.speech_s >= _LEAST_SPEECH_S:
                    redone.append((part, (part.start_s, part.end_s), Recognised(phrases=())))
        if redone:
            again = self._local.recognise(joined(list(pack([part for part, _, _ in redone]))))
            results.append(Recognised(phrases=(), doubts=again.doubts))
            text = TimedText(again.phrases, again.replacements)
            for _, span, live in redone:
                new = text.between(*span)
                # Live words are given up only for others.
                results.append(
                    live if live.phrases and all(word.is_mark for word in new.words) else new
                )
        return combined(results)


def has_dropped_speech(window: Chunk, live: Recognised) -> bool:
    return has_gap(window, [ScoredWord(w.text, *window.locate(*w[1:])) for w in live.words])


def holds_chinese(local: LocalRecogniser, window: Chunk) -> bool:
    parts = (window.part(*span) for span in split_at_pauses(window))
    return any(
        odds.get("zh", 0) + odds.get("yue", 0) > _LIKELY
        for odds in (local.odds_of_languages(part) for part in parts if part.speech_s >= _TELLING_S)
    )

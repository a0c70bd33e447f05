"""Presents hits as a transcript, so that a quote from any of them is found and timed alike."""

from collections.abc import Sequence
from contextlib import suppress

from pydantic import BaseModel

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.evidence import Evidence, cite
from echo_notes.core.transcript import Transcript, Utterance, Word
from echo_notes.search.passages import Kind
from echo_notes.search.searcher import Hit
from echo_notes.vault.folder import Vault
from echo_notes.vault.transcript_file import TranscriptFile


class Citation(BaseModel, frozen=True):
    """Evidence, with its place in the vault. A note has no second."""

    quote: str
    path: str
    line: int
    kind: Kind
    date: str
    speaker: str | None
    start_s: float | None
    transcript: str | None
    recording: str | None
    memory: str | None
    """The approved statement that rests on the quote."""
    superseded_on: str | None
    turn: str | None = None
    unreviewed: bool = False


class NumberedSources:
    """Hits as the turns of a transcript. A turn's id is its hit's number, from 1."""

    def __init__(self, vault: Vault, hits: Sequence[Hit], times_words: bool = True) -> None:
        self._times_words = times_words
        self._vault, self._read = vault, dict[str, dict[str, Utterance]]()
        self.hits = {str(number): hit for number, hit in enumerate(hits, 1)}
        self.turns = {number: self._turn(number, hit) for number, hit in self.hits.items()}

    def transcript(self, *numbers: str) -> Transcript:
        names = {hit.speaker: hit.speaker for hit in self.hits.values() if hit.speaker}
        turns = tuple(self.turns[number] for number in numbers or self.turns)
        return Transcript(recording_id="", speakers=names, utterances=turns)

    def citation(self, evidence: Evidence) -> Citation:
        hit = self.hits[evidence.utterance_id]
        return Citation(
            quote=hit.quote or evidence.quote,
            path=hit.path,
            transcript=hit.transcript,
            turn=hit.utterance,
            unreviewed=hit.unreviewed,
            start_s=None if hit.start_s is None else evidence.start_s,
            memory=hit.text if hit.kind == "memory" else None,
            **hit.model_dump(
                include={"line", "kind", "date", "speaker", "recording", "superseded_on"}
            ),
        )

    def span(self, number: str, start: int, end: int) -> Citation:
        return self.citation(cite(self.transcript(number), self.turns[number], start, end))

    def _turn(self, number: str, hit: Hit) -> Utterance:
        start_s = hit.start_s or 0
        words: tuple[Word, ...] = (Word(hit.plain, start_s, start_s),)
        is_timed = self._times_words and hit.kind == "transcript" and hit.utterance
        if is_timed and hit.path not in self._read:
            self._read[hit.path] = {}
            with suppress(EchoNotesError, OSError):
                said = TranscriptFile(self._vault, hit.path).read().utterances
                self._read[hit.path] = {turn.id: turn for turn in said}
        turn = self._read.get(hit.path, {}).get(hit.utterance or "")
        if turn and turn.text == hit.plain:
            words = turn.words
        times = {"start_s": start_s, "end_s": words[-1].end_s}
        return Utterance(id=number, speaker_id=hit.speaker, words=words, **times)

"""Plans the digest of a transcript, so that the model reads only what the stored one lacks."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from echo_notes.core.checkpoints import Checkpoints
from echo_notes.core.lines import Line
from echo_notes.core.locks import holding, lock
from echo_notes.core.plans import ListPlan
from echo_notes.core.progress import step
from echo_notes.core.strings import fingerprint
from echo_notes.core.transcript import Transcript
from echo_notes.minutes.digest.checks import DraftChecker
from echo_notes.minutes.digest.queries import STANDARD, Query, Reader, prompts, spoken_language
from echo_notes.minutes.digest.reading import read_stretch
from echo_notes.minutes.digest.stored import (
    Digest,
    DraftLine,
    StretchReading,
    read_digests,
    save_digest,
)
from echo_notes.minutes.digest.stretches import SHORT_WORDS, Start, Stretch, plan_stretches
from echo_notes.minutes.digest.synthesis import Synthesis, Synthesiser, translated
from echo_notes.minutes.revision import changed_names, renamed
from echo_notes.models.llm.client import ChatModel
from echo_notes.vault.transcript_file import TranscriptFile

_BYTES_A_WORD = 8


@contextmanager
def plan_digest(
    file: TranscriptFile,
    transcript: Transcript,
    reader: Reader,
    own: Sequence[Query] = (),
    force: bool = False,
) -> Iterator["DigestPlan | Digest"]:
    """The stored digest if it answers the standard queries and the templates' `own`, else a plan.

    With `force`, the whole meeting is read again.
    """
    name = f"digest-{fingerprint(transcript.recording_id)}"
    with holding(lock(name), "another reading of this meeting"):
        saved = read_digests(file)
        alike = (key for key in (reader.purpose, *saved) if key in saved and not force)
        purpose = next((key for key in alike if saved[key].reader == reader.id), None)
        former = saved[purpose] if purpose else None
        is_current = former and former.made_from == _made_from(transcript, reader)
        held = former.notes if former and is_current else {}
        if lacking := [
            query for query in dict.fromkeys((*STANDARD, *own)) if query.key not in held
        ]:
            yield DigestPlan(file, transcript, reader, lacking, former, purpose or reader.purpose)
        else:
            assert former
            checkpoints = digest_checkpoints(transcript, reader)
            checkpoints.clear_if_spent(lambda: file.digest_file.stat().st_mtime)
            yield former


def digest_checkpoints(transcript: Transcript, reader: Reader) -> Checkpoints:
    return Checkpoints(transcript.recording_id, f"digest-{reader.purpose}")


def _made_from(transcript: Transcript, reader: Reader) -> str:
    return fingerprint(transcript.spoken, reader.language)


class DigestPlan(ListPlan[Stretch, StretchReading]):
    """The stretches of a meeting that have yet to be asked some of the queries."""

    name, result_type, title = "read-stretch", StretchReading, "Reading the meeting"

    def __init__(
        self,
        file: TranscriptFile,
        transcript: Transcript,
        reader: Reader,
        queries: Sequence[Query],
        former: Digest | None,
        saved_as: str,
    ) -> None:
        self._file, self._transcript, self._reader = file, transcript, reader
        self._queries, self._former, self._saved_as = queries, former, saved_as
        self._model = ChatModel(
            reader.purpose, reader.settings, reader.gate, file.path, file.is_private
        )
        self._model.protect("\n".join(utterance.text for utterance in transcript.utterances))
        self._checks = DraftChecker(transcript)
        earlier = former.readings if former else ()
        self._earlier = {reading.of: self._with_new_names(reading) for reading in earlier}
        self._stretches = self._cut([reading.start for reading in earlier])
        super().__init__(
            list(filter(self._unasked, self._stretches)),
            self._model.interviews_at_once,
            digest_checkpoints(transcript, reader),
            (reader.id, [query.key for query in queries]),
        )

    def do(self, part: Stretch) -> StretchReading:
        new = read_stretch(self._model, self._checks, part, self._unasked(part))
        old = self._earlier.get(part.digest())
        return new.model_copy(update={"drafts": old.drafts | new.drafts}) if old else new

    def synthesise(self) -> Digest:
        """Merge what was read in all stretches, write the summary, and save the digest."""
        read = [(s, self._earlier[s.digest()]) for s in self._stretches if not self._unasked(s)]
        read += [(stretch, self._with_new_names(reading)) for stretch, reading in self.results]
        read.sort(key=lambda pair: pair[0].sentences[0].position)
        with step("Writing the summary"):
            synthesis = self._synthesis({q.key: self._lines(q, read) for q in self._queries})
        made_from, former = _made_from(self._transcript, self._reader), self._former
        kept = former if former and former.made_from == made_from else None
        trace_ids = [own for _, reading in read for own in reading.trace_ids]
        digest = Digest(
            made_from=made_from,
            reader=self._reader.id,
            provider=self._reader.settings.provider,
            model=self._model.name,
            title=kept.title if kept else synthesis.title,
            notes=(kept.notes if kept else {}) | synthesis.notes,
            readings=tuple(reading for _, reading in read),
            trace_ids=(*trace_ids, *synthesis.trace_ids),
        )
        save_digest(self._file, self._saved_as, digest)
        self.checkpoints.clear()
        return digest

    def _cut(self, earlier_starts: list[Start]) -> list[Stretch]:
        room = self._model.room(prompts("en")["instructions"])
        most_bytes = min(room, self._reader.settings.chunk_characters)
        words = min(SHORT_WORDS * self._model.scale, most_bytes // _BYTES_A_WORD)
        sentences, names = self._checks.sentences, self._transcript.speakers
        return plan_stretches(sentences, names, words, earlier_starts)

    def _unasked(self, stretch: Stretch) -> list[Query]:
        earlier = self._earlier.get(stretch.digest())
        return [q for q in self._queries if not (earlier and q.key in earlier.drafts)]

    def _with_new_names(self, reading: StretchReading) -> StretchReading:
        names = changed_names(reading.speakers, self._transcript)

        def with_names(draft: DraftLine) -> DraftLine:
            text, label = renamed(draft.text, names), renamed(draft.label, names)
            return draft.model_copy(update={"text": text, "label": label})

        drafts = {key: tuple(map(with_names, own)) for key, own in reading.drafts.items()}
        return reading.model_copy(update={"drafts": drafts, "speakers": self._transcript.speakers})

    def _lines(self, query: Query, read: Sequence[tuple[Stretch, StretchReading]]) -> list[Line]:
        drafted = [line for pair in read for line in self._checks.lines(query, *pair)]
        return self._checks.with_outright(query.kind, drafted)

    def _synthesis(self, found: dict[str, list[Line]]) -> Synthesis:
        synthesis = Synthesiser(self._model, self._checks).synthesise(found)
        if self._reader.language in ("auto", spoken_language(self._checks.sentences)):
            return synthesis
        return translated(self._model, synthesis, self._reader.language)

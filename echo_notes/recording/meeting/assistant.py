"""The assistant of one meeting: a fast path for answers, and slower ones beside it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from threading import Lock
from typing import Any, Literal

from pydantic import BaseModel

from echo_notes.core.errors import EchoNotesError, UsageError, explain
from echo_notes.core.files import fold
from echo_notes.core.progress import report
from echo_notes.core.strings import join_lines
from echo_notes.recording.capture.session import Session
from echo_notes.recording.meeting.background import BackgroundJobs
from echo_notes.recording.meeting.call_transcript import CallTranscript, text_of
from echo_notes.recording.meeting.code import code_folder
from echo_notes.recording.meeting.conversation import CallNotes, Conversation
from echo_notes.recording.meeting.dialogue import Access, OnText
from echo_notes.recording.meeting.instructions import Intent, intent_prompt
from echo_notes.recording.meeting.models import MeetingModels
from echo_notes.recording.meeting.names import YOU
from echo_notes.recording.meeting.pages import add_to_chat, as_markdown, words
from echo_notes.recording.meeting.record import CHAT, Meeting, SpeakerName
from echo_notes.recording.meeting.retrieval import Cited, Retriever, check_citations, cited_list
from echo_notes.recording.meeting.running_summary import RunningSummary
from echo_notes.recording.meeting.short_turn import ShortTurns
from echo_notes.text.speech_acts import is_question
from echo_notes.vault.blocks import escape

_SOURCES_A_TURN, _RECENT_PHRASES, _QUERY_CHARACTERS = 6, 8, 300


OnQuotes = Callable[[list[Cited]], None]


class AssistantReply(BaseModel):
    text: str
    """The model's. Without one, the citations are the answer."""
    citations: list[Cited]
    error: str | None = None


class Assistant:
    def __init__(self, meeting: Meeting, session: Session, models: MeetingModels) -> None:
        self._meeting, self._models = meeting, models
        access = Access(code_folder(meeting.vault, meeting.project))
        self._speech = speech = CallTranscript(session, meeting.vault.notes.label_language)
        self._retriever = Retriever(meeting, models.settings, models.gate)
        self._conversation, self._answering = Conversation(meeting, models, speech, access), Lock()
        self._short = ShortTurns(meeting, models, speech) if models.is_embedded("fast") else None
        self.running_summary = RunningSummary(meeting, models, speech)
        self.background = BackgroundJobs(meeting, models, speech, self._retriever, access)
        self._state: Literal["warming", "ready", "failed"] = "warming"
        self._error: str | None = None
        self._writing: dict[str, Any] | None = None

    def warm_model(self) -> None:
        # The embedded model takes long to load, and the quotes of a reply must not wait for that.
        with nullcontext() if self._short else self._answering, self._noting_failure():
            if self._models.has("fast"):
                (self._short or self._conversation).warm()

    def warm_search(self) -> None:
        self._retriever.warm(reranks=not self._models.has_outside("fast"))

    def ask(
        self,
        intent: Intent | None,
        question: str,
        on_text: OnText,
        on_quotes: OnQuotes = lambda _: None,
    ) -> AssistantReply:
        """Answer, one turn at a time. If the model fails, the answer is quotes from the vault.

        `on_quotes` gets those quotes before the embedded model starts, since that is slow.
        """
        label = intent or "question"
        writing: dict[str, Any] = {"label": label, "question": question, "text": ""}

        def show(quotes: list[Cited]) -> None:
            writing["quotes"] = [own.citation.memory or own.citation.quote for own in quotes]
            on_quotes(quotes)

        def write(piece: str) -> None:
            writing["text"] += piece
            on_text(piece)

        with self._answering:
            self._writing = writing
            self.background.no_turn.clear()
            try:
                reply = self._reply(intent, question, write, show)
                self._keep(label, question, reply)
            finally:
                self._writing = None
                self.background.no_turn.set()
        return reply

    def name(self, speaker: str, name: str) -> None:
        """Name a speaker, given by label, number or present name. An empty name unlocks it."""
        self._speech.catch_up()
        names, wanted = self._names(), fold(speaker.strip())
        labels = list(self._speech.speakers)
        spellings = {own: (own, own.split()[-1], names.get(own, own)) for own in labels}
        if not (label := next((own for own in labels if wanted in map(fold, spellings[own])), "")):
            heard = f"Choose from {', '.join(labels)}." if labels else "None has been heard yet."
            raise UsageError(f"There is no speaker {speaker!r}. {heard}")
        given = {label: SpeakerName(name=name, is_locked=True, spans=self._speech.spans(label))}
        self._meeting.change(
            lambda record: {"names": {k: v for k, v in (record.names | given).items() if v.name}}
        )

    def status(self) -> dict[str, Any]:
        self._speech.catch_up()
        names, unnamed = self._meeting.read().names, SpeakerName(name="")
        return {
            "assistant": self._state,
            "assistant_error": self._error,
            "model": self._models.name("fast") if self._models.has("fast") else None,
            "writing": self._writing and dict(self._writing),
            "under_way": self.background.under_way,
            "summary": self.running_summary.points,
            "speakers": [
                {"label": label, "name": own.name or None, "locked": own.is_locked}
                for label in list(self._speech.speakers)
                for own in [names.get(label, unnamed)]
            ],
        }

    def close(self, within_s: float) -> None:
        is_idle = self._answering.acquire(timeout=within_s)
        self._conversation.close()
        if is_idle:
            self._answering.release()
        self.background.finish(within_s)

    def _reply(
        self, intent: Intent | None, question: str, on_text: OnText, on_quotes: OnQuotes
    ) -> AssistantReply:
        query, error = question or self._topic(intent), None
        if not (query or (self._models.has("fast") and self.background.findings)):
            return AssistantReply(text=words(self._meeting.vault)["nothing_heard"], citations=[])
        is_embedded = self._models.is_embedded("fast")
        quotes = self._retriever.quotes(query, may_be_private=True) if query and is_embedded else []
        if self._models.has("fast"):
            if quotes:
                on_quotes(quotes)
            try:
                with self._noting_failure():
                    reply = self._from_model(intent, question, query, on_text)
                if reply.text or not is_embedded:
                    return reply
            except EchoNotesError as failure:
                error = str(failure)
        if query and not is_embedded:
            quotes = self._retriever.quotes(query, may_be_private=not error)
        text = "" if quotes else words(self._meeting.vault)["nothing_found"]
        return AssistantReply(text=text, citations=quotes, error=error)

    def _from_model(
        self, intent: Intent | None, question: str, query: str, on_text: OnText
    ) -> AssistantReply:
        is_embedded, findings = self._models.is_embedded("fast"), list(self.background.findings)
        hits = self._retriever.hits(query, _SOURCES_A_TURN, is_embedded, reranks=is_embedded)
        if self._short:
            said = self._short.take(intent, question, query, hits, findings, on_text)
        else:
            wording = intent and intent_prompt(self._meeting.store, intent)
            known = CallNotes(self.running_summary.points, self._names(), findings)
            request = "\n".join(filter(None, [wording, question]))
            said = self._conversation.take(request, hits, known, on_text)
        text, cited = check_citations(self._meeting.vault, *said)
        return AssistantReply(text=text, citations=cited)

    def _topic(self, intent: Intent | None) -> str:
        """The other side's last question and what they added, or else the latest speech."""
        end = self._speech.catch_up()
        recent = list(self._speech.backwards(end - _RECENT_PHRASES, end))
        theirs = [phrase for phrase in recent if phrase.speaker not in YOU]
        texts = list(map(text_of, theirs if theirs and intent in ("answer", "explain") else recent))
        if unconfirmed := self._speech.unconfirmed():
            texts.insert(0, unconfirmed[max(unconfirmed)])
        asked = next((place for place, text in enumerate(texts[:4]) if is_question(text)), 2)
        return join_lines(texts[asked::-1])[:_QUERY_CHARACTERS]

    def _names(self) -> dict[str, str]:
        return {label: own.name for label, own in self._meeting.read().names.items()}

    def _keep(self, label: str, question: str, reply: AssistantReply) -> None:
        meeting, failure = self._meeting, f"⚠ {escape(reply.error)}" if reply.error else ""
        try:
            sources = cited_list(meeting.vault, reply.citations, meeting.path(CHAT))
            add_to_chat(meeting, label, question, failure, as_markdown(reply.text), sources)
        except (EchoNotesError, OSError) as error:
            report(f"The chat cannot be kept. {explain(error)}")

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except Exception as cause:
            self._state, self._error = "failed", str(error := explain(cause))
            raise error from None
        self._state, self._error = "ready", None

"""Research and the description of screenshots, each in a dialogue and a thread of its own."""

from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from threading import Event, Lock, Thread
from time import monotonic
from typing import TypeVar

from echo_notes.core.errors import EchoNotesError, explain
from echo_notes.core.progress import report
from echo_notes.core.writer import update
from echo_notes.recording.meeting.call_transcript import CallTranscript
from echo_notes.recording.meeting.dialogue import Access, OnText, as_material
from echo_notes.recording.meeting.instructions import context_files, prompt
from echo_notes.recording.meeting.models import MeetingModels, Tier
from echo_notes.recording.meeting.pages import BLOCK, add_to_chat, as_markdown, words
from echo_notes.recording.meeting.record import CHAT, Meeting
from echo_notes.recording.meeting.retrieval import (
    Retriever,
    check_citations,
    cited_list,
    source_row,
)
from echo_notes.recording.meeting.screenshots import for_model
from echo_notes.recording.meeting.short_turn import ShortTurns
from echo_notes.search.searcher import Hit
from echo_notes.vault.blocks import escape

T = TypeVar("T")
MOST_AT_ONCE = 4
_RESEARCH_SOURCES, _RESEARCH_BYTES = 12, 60_000


class _GaveWayError(Exception):
    """An answer needs the model."""


class BackgroundJobs:
    def __init__(
        self,
        meeting: Meeting,
        models: MeetingModels,
        speech: CallTranscript,
        retriever: Retriever,
        access: Access,
    ) -> None:
        self._meeting, self._models, self._speech, self._retriever = (
            meeting,
            models,
            speech,
            retriever,
        )
        self._access = models.access(access._replace(web=True))
        self._jobs: dict[Thread, tuple[str, str]] = {}
        self._starting = Lock()
        self.findings: list[str] = []
        self.no_turn = Event()
        """Clear while an answer is being written."""
        self.no_turn.set()

    @property
    def under_way(self) -> list[dict[str, str]]:
        return [{"label": label, "question": own} for label, own in list(self._jobs.values())]

    def research(self, question: str) -> None:
        self._models.require("heavy", "Research")
        self._start("research", question, lambda: self._research(question))

    def describe(self, picture: str) -> None:
        embed = f"![]({picture})"  # relative, so that it outlasts the folder's new name
        if self._models.has_outside("fast"):
            self._start("screenshot", "", lambda: self._describe(picture, embed), embed)
        else:
            add_to_chat(
                self._meeting, "screenshot", "", embed, words(self._meeting.vault)["undescribed"]
            )

    def finish(self, within_s: float) -> None:
        """Wait for the jobs, and note in the chat those that did not end in time."""
        deadline = monotonic() + within_s
        for job in list(self._jobs):
            job.join(max(0, deadline - monotonic()))
        for label, question in list(self._jobs.values()):
            add_to_chat(self._meeting, label, question, words(self._meeting.vault)["unfinished"])

    def _start(self, label: str, question: str, work: Callable[[], None], embed: str = "") -> None:
        def run() -> None:
            try:
                work()
            except Exception as cause:
                report(str(error := explain(cause)))
                with suppress(EchoNotesError, OSError):
                    add_to_chat(self._meeting, label, question, embed, f"⚠ {escape(str(error))}")
            finally:
                del self._jobs[job]

        with self._starting:
            if not embed and len(self._jobs) >= MOST_AT_ONCE:
                raise EchoNotesError(f"{MOST_AT_ONCE} jobs are under way. Wait for one to end.")
            self._jobs[job := Thread(target=run, daemon=True)] = label, question
            job.start()

    def _research(self, question: str) -> None:
        meeting, is_embedded = self._meeting, self._models.is_embedded("heavy")
        said, offered = (self._from_notes if is_embedded else self._from_dialogue)(question)
        reply, cited = check_citations(meeting.vault, said, offered)
        sources = cited_list(meeting.vault, cited, meeting.path(CHAT))
        add_to_chat(meeting, "research", question, as_markdown(reply), sources)
        # Its marks mean other sources in the live dialogue.
        unmarked, _ = check_citations(meeting.vault, said, {})
        self.findings.append(f"Research on {question!r}: {unmarked}")

    def _from_notes(self, question: str) -> tuple[str, Mapping[int, Hit]]:
        """The embedded model only explains what the vault says. Its own knowledge is unsound."""
        hits = self._retriever.hits(question, _RESEARCH_SOURCES, True, reranks=True)
        turns = ShortTurns(self._meeting, self._models, self._speech)
        said, offered = self._giving_way(
            "heavy", lambda on_text: turns.take("explain", "", question, hits, (), on_text)
        )
        return said or words(self._meeting.vault)["nothing_found"], offered

    def _from_dialogue(self, question: str) -> tuple[str, Mapping[int, Hit]]:
        room = min(_RESEARCH_BYTES, self._models.room("heavy"))
        hits = self._retriever.hits(question, min(_RESEARCH_SOURCES, room // 3000), False)
        offered = dict(enumerate(hits, 1))
        material = as_material(
            **context_files(self._meeting, room // 6, False),
            sources=[source_row(number, hit) for number, hit in offered.items()],
            speech=self._speech.between(0, self._speech.catch_up(), room // 5, {}).lines,
        )
        instructions = prompt("research", web=self._access.web, code=self._access.code)
        return self._say("heavy", instructions, f"{material}\n\n{question}", self._access), offered

    def _describe(self, picture: str, embed: str) -> None:
        meeting, image = self._meeting, for_model(self._meeting.file(picture))
        latest = self._speech.between(0, self._speech.catch_up(), 1_000, {}).lines
        said = self._say("fast", prompt("screenshot"), as_material(speech=latest), Access(), image)
        page = f"{embed}\n\n{as_markdown(said)}"
        update(meeting.file(picture).with_suffix(".md"), lambda text: BLOCK.write(text, page))
        add_to_chat(meeting, "screenshot", "", page)
        self.findings.append(f"On the screen: {said}")

    def _say(
        self, tier: Tier, instructions: str, text: str, access: Access, image: bytes | None = None
    ) -> str:
        """Ask in a new dialogue."""

        def say(on_text: OnText) -> str:
            with closing(self._models.open(tier, instructions, access)) as dialogue:
                return dialogue.say(text, on_text, image)

        return self._giving_way(tier, say)

    def _giving_way(self, tier: Tier, work: Callable[[OnText], T]) -> T:
        """On the user's own hardware, stop for each answer, and start again after it."""
        is_shared = all(map(self._models.is_on_own_hardware, ("fast", tier)))

        def give_way(_: str) -> None:
            if is_shared and not self.no_turn.is_set():
                raise _GaveWayError

        while True:
            if is_shared:
                self.no_turn.wait()
            with suppress(_GaveWayError):
                return work(give_way)

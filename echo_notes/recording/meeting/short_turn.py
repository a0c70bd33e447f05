"""A reply of the embedded model, which reads and writes too slowly for a growing dialogue."""

from collections.abc import Mapping, Sequence

from echo_notes.chat.attribution import Attribution
from echo_notes.core.resources import packaged_toml
from echo_notes.core.strings import first_bytes, join_lines, one_line
from echo_notes.models.llm.messages import Message
from echo_notes.models.llm.windows import fitting
from echo_notes.recording.meeting.call_transcript import CallTranscript, text_of
from echo_notes.recording.meeting.dialogue import OnText
from echo_notes.recording.meeting.instructions import Intent, context_files, intent_prompt, prompt
from echo_notes.recording.meeting.models import MeetingModels
from echo_notes.recording.meeting.record import Meeting
from echo_notes.recording.meeting.reply_check import ReplyCheck
from echo_notes.search.citations import NumberedSources
from echo_notes.search.keywords import best_span, query_terms
from echo_notes.search.searcher import Hit
from echo_notes.text.lexicon import is_chinese

_CONTEXT_BYTES, _SPEECH_BYTES, _NOTES_BYTES, _NOTE_BYTES = 1500, 500, 1200, 320
_MOST_PHRASES = 12
_MOST_SENTENCES = {"ask-back": 1, "explain": 4}
_SUGGESTING = "suggest", "ask-back"


class ShortTurns:
    """Each turn stands alone. Only the instructions, which the model has cached, stay the same."""

    def __init__(self, meeting: Meeting, models: MeetingModels, speech: CallTranscript) -> None:
        self._meeting, self._models, self._speech = meeting, models, speech

    def warm(self) -> None:
        asked = [Message("user", prompt("warm"))]
        self._models.client("fast").converse(self._instructions(), asked, most_sentences=1)

    def take(
        self,
        intent: Intent | None,
        question: str,
        query: str,
        hits: Sequence[Hit],
        findings: Sequence[str],
        on_text: OnText,
    ) -> tuple[str, Mapping[int, Hit]]:
        """Returns the reply and its sources. A sentence that is made up is held back."""
        speech = self._latest_speech()
        language = "zh" if is_chinese(query or speech) else "en"
        own = packaged_toml(__package__, "prompts/short_turn.toml")[language]
        asked = query_terms(query)
        best = (hit.plain[slice(*best_span(hit.plain, asked))] for hit in hits)
        rows = list(fitting((f"- {_short(text)}" for text in best), _NOTES_BYTES))
        notes = [*rows, *(f"- {_short(finding)}" for finding in findings[-1:])]
        parts = [
            "\n".join([own["notes"], *notes]) if notes else "",
            own["speech"].format(speech=speech) if speech not in query else "",
            self._own_request(intent) or own.get(intent or "", own["question"]).format(query=query),
            intent and question,
        ]
        instructions = self._instructions()
        material = "\n\n".join(filter(None, parts))
        sources = NumberedSources(self._meeting.vault, hits[: len(rows)])
        marks = {number: f"[S{number}]" for number in sources.hits}
        known = [
            *(hit.plain for hit in hits[: len(rows)]),
            *findings[-1:],
            speech,
            self._background(),
        ]
        check = ReplyCheck(f"{instructions}\n{material}", known)
        is_free = intent in _SUGGESTING or self._own_request(intent)
        is_allowed = check.invents_nothing if is_free else check.is_borne_out
        reply = Attribution(sources, marks, on_text, is_allowed=is_allowed)
        most = _MOST_SENTENCES.get(intent or "", 2)
        self._models.client("fast").converse(
            instructions, [Message("user", material)], (), reply.add, most
        )
        reply.finish()
        return reply.text, {int(number): hit for number, hit in sources.hits.items()}

    def _instructions(self) -> str:
        return prompt("short_live", background=self._background())

    def _background(self) -> str:
        return "\n\n".join(context_files(self._meeting, _CONTEXT_BYTES, True).values()).strip()

    def _own_request(self, intent: Intent | None) -> str:
        """The user's wording of an intent, if they have changed it."""
        text = intent_prompt(self._meeting.store, intent) if intent else ""
        return text if intent and text != prompt(intent) else ""

    def _latest_speech(self) -> str:
        end = self._speech.catch_up()
        guesses = [text[-300:] for text in self._speech.unconfirmed().values()]
        said = map(text_of, self._speech.backwards(end - _MOST_PHRASES, end))
        return one_line(join_lines(list(fitting([*guesses, *said], _SPEECH_BYTES))[::-1]))


def _short(text: str) -> str:
    return first_bytes(one_line(text), _NOTE_BYTES)

"""Approved memory and passages from the vault for a turn, and the citations in its reply."""

import re
from collections.abc import Mapping
from contextlib import suppress
from threading import Lock

from pydantic import BaseModel

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.settings import ChatSettings, Settings
from echo_notes.core.wording import LABELS
from echo_notes.core.writer import read_text
from echo_notes.models.gate import Gate
from echo_notes.recording.meeting.record import CONTEXT, PERSONAL_CONTEXT, PROMPTS, Meeting
from echo_notes.search.answering import answer, distinct
from echo_notes.search.citations import Citation, NumberedSources
from echo_notes.search.claims import check_cited, cited_sentences
from echo_notes.search.corpus import Filters
from echo_notes.search.rendering import cited_lines
from echo_notes.search.searcher import Hit, Searcher
from echo_notes.vault.folder import Vault
from echo_notes.vault.privacy import is_private

_CANDIDATES, _MEMORIES, _OF_THE_PROJECT = 20, 3, 2
_MARK = re.compile(r"\[S(\d{1,6})\]")


class Cited(BaseModel):
    mark: str = ""
    """As it stands in the reply."""
    citation: Citation
    is_borne_out: bool = True


class Retriever:
    """Searches the vault as it was at the start, since each re-indexing would take longer."""

    def __init__(self, meeting: Meeting, settings: Settings, gate: Gate) -> None:
        self._meeting, self._gate = meeting, gate
        self._searcher, self._using = Searcher(meeting.vault, settings, gate), Lock()
        self._own = meeting.read().transcript
        self._of_project: set[str] | None = None

    def warm(self, reranks: bool) -> None:
        with self._using:
            self._index_once()
            self._searcher.search("meeting", 1, Filters(), reranks)

    def hits(self, query: str, most: int, may_be_private: bool, reranks: bool = False) -> list[Hit]:
        """Search, with memory first and then the project's meetings.

        Reranking takes too long, except beside a model that is slow and reads only the first few.
        """
        filters = Filters(withholds_private=not may_be_private)
        with self._using:
            of_project, search = self._index_once(), self._searcher.search
            memories = search(query, _MEMORIES, filters._replace(kinds=("memory",)))
            others = [
                hit for hit in search(query, _CANDIDATES, filters, reranks) if hit.kind != "memory"
            ]
        found = [
            hit
            for hit in distinct([*memories, *others])
            if not hit.superseded_on and self._is_new_to_model(hit.path)
        ]
        own = [hit for hit in found if hit.transcript in of_project][:_OF_THE_PROJECT]
        found.sort(key=lambda hit: (hit.kind != "memory", hit not in own))
        return [hit for hit in found[:most] if may_be_private or not self._is_flagged(hit)]

    def quotes(self, query: str, may_be_private: bool) -> list[Cited]:
        """Answer with quotes, for when there is no model or it has failed."""
        filters = Filters(withholds_private=not may_be_private)
        with self._using:
            self._index_once()
            quotes_only = ChatSettings(provider="builtin")
            result = answer(self._searcher, query, filters, quotes_only, self._gate)
        return [Cited(citation=own) for own in result.quotes if own.path != self._own]

    def _index_once(self) -> set[str]:
        if self._of_project is None:
            self._searcher.update()
            project = self._meeting.project
            earlier = self._meeting.store.meetings(project) if project else []
            self._of_project = {record.transcript for _, record in earlier}
        return self._of_project

    def _is_new_to_model(self, path: str) -> bool:
        """Whether a file is neither this call, a context file nor a prompt."""
        top, name = self._meeting.store.folder, path.rpartition("/")[2]
        is_given = path.startswith(f"{top}/") and name in (CONTEXT, PERSONAL_CONTEXT)
        return not (path == self._own or is_given or path.startswith(f"{top}/{PROMPTS}/"))

    def _is_flagged(self, hit: Hit) -> bool:
        """Whether a hit's note has been made private since the meeting began."""
        with suppress(EchoNotesError, OSError):
            return is_private(read_text(self._meeting.vault.path(hit.transcript or hit.path)))
        return True


def source_row(number: int, hit: Hit) -> str:
    about = ", ".join(filter(None, [hit.kind, hit.date, hit.speaker]))
    return f"[S{number}] ({about}) {hit.plain[:700]}"


def check_citations(
    vault: Vault, reply: str, offered: Mapping[int, Hit]
) -> tuple[str, list[Cited]]:
    """The reply without marks that lead nowhere, and what code finds at each of the others."""
    reply = _MARK.sub(lambda mark: mark[0] if int(mark[1]) in offered else "", reply)
    numbers = list(dict.fromkeys(map(int, _MARK.findall(reply))))
    sources, cited = NumberedSources(vault, [offered[number] for number in numbers]), []
    places = dict(zip(numbers, sources.turns, strict=True))
    sentences = [
        (named, check_cited(sources, sentence, named))
        for sentence, marks in cited_sentences(reply, rf"\s*{_MARK.pattern}")
        for named in [list(dict.fromkeys(places[int(mark)] for mark in marks))]
    ]
    for number, place in places.items():
        claims = [claim for named, claim in sentences if place in named]
        whole = sources.span(place, 0, len(sources.turns[place].text))
        found = (own for claim in claims if claim for own in claim.citations)
        own = (one for one in found if (one.path, one.line) == (whole.path, whole.line))
        is_sound = bool(claims) and all(claim and not claim.doubts for claim in claims)
        cited.append(Cited(mark=f"S{number}", citation=next(own, whole), is_borne_out=is_sound))
    return reply.strip(), cited


def cited_list(vault: Vault, cited: list[Cited], note: str) -> str:
    unverified, rows = f" **{LABELS[vault.notes.label_language]['unverified']}**", []
    lines = cited_lines(vault, [own.citation for own in cited], note)
    for own, line in zip(cited, lines, strict=True):
        text = f"{own.mark} {line.strip()}".lstrip()
        rows.append(f"- {text}" if own.is_borne_out else f"- {text}{unverified}")
    return "\n".join(rows)

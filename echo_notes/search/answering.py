"""`ask`: the best quotes, or a model's answer of which code has checked each claim."""

from collections.abc import Iterator, Sequence

from pydantic import BaseModel

from echo_notes.core.errors import UsageError
from echo_notes.core.settings import ChatSettings
from echo_notes.models.gate import Gate
from echo_notes.models.llm.windows import fitting
from echo_notes.models.retry import with_retries
from echo_notes.search.citations import Citation, NumberedSources
from echo_notes.search.claims import Claim, DraftClaim, check_draft
from echo_notes.search.corpus import Filters
from echo_notes.search.keywords import best_span, folded, shared_terms
from echo_notes.search.searcher import RERANKED, Hit, Searcher

MOST_QUOTES, MOST_SOURCES, MOST_CLAIMS = 5, 16, 6
_NEAREST = 3
# In the reranker's log odds.
_SURE, _POSSIBLE, _WITHIN_OF_BEST = -2.5, -5.0, 5.0


class Answer(BaseModel):
    question: str
    found: bool
    as_of: str | None = None
    claims: list[Claim] = []
    """A model's sentences. Without a model there are none."""
    quotes: list[Citation] = []
    """Approved memory first."""
    history: list[Citation] = []
    """Memory that was superseded."""
    dropped: int = 0
    """A model's claims for which no source was found."""

    @property
    def cited(self) -> list[Citation]:
        """The citations that the answer rests on."""
        of_claims = [citation for claim in self.claims for citation in claim.citations]
        return (of_claims or self.quotes) if self.found else []


class _Reply(BaseModel):
    claims: list[DraftClaim]


def answer(
    searcher: Searcher, question: str, filters: Filters, chat: ChatSettings, gate: Gate
) -> Answer:
    if not question.strip():
        raise UsageError("The question is empty. Write it in quotes after `ask`.")
    hits = distinct(searcher.search(question, RERANKED, _offered(filters, chat), rerank=True))
    asked = searcher.understand(question)
    until = min(filters.until, asked.as_of or filters.until)
    asked_of = min(until, asked.period.last if asked.period else until).isoformat()

    def is_history(hit: Hit) -> bool:
        return bool(hit.superseded_on) and not hit.date <= asked_of < str(hit.superseded_on)

    relevant = _relevant(hits, asked.terms)
    current = [hit for hit in relevant if not is_history(hit)]
    current.sort(key=lambda hit: hit.kind != "memory")
    past = sorted(filter(is_history, relevant), key=lambda hit: hit.date)
    result = Answer(
        question=question,
        found=any(_is_answer(hit, asked.terms) for hit in relevant),
        as_of=None if until == until.max else until.isoformat(),
        quotes=_quotes(NumberedSources(searcher.vault, current[:MOST_QUOTES]), asked.terms),
        history=_quotes(NumberedSources(searcher.vault, past[-MOST_QUOTES:]), asked.terms),
    )
    offered = [hit for hit in hits if not is_history(hit)][:MOST_SOURCES]
    if chat.provider == "builtin" or not offered:
        return result
    sources = NumberedSources(searcher.vault, offered)
    said = _ask(sources, asked.text, chat, gate)
    result.claims = [claim for one in said if (claim := check_draft(sources, one))]
    result.found = any(not claim.doubts for claim in result.claims)
    result.dropped = len(said) - len(result.claims)
    return result


def chat_sources(
    searcher: Searcher, message: str, earlier: str, filters: Filters, chat: ChatSettings
) -> list[Hit]:
    """Find the sources for a chat reply, best first. `message` may refer to the `earlier` one."""
    filters = _offered(filters, chat)
    found = [
        *distinct(searcher.search(message, RERANKED, filters, rerank=True))[: MOST_SOURCES // 2],
        *searcher.search(message, _NEAREST, filters._replace(kinds=("memory",))),
        *(searcher.search(f"{earlier} {message}", MOST_QUOTES, filters) if earlier else ()),
    ]
    return distinct(list({(hit.path, hit.line, hit.text): hit for hit in found}.values()))


def source_rows(sources: NumberedSources) -> Iterator[str]:
    """Format each source as a numbered line for a model."""
    for number, hit in sources.hits.items():
        until = hit.superseded_on and f"held until {hit.superseded_on}"
        about = ", ".join(filter(None, [hit.kind, hit.date, until, hit.speaker]))
        yield f"[{number}] ({about}) {hit.plain}"


def _offered(filters: Filters, chat: ChatSettings) -> Filters:
    return filters if chat.row.is_embedded else filters._replace(withholds_private=True)


def distinct(hits: Sequence[Hit]) -> list[Hit]:
    """Drop hits that repeat another. A memory wins over its line of the minutes and its turn.

    So talk that has been superseded does not come back as current.
    """
    kept = [hit for hit in hits if hit.kind == "memory"]
    for hit in sorted(hits, key=lambda hit: hit.kind == "minutes"):
        own = (other for other in kept if hit.transcript and other.transcript == hit.transcript)
        if hit.kind != "memory" and not any(_repeats(hit, other) for other in own):
            kept.append(hit)
    return [hit for hit in hits if any(hit is other for other in kept)]


def _repeats(hit: Hit, other: Hit) -> bool:
    said, known = _letters(hit.plain), _letters(other.quote or other.plain)
    is_most_of_it = known in said and (other.superseded_on or len(known) > len(said) / 2)
    is_same_second = hit.kind == "minutes" and int(hit.start_s or -1) == int(other.start_s or 0)
    return bool(is_most_of_it or said in known or is_same_second)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, folded(text)))


def _is_answer(hit: Hit, terms: list[str]) -> bool:
    """Whether a hit answers. The less sure the reranker is, the more shared words it takes."""
    share = shared_terms(hit.plain, terms) / len(terms)
    if hit.relevance is None:
        return share > 0.5
    return hit.relevance >= _SURE or share == 1 or (share > 0.5 and hit.relevance >= _POSSIBLE)


def _relevant(hits: list[Hit], terms: list[str]) -> list[Hit]:
    """Keep the hits that answer and are not far behind the best, or else the nearest few."""
    answering = [hit for hit in hits if _is_answer(hit, terms)]
    least = max((hit.relevance or 0 for hit in answering), default=0) - _WITHIN_OF_BEST
    near = [hit for hit in hits if hit.relevance is not None and hit.relevance >= _POSSIBLE]
    kept = [hit for hit in answering if hit.kind == "memory" or (hit.relevance or 0) >= least]
    return kept or near[:_NEAREST]


def _quotes(sources: NumberedSources, terms: list[str]) -> list[Citation]:
    return [sources.span(n, *best_span(turn.text, terms)) for n, turn in sources.turns.items()]


def _ask(
    sources: NumberedSources, question: str, chat: ChatSettings, gate: Gate
) -> list[DraftClaim]:
    from echo_notes.core.templating import render_prompt
    from echo_notes.models.llm.client import ChatModel

    model = ChatModel("chat", chat, gate, f"{len(sources.hits)} passages", lambda: False)
    instructions = render_prompt(__package__, "answer", most=MOST_CLAIMS)
    material = "\n".join(fitting([question, *source_rows(sources)], model.room(instructions)))
    model.protect(material)
    claims = with_retries(lambda: model.ask(instructions, material, _Reply)).value.claims
    return list({claim.text: claim for claim in claims if claim.text}.values())[:MOST_CLAIMS]

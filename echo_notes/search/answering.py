"""`ask`: the best quotes, or a model's answer of which code has checked each claim."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel

from echo_notes.core.errors import NoModelError, UsageError
from echo_notes.core.progress import warn
from echo_notes.core.settings import ChatSettings
from echo_notes.models.gate import Gate
from echo_notes.models.llm.windows import fitting
from echo_notes.models.retry import with_retries
from echo_notes.search.citations import Citation, NumberedSources
from echo_notes.search.claims import Claim, DraftClaim, check_draft
from echo_notes.search.corpus import Filters
from echo_notes.search.keywords import best_span, folded, shared_terms
from echo_notes.search.later_news import with_changed_answers, with_news_of_memories
from echo_notes.search.readings import choose_readings, nearest_quotes
from echo_notes.search.searcher import RERANKED, Hit, Searcher
from echo_notes.search.short_answers import in_both_languages, short_answers
from echo_notes.text.lexicon import is_chinese

if TYPE_CHECKING:
    from echo_notes.models.llm.client import ChatModel

MOST_QUOTES, MOST_SOURCES, MOST_CLAIMS = 5, 16, 6
_NEAREST, _WIDELY = 3, 70
# In the reranker's log odds.
_SURE, _POSSIBLE, _WITHIN_OF_BEST = -2.5, -5.0, 5.0


class Answer(BaseModel):
    question: str
    found: bool
    as_of: str | None = None
    claims: list[Claim] = []
    """A model's sentences. Without a model there are none."""
    quotes: list[Citation] = []
    """What was decided comes first, and of that the latest."""
    history: list[Citation] = []
    """Memory that was superseded."""
    dropped: int = 0
    """A model's claims that their sources do not bear out."""
    state: Literal["writing", "written", "quotes"] | None = None
    """`writing` while more may come, and `quotes` where there was no model to write."""

    @property
    def cited(self) -> list[Citation]:
        """The citations that the answer rests on."""
        of_claims = [citation for claim in self.claims for citation in claim.citations]
        return (of_claims or self.quotes) if self.found else []


class _Reply(BaseModel):
    claims: list[DraftClaim]


def answer(
    searcher: Searcher,
    question: str,
    filters: Filters,
    chat: ChatSettings,
    gate: Gate,
    on_update: Callable[[Answer], None] = lambda _: None,
) -> Answer:
    """Answer a question. `on_update` gets the first quotes, and then each checked claim too."""
    if not question.strip():
        raise UsageError("The question is empty. Write it in quotes after `ask`.")
    filters = _offered(filters, chat)
    hits = searcher.search(question, RERANKED, filters)
    quoter = _Quoter(searcher, question, filters)
    on_update(quoter.first_quotes(distinct(hits[: 3 * _NEAREST])))
    hits = distinct(with_news_of_memories(searcher, searcher.reranked(question, hits), filters))
    result = quoter.best_quotes(hits)
    if not (offered := [hit for hit in hits if not quoter.is_history(hit)]):
        return result
    if not chat.has_model:
        return result.model_copy(update={"state": "quotes"})
    result.state = "writing"
    on_update(result.model_copy())
    try:
        claims, nearest = _ask_model(searcher, question, offered, quoter, chat, gate)
        for claim in claims:
            if claim and not claim.doubts:
                result.claims, result.found = [*result.claims, claim], True
                on_update(result.model_copy())
            else:
                result.dropped += 1
    except NoModelError as error:
        warn(f"The answer is made without the language model. {error}")
        return result.model_copy(update={"state": "quotes"})
    if nearest and not result.claims:
        result.quotes = nearest
    return result.model_copy(update={"found": bool(result.claims), "state": "written"})


class _Quoter:
    """Sorts hits into what holds at the time that a question asks of, and what is history."""

    def __init__(self, searcher: Searcher, question: str, filters: Filters) -> None:
        self._searcher, self._question = searcher, question
        self.asked = asked = searcher.understand(question)
        self._until = until = min(filters.until, asked.as_of or filters.until)
        self.filters = filters._replace(until=until)
        self._day = min(until, asked.period.last if asked.period else until).isoformat()

    def is_history(self, hit: Hit) -> bool:
        return bool(hit.superseded_on) and not hit.date <= self._day < str(hit.superseded_on)

    def current(self, query: str) -> list[Hit]:
        """Search more widely for what holds, also for the question in other words."""
        hits = self._searcher.search(query, _WIDELY, self.filters)
        hits = with_news_of_memories(self._searcher, hits, self.filters)
        return [hit for hit in distinct(hits) if not self.is_history(hit)]

    def first_quotes(self, hits: list[Hit]) -> Answer:
        """They start where their turns do, since a word's time takes reading its transcript."""
        first = self._answer(hits[:_NEAREST], found=False, times_words=False)
        return first.model_copy(update={"state": "writing"})

    def best_quotes(self, hits: list[Hit]) -> Answer:
        relevant = _relevant(hits, self.asked.terms)
        return self._answer(relevant, any(_is_answer(hit, self.asked.terms) for hit in relevant))

    def _answer(self, hits: list[Hit], found: bool, times_words: bool = True) -> Answer:
        vault, terms = self._searcher.vault, self.asked.terms
        current = [hit for hit in hits if not self.is_history(hit)]
        known = max((hit.date for hit in current if hit.kind == "memory"), default=None)

        def decided_on(hit: Hit) -> str:
            is_later = known and hit.kind == "minutes" and hit.date > known
            return hit.date if (hit.kind == "memory" or is_later) and hit.date <= self._day else ""

        current.sort(key=decided_on, reverse=True)
        past = sorted(filter(self.is_history, hits), key=lambda hit: hit.date)
        return Answer(
            question=self._question,
            found=found,
            as_of=None if self._until == date.max else self._until.isoformat(),
            quotes=_quotes(NumberedSources(vault, current[:MOST_QUOTES], times_words), terms),
            history=_quotes(NumberedSources(vault, past[-MOST_QUOTES:], times_words), terms),
        )


def _ask_model(
    searcher: Searcher,
    question: str,
    hits: list[Hit],
    quoter: _Quoter,
    chat: ChatSettings,
    gate: Gate,
) -> tuple[Iterator[Claim | None], list[Citation]]:
    """Return the claims as they come, and the quotes to show if there is none."""
    from echo_notes.models.llm.client import ChatModel

    model = ChatModel("chat", chat, gate, f"{len(hits[:MOST_SOURCES])} passages", lambda: False)
    if not chat.row.self_hosted:
        sources = NumberedSources(searcher.vault, hits[:MOST_SOURCES])
        return _cited_claims(sources, quoter.asked.text, model), []
    scored = in_both_languages(searcher, model, question, quoter.current)
    scored = with_changed_answers(searcher, scored, quoter.filters)
    in_chinese = is_chinese(quoter.asked.topic)
    claims = short_answers(searcher.vault, model, choose_readings(scored), in_chinese)
    return claims, nearest_quotes(searcher.vault, scored)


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
    is_cited_line = hit.kind == "minutes" and hit.start_s is not None
    is_same_second = is_cited_line and abs((hit.start_s or 0) - (other.start_s or 0)) < 1
    return bool(is_most_of_it or said in known or is_same_second)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, folded(text)))


def _is_answer(hit: Hit, terms: list[str]) -> bool:
    """Whether a hit answers. The less sure the reranker is, the more shared words it takes."""
    share = shared_terms(f"{hit.plain} {hit.follows}", terms) / len(terms)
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


def _cited_claims(
    sources: NumberedSources, question: str, model: "ChatModel"
) -> Iterator[Claim | None]:
    """Let a large model read all the sources at once. None is a claim that none supports."""
    from echo_notes.core.templating import render_prompt

    instructions = render_prompt(__package__, "answer", most=MOST_CLAIMS)
    material = "\n".join(fitting([question, *source_rows(sources)], model.room(instructions)))
    model.protect(material)
    claims = with_retries(lambda: model.ask(instructions, material, _Reply)).value.claims
    for draft in list({claim.text: claim for claim in claims if claim.text}.values())[:MOST_CLAIMS]:
        yield check_draft(sources, draft)

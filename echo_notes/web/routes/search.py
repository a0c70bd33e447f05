"""Search, and answers with citations."""

import re
from collections.abc import Sequence

from fastapi import APIRouter, Response
from markupsafe import Markup

from echo_notes import api
from echo_notes.core.outcome import Outcome
from echo_notes.search.answering import distinct
from echo_notes.search.words import query_terms
from echo_notes.web.visit import Text, Visit

router = APIRouter(prefix="/search")
_HITS = 30


@router.get("")
def search_page(visit: Visit, q: str = "") -> Response:
    return visit.page("search", query=q)


@router.post("")
def search(
    visit: Visit, q: Text, speaker: Text = "", kind: Text = "", since: Text = "", until: Text = ""
) -> Response:
    speakers, kinds = ([own] if own.strip() else [] for own in (speaker, kind))
    with visit.site.recall() as recall:
        hits = distinct(recall.search(q, _HITS, speakers, since, until, kinds=kinds))
    terms = query_terms(q)
    return visit.fragment("parts/hits", hits=hits, marked=lambda text: _marked(text, terms))


@router.post("/ask")
def ask(visit: Visit, q: Text, until: Text = "") -> Response:
    with visit.site.recall() as recall:
        return visit.fragment("parts/answer", answer=recall.ask(q, until))


@router.post("/index")
def index(visit: Visit) -> Response:
    root = visit.site.root
    visit.site.jobs.add("index", "", lambda: [Outcome(source=".", index=api.index(root))])
    return visit.done()


def _marked(text: str, terms: Sequence[str]) -> Markup:
    choices = "|".join(map(re.escape, sorted(terms, key=len, reverse=True))) or "(?!)"
    parts = re.split(f"(?i)(?<![a-z])({choices})", text)
    return Markup().join(
        Markup("<mark>%s</mark>") % part if place % 2 else part for place, part in enumerate(parts)
    )

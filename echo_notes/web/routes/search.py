"""Search, and answers with citations."""

import re
from collections.abc import Sequence

from fastapi import APIRouter, Response
from markupsafe import Markup

from echo_notes.search.answering import Answer, distinct
from echo_notes.search.keywords import query_terms
from echo_notes.search.periods import in_order
from echo_notes.web.context import Context, Text
from echo_notes.web.rendering import render
from echo_notes.web.streaming import Send, streamed

router = APIRouter(prefix="/search")
_HITS = 30


@router.get("")
def search_page(ctx: Context, q: str = "", ask: bool = False, until: str = "") -> Response:
    return ctx.page("search", query=q, asks=ask, until=until)


@router.post("")
def search(
    ctx: Context, q: Text, speaker: Text = "", kind: Text = "", since: Text = "", until: Text = ""
) -> Response:
    speakers, kinds = ([own] if own.strip() else [] for own in (speaker, kind))
    with ctx.state.recall() as recall:
        hits = distinct(recall.search(q, _HITS, speakers, *in_order(since, until), kinds=kinds))
    terms = query_terms(q)
    return ctx.fragment("parts/hits", hits=hits, marked=lambda text: _marked(text, terms))


@router.post("/ask")
def ask(ctx: Context, q: Text, until: Text = "") -> Response:
    def work(send: Send) -> None:
        def show(answer: Answer) -> None:
            send({"html": render(ctx.request, "parts/answer", answer=answer)})

        with ctx.state.recall() as recall:
            show(recall.ask(q, until, on_update=show))

    return streamed(ctx.request, work)


@router.post("/index")
def index(ctx: Context) -> Response:
    ctx.state.jobs.add("index")
    return ctx.done()


def _marked(text: str, terms: Sequence[str]) -> Markup:
    choices = "|".join(map(re.escape, sorted(terms, key=len, reverse=True))) or "(?!)"
    parts = re.split(f"(?i)(?<![a-z])({choices})", text)
    return Markup().join(
        Markup("<mark>%s</mark>") % part if place % 2 else part for place, part in enumerate(parts)
    )

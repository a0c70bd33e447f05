"""`index`, `search`, `ask`, `brief` and `mcp`."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import echo_notes
from echo_notes.cli.recordings import Yes
from echo_notes.cli.terminal import JsonOption, VaultOption, Words, show, show_notice
from echo_notes.core.errors import UsageError
from echo_notes.engine.spawn import start_executor_early

if TYPE_CHECKING:
    from echo_notes.search.answering import Answer
    from echo_notes.search.api import Recall
    from echo_notes.search.searcher import Hit

app = typer.Typer()

Several = Annotated[
    list[str] | None, typer.Option(metavar="TEXT", help="May be given several times.")
]
Since = Annotated[str | None, typer.Option("--since", "--from", metavar="DATE")]
Until = Annotated[str | None, typer.Option("--until", "--to", "--as-of", metavar="DATE")]
# A query may start with a dash.
_TEXT_FIRST = {"ignore_unknown_options": True}
_SHOWN_CHARACTERS = 300


@app.command()
def index(
    force: Annotated[bool, typer.Option("--force", help="Make it all anew.")] = False,
    yes: Yes = False,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Bring the search index up to date, vectors included."""
    start_executor_early()
    done = echo_notes.index(vault, force, yes).model_dump()
    text = "Passages: {passages:,}. Files changed: {changed:,}. New vectors: {embedded:,}."
    skipped = f" Skipped: {', '.join(done['skipped'][:10])}." if done["skipped"] else ""
    show(as_json, done, text.format_map(done) + skipped)


@app.command(context_settings=_TEXT_FIRST)
def search(
    query: Words = None,
    limit: Annotated[int, typer.Option("--limit", metavar="N")] = 10,
    stdin: Annotated[bool, typer.Option("--stdin", help="Read one query a line.")] = False,
    speaker: Several = None,
    since: Since = None,
    until: Until = None,
    date: Annotated[str | None, typer.Option("--date", help="A day, month or year.")] = None,
    folder: Several = None,
    tag: Several = None,
    kind: Annotated[
        list[str] | None, typer.Option(metavar="note|transcript|minutes|memory")
    ] = None,
    rerank: Annotated[bool, typer.Option("--rerank", help="Slower, and better.")] = False,
    yes: Yes = False,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find paragraphs and turns, by keywords or by a question."""
    if stdin == (query is not None):
        raise UsageError("Give a query, or --stdin with one query a line.")
    recall = echo_notes.Recall(vault, consent=yes, follows_changes=False)
    filters = speaker or (), since or date, until or date, folder or (), tag or (), kind or ()
    if not stdin:
        hits = recall.search(_text(query), limit, *filters, rerank)
        show(as_json, [hit.model_dump() for hit in hits], _listed(hits))
        return
    recall.search("", limit, *filters)  # so that a wrong option is named once
    status = 0
    for line in sys.stdin.buffer:
        try:
            hits = recall.search(line.decode("utf-8-sig", "replace"), limit, *filters, rerank)
        except UsageError as error:
            show_notice(f"Error: {error}")
            hits, status = [], 1
        found = json.dumps([hit.model_dump() for hit in hits]) if as_json else None
        show(False, None, found or f"{_listed(hits)}\n")
        sys.stdout.flush()
    raise typer.Exit(status)


@app.command(context_settings=_TEXT_FIRST)
def ask(
    question: Words = None,
    as_of: Annotated[
        str | None, typer.Option(metavar="DATE", help="Answer from what was known then.")
    ] = None,
    yes: Yes = False,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """Answer a question from the vault, with quotes and seconds."""
    recall = echo_notes.Recall(vault, consent=yes)
    printer = _AnswerPrinter(recall)
    answer = recall.ask(
        _text(question), as_of, on_update=(lambda _: None) if as_json else printer.update
    )
    show(as_json, answer.model_dump(), printer.rest(answer))


@app.command()
def brief(
    name: Words = None,
    person: Annotated[str | None, typer.Option("--person", "--project", metavar="NAME")] = None,
    since: Since = None,
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a new file, not to stdout.")
    ] = None,
    vault: VaultOption = None,
    as_json: JsonOption = False,
) -> None:
    """One cited page on a person or project: meetings, decisions, open actions and questions."""
    recall = echo_notes.Recall(vault)
    made = recall.brief(person or _text(name), since)
    if output:
        recall.save(made, output)
    show(as_json, made.model_dump(), "" if output else recall.markdown(made).rstrip())


@app.command()
def mcp(vault: VaultOption = None, as_json: JsonOption = False) -> None:
    """Serve search and memory to an agent, over stdio."""
    from echo_notes.mcp.server import serve

    serve(vault)


class _AnswerPrinter:
    """Prints the first quotes as a notice, and each claim as soon as it has been checked."""

    def __init__(self, recall: "Recall") -> None:
        self._recall, self._printed = recall, ""
        self._wants_quotes = recall.settings.chat.has_model

    def update(self, answer: "Answer") -> None:
        if answer.claims:
            text = self._recall.markdown(answer.model_copy(update={"history": [], "dropped": 0}))
            show(False, None, text.removeprefix(self._printed).rstrip())
            sys.stdout.flush()
            self._printed = text
        elif self._wants_quotes and answer.quotes:
            self._wants_quotes = False
            show_notice(self._recall.markdown(answer.model_copy(update={"found": True})))

    def rest(self, answer: "Answer") -> str:
        return self._recall.markdown(answer).removeprefix(self._printed).rstrip()


def _text(words: list[str] | None) -> str:
    for word in (words or ())[1:]:
        if word.startswith("--") and word.isascii():
            raise UsageError(
                f"There is no option {word}. If it is text, put all the text in quotes."
            )
    return " ".join(words or ())


def _listed(hits: list["Hit"]) -> str:
    from echo_notes.core.strings import clock, one_line

    lines = []
    for hit in hits:
        second = None if hit.start_s is None else clock(hit.start_s)
        history = hit.superseded_on and f"superseded on {hit.superseded_on}"
        about = filter(None, [hit.date, hit.kind, hit.speaker, second, history])
        text = one_line(hit.plain)
        text = text if len(text) <= _SHOWN_CHARACTERS else f"{text[:_SHOWN_CHARACTERS]}…"
        lines += [f"{hit.path}:{hit.line} ({', '.join(about)})", f"    {text}"]
    return "\n".join(lines) or "Nothing was found."

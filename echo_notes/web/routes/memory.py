"""Approved memory: by person, project, topic and time, as a context package, and its names."""

from collections import Counter
from typing import Annotated, Literal

from fastapi import APIRouter, Body, Query, Response

from echo_notes.core.strings import as_list
from echo_notes.memory.store.claim import SubjectType
from echo_notes.memory.store.entry import Entry
from echo_notes.web.context import Context, Flag, Text
from echo_notes.web.markdown import as_html
from echo_notes.web.rendering import link
from echo_notes.web.timelines import chart

router = APIRouter(prefix="/memory")
View = Literal["timeline", "people", "projects", "topics"]
Type = Annotated[SubjectType, Body()]
_A_PAGE, _MOST_DRAWN = 100, 500


@router.get("")
def memory(
    ctx: Context,
    view: View = "timeline",
    name: str = "",
    as_of: str = "",
    page: Annotated[int, Query(ge=1)] = 1,
) -> Response:
    if not ctx.has_memory:
        return ctx.page("no_memory", section="memory")
    known = ctx.memory.known_on(as_of)
    counts = Counter(filter(None, (_filed_under(view, entry) for entry in known)))
    name = name if name in counts else next(iter(dict(counts.most_common(1))), "")
    own = [
        entry for entry in known if view == "timeline" or _filed_under(view, entry) == name != ""
    ]
    return ctx.page(
        "memory",
        view=view,
        name=name,
        as_of=as_of,
        groups=sorted(counts.items(), key=lambda group: group[0].casefold()),
        chart=chart(own[-_MOST_DRAWN:], as_of),
        entries=own[::-1][(page - 1) * _A_PAGE : page * _A_PAGE],
        page=page,
        has_more=page * _A_PAGE < len(own),
    )


@router.get("/context")
def context_form(ctx: Context, project: str = "", person: str = "", until: str = "") -> Response:
    if not ctx.has_memory:
        return ctx.page("no_memory", section="memory")
    return ctx.page("context", view="context", project=project, person=person, as_of=until)


@router.post("/context")
def context(
    ctx: Context,
    projects: Text,
    people: Text,
    since: Text,
    until: Text,
    budget: Annotated[int, Body()],
    include_private: Flag,
    saves: Flag = False,
) -> Response:
    filters = as_list(projects), as_list(people), since, until
    made = ctx.memory.context(*filters, budget, include_private, preview=not saves)
    body = as_html(ctx.vault, made.path or "", made.text)
    return ctx.fragment("parts/package", package=made, body=body)


@router.post("/init")
def init(ctx: Context, name: Text, role: Text, goal: Text) -> Response:
    ctx.memory.init(name, role, goal)
    return ctx.done(go="/review")


@router.post("/extract")
def extract(ctx: Context) -> Response:
    ctx.state.jobs.add("extract")
    return ctx.done()


@router.post("/reset")
def reset(ctx: Context, id: Text, stays: Flag = False) -> Response:
    ctx.memory.reset(id)
    return ctx.done("undone", go="" if stays else link("/review", id=id))


@router.get("/add")
def add_form(ctx: Context) -> Response:
    if not ctx.has_memory:
        return ctx.page("no_memory", section="memory")
    return ctx.page("add_memory", names=ctx.memory.names(), kinds=ctx.memory.kinds())


@router.post("/add")
def add(ctx: Context, text: Text, subject: Text, type: Type, kind: Text, date: Text) -> Response:
    ctx.memory.add(text, subject, type, kind, date)
    return ctx.done("saved", go="/memory")


@router.get("/names")
def names(ctx: Context) -> Response:
    if not ctx.has_memory:
        return ctx.page("no_memory", section="memory")
    return ctx.page("names", view="names", as_of="", names=ctx.memory.names())


@router.post("/merge")
def merge(ctx: Context, type: Type, name: Text, other: Text) -> Response:
    """File `name` under `other`, which renames it if that one is new."""
    ctx.memory.alias(other, name, type=type)
    return ctx.done("saved")


@router.post("/part")
def part(ctx: Context, type: Type, name: Text) -> Response:
    ctx.memory.unalias(name, type=type)
    return ctx.done("saved")


@router.post("/apart")
def keep_apart(ctx: Context, name: Text, other: Text) -> Response:
    ctx.memory.keep_apart(name, other)
    return ctx.done("saved")


def _filed_under(view: View, entry: Entry) -> str:
    if view == "topics":
        return entry.topic or entry.category
    is_own = view == ("projects" if entry.subject_type == "project" else "people")
    return entry.subject if is_own else ""

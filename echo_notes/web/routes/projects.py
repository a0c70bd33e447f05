"""Projects: filing meetings under them, threads, open actions and the form for a report."""

from fastapi import APIRouter, Response

from echo_notes.core.progress import warn
from echo_notes.projects.api import Projects
from echo_notes.projects.threads import OpenActions, UnknownNameError
from echo_notes.search.focus import FocusType
from echo_notes.search.periods import in_order
from echo_notes.web.context import Context, Flag, Text

router = APIRouter(prefix="/projects")


@router.get("")
def overview(ctx: Context) -> Response:
    projects = Projects(ctx.state.root)
    shown = {"counts": projects.counts(), "suggestions": projects.suggestions()}
    return ctx.page("projects/list", has_memory=ctx.has_memory, **shown)


@router.get("/hint")
def hint(ctx: Context, path: str) -> Response:
    """Suggest a project for one meeting. Its page asks for this once it is shown."""
    suggestions = Projects(ctx.state.root).suggestions()
    found = (own for own in suggestions if path in [held.transcript for held in own.meetings])
    if not (suggestion := next(found, None)):
        return ctx.done(html="")
    return ctx.fragment("projects/hint", path=path, suggestion=suggestion)


@router.post("/assign")
def assign(ctx: Context, project: Text, paths: Text) -> Response:
    files = [ctx.transcript(path).file for path in paths.splitlines()]
    Projects(ctx.state.root).assign(project, *files)
    return ctx.done("saved")


@router.post("/rename")
def rename(ctx: Context, project: Text, name: Text) -> Response:
    Projects(ctx.state.root).rename(project, name)
    return ctx.done("saved")


@router.get("/thread")
def thread(
    ctx: Context,
    name: str = "",
    type: FocusType | None = None,
    project: str = "",
    since: str = "",
    until: str = "",
) -> Response:
    projects, (since, until) = Projects(ctx.state.root), in_order(since, until)
    try:
        made = projects.thread(name, type, project, since, until) if name.strip() else None
    except UnknownNameError:
        made = None
    query = {"name": name, "project": project, "since": since, "until": until}
    return ctx.page("projects/thread", thread=made, query=query, projects=projects.counts())


@router.get("/actions")
def actions(ctx: Context, project: str = "", person: str = "", overdue: bool = False) -> Response:
    projects = Projects(ctx.state.root)
    try:
        found = projects.actions(project, person.strip(), overdue)
    except UnknownNameError as error:
        warn(str(error))
        found = OpenActions(actions=[], omitted=0)
    query = {"project": project, "person": person, "overdue": overdue}
    return ctx.page("projects/actions", found=found, projects=projects.counts(), **query)


@router.post("/update")
def update(ctx: Context, id: Text, accept: Flag = False) -> Response:
    Projects(ctx.state.root).answer(id, accept)
    return ctx.done("saved")


@router.get("/report")
def report_form(ctx: Context, project: str = "") -> Response:
    return ctx.page("projects/report", projects=Projects(ctx.state.root).counts(), project=project)

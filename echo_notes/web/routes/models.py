"""The models of this machine, and the example with which a new user tries them."""

from typing import Annotated
from urllib.parse import urlsplit

from fastapi import APIRouter, Body, Header, Response

from echo_notes.core.errors import UsageError
from echo_notes.models.store import model_cache
from echo_notes.setup.first_steps import add_example
from echo_notes.setup.models import list_models, remove_models
from echo_notes.web.context import Context, Text
from echo_notes.web.routes.settings import controls

router = APIRouter()


@router.get("/settings/models")
def page(ctx: Context) -> Response:
    network = controls(ctx.settings, ["models.mirror", "network.proxy"])
    return ctx.page("settings/models", models=list_models(), network=network, cache=model_cache())


@router.post("/models/download")
def download(
    ctx: Context,
    ticked: Annotated[dict[str, bool], Body()],
    referer: Annotated[str, Header()] = "/",
) -> Response:
    if not (names := [name for name, is_ticked in ticked.items() if is_ticked]):
        raise UsageError("Tick the models to download.")
    ctx.state.jobs.add("download", "", *names)
    return ctx.done(go=urlsplit(referer).path)  # to the top of the page, where the progress shows


@router.post("/models/remove")
def remove(ctx: Context, name: Text) -> Response:
    remove_models([name])
    return ctx.done()


@router.post("/example")
def example(ctx: Context) -> Response:
    path = add_example(ctx.vault)
    ctx.state.jobs.add("process", path, path)
    return ctx.done(go="/")

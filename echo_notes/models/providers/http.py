"""One request to a provider. It is never repeated here: retries belong to its caller."""

import asyncio
import ssl
from dataclasses import replace
from functools import cache
from typing import Any

import httpx
from socksio import SOCKSError

from echo_notes.core.proxies import proxy_url
from echo_notes.models.providers.endpoint import Endpoint
from echo_notes.models.providers.replies import HttpReply, no_reply


def request(
    endpoint: Endpoint, method: str, path: str, timeout_s: float, **content: Any
) -> HttpReply:
    """Send a request, and raise unless the reply is a success whose body is a JSON object."""

    async def send() -> httpx.Response:
        # One limit for the whole request: a trickle of bytes would reset a read timeout.
        async with (
            asyncio.timeout(timeout_s),
            httpx.AsyncClient(**client_options(endpoint)) as http,
        ):
            return await http.request(method, f"{endpoint.base_url}{path}", **content)

    if endpoint.key:
        content.setdefault("headers", {"Authorization": f"Bearer {endpoint.key}"})
    try:
        response = asyncio.run(send())
    except TimeoutError:
        raise no_reply(endpoint, timeout_s) from None
    except (httpx.HTTPError, SOCKSError):
        raise no_reply(endpoint) from None
    reply = HttpReply(endpoint, response.status_code, response.headers, response.content)
    reply.require_success()
    return reply


def client_options(endpoint: Endpoint) -> dict[str, Any]:
    return {
        "timeout": None,
        "follow_redirects": False,  # content goes to the address that the user set, and no other
        "trust_env": False,
        "proxy": proxy_url(endpoint.base_url),
        "verify": _certificates(),
    }


@cache
def _certificates() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def chat(endpoint: Endpoint, timeout_s: float, **fields: Any) -> HttpReply:
    root = replace(endpoint, base_url=endpoint.base_url.removesuffix("/v1"))
    body = {"model": endpoint.model, "stream": False, **fields}
    return request(root, "POST", "/api/chat", timeout_s, json=body)


def preload(endpoint: Endpoint, timeout_s: float) -> None:
    """Have Ollama load the model, by sending a chat without messages."""
    chat(endpoint, timeout_s, messages=[], keep_alive="5m")

"""A chat model that cites as a faithful one would, and a look at a conversation's last reply."""

import re
from contextlib import contextmanager

from tests.support.chat_server import ChatServer, turns_of

BUDGET = "We decided to set the budget at 12,000 dollars."


def material_of(request):
    return turns_of(request)[-1][1]


def number_of(request, words):
    """Of the source that holds these words."""
    return re.search(rf"(?m)^\[(\d+)\] .*{re.escape(words)}", material_of(request))[1]


def citing_the_budget(request):
    return f"The budget is set at 12,000 dollars [{number_of(request, '12,000')}]."


@contextmanager
def chat_model(monkeypatch, converse=lambda request: "Fine.", **settings):
    with ChatServer(tokens=settings.get("context_tokens", 32_768)) as server:
        server.converse = converse
        for name, value in server.environment("chat", **settings).items():
            monkeypatch.setenv(name, value)
        yield server


def reply_of(saved):
    return saved.conversation.turns[-1].reply

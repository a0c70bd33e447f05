"""A loopback server in the place of the embedded model, lent as another process would lend it."""

import os
from contextlib import contextmanager

from echo_notes.core.settings.providers import CHAT
from echo_notes.models.llm.lending import Loan, lend, loan_name
from tests.support.chat_server import ChatServer
from tests.support.loopback import KEY


def local_settings(home):
    """Of a model file that is there, and that cannot be loaded."""
    (file := home / "small.gguf").write_bytes(b"GGUF")
    return {"provider": "local", "model": str(file)}


def use_local(home, monkeypatch):
    for key, value in local_settings(home).items():
        monkeypatch.setenv(f"ECHO_NOTES_CHAT__{key.upper()}", value)


def embedded_model(home, monkeypatch, answer):
    """`answer(instructions, material)` gives the model's text."""
    use_local(home, monkeypatch)
    return lent_model(home / "small.gguf", answer)


@contextmanager
def lent_model(file, answer):
    with ChatServer(answer=answer) as server:
        server.model = file.name
        name = loan_name(file, CHAT["local"].context_tokens)
        server.owner = lend(name, Loan(address=server.url, key=KEY, pid=os.getpid()))
        try:
            yield server
        finally:
            server.owner.release()

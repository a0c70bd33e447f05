import pytest

from echo_notes.core.settings import Settings

FILE = "owner/repository/model.gguf"


@pytest.mark.parametrize(
    ("sections", "provider"),
    [
        ({}, "local"),
        ({"analysis": {"provider": "deepseek"}}, "local"),
        ({"analysis": {"provider": " Builtin"}}, "builtin"),
        ({"analysis": {"provider": "builtin"}, "chat": {"provider": "local"}}, "local"),
        ({"chat": {"provider": "builtin"}}, "builtin"),
    ],
)
def test_chat_uses_the_embedded_model_unless_the_user_does_without(sections, provider):
    assert Settings(**sections).chat.provider == provider


def test_chat_shares_the_local_model_of_the_minutes_unless_it_has_its_own():
    analysis = {"model": FILE, "context_tokens": 4096}
    shared = Settings(analysis=analysis).chat
    assert (shared.model, shared.context_tokens) == (FILE, 4096)
    assert Settings(analysis=analysis, chat={"model": "auto"}).chat.model == "auto"
    assert Settings(analysis=analysis, chat={"provider": "ollama"}).chat.model != FILE
    assert Settings(analysis={"provider": "deepseek", "model": "any"}).chat.model == "auto"

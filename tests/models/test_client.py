import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from echo_notes.core.errors import EchoNotesError, TooMuchError, TransientError, UsageError
from echo_notes.core.settings import ChatSettings
from echo_notes.core.settings.providers import CHAT
from echo_notes.models.llm.answers import read_answer
from echo_notes.models.llm.client import ChatModel
from echo_notes.models.llm.windows import windows
from echo_notes.models.providers.replies import KeyRefusedError
from tests.support.chat_server import ChatServer, prompt_of
from tests.support.loopback import KEY, Response, error
from tests.support.notes import transcript_of
from tests.support.stages import OPEN_GATE

REMOTE = [provider for provider, row in CHAT.items() if not row.is_embedded]
PROTOCOLS = ["custom-openai-compatible", "openai-official", "anthropic"]


class Echo(BaseModel):
    said: str


@pytest.fixture(autouse=True)
def key(home, monkeypatch):
    monkeypatch.setenv("ECHO_NOTES_ANALYSIS__API_KEY", KEY)


def echoing(provider="custom-openai-compatible"):
    return ChatServer(provider, lambda instructions, material: {"said": material})


def ask(server, material="the quokka plan", **settings):
    chosen = ChatSettings(**server.settings(**settings))
    model = ChatModel("analysis", chosen, OPEN_GATE, "a note", lambda: False)
    return model.ask("Answer in JSON.", material, Echo)


@pytest.mark.parametrize("provider", REMOTE)
def test_every_preset_gets_an_answer(provider):
    with echoing(provider) as server:
        answer = ask(server)
    assert answer.value.said == "the quokka plan"
    assert answer.trace_id == f"trace-{len(server.requests)}"
    assert prompt_of(server.requests[-1]) == ("Answer in JSON.", "the quokka plan")


@pytest.mark.parametrize(
    ("provider", "effort", "field", "value"),
    [
        ("custom-openai-compatible", "high", "reasoning_effort", "high"),
        ("openai-official", "low", "reasoning", {"effort": "low"}),
        ("deepseek", "none", "thinking", {"type": "disabled"}),
        ("aliyun-bailian", "medium", "enable_thinking", True),
    ],
)
def test_reasoning_effort_is_sent_in_the_vendors_form(provider, effort, field, value):
    with echoing(provider) as server:
        ask(server, reasoning_effort=effort)
    assert server.requests[0].json[field] == value


@pytest.mark.parametrize("provider", PROTOCOLS)
def test_headers_that_the_shell_holds_for_other_programs_are_not_sent(provider, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "gateway-secret")
    for vendor in "OPENAI", "ANTHROPIC":
        headers = "X-Gateway: gateway-secret\nAuthorization: Bearer gateway-secret"
        monkeypatch.setenv(f"{vendor}_CUSTOM_HEADERS", headers)
    with echoing(provider) as server:
        ask(server)
    assert "gateway-secret" not in str(dict(server.requests[0].headers))


def test_anthropic_gets_room_to_think():
    with echoing("anthropic") as server:
        ask(server, reasoning_effort="high")
    assert server.requests[0].json["thinking"]["type"] != "disabled"


@pytest.mark.parametrize("provider", PROTOCOLS)
@pytest.mark.parametrize(
    ("response", "cause", "kind"),
    [
        (error(401, f"Bad key {KEY}"), "refused the key", KeyRefusedError),
        (error(429, "No money", "insufficient_quota"), "quota or balance", EchoNotesError),
        (error(404, "quokka", "model_not_found"), "has no model test-model", EchoNotesError),
        (error(429, "Slow down", retry_after="2"), "limiting requests", TransientError),
        (Response(b"<html>quokka</html>", 502), "error page", TransientError),
        (Response(b"<html>Sign in</html>"), "web page", EchoNotesError),
        (Response(b""), "empty reply", TransientError),
        (Response(b'{"choices": [{"mess'), "cut-off", TransientError),
        (Response({"error": "Unexpected endpoint"}), "base_url", EchoNotesError),
    ],
)
def test_a_failure_is_named_once_without_key_or_content(provider, response, cause, kind):
    with echoing(provider) as server, pytest.raises(EchoNotesError, match=cause) as raised:
        server.fault = lambda request: response
        ask(server)
    assert type(raised.value) is kind
    assert KEY not in str(raised.value) and "quokka" not in str(raised.value)
    assert len(server.requests) == 1


@pytest.mark.parametrize("provider", PROTOCOLS)
def test_a_reply_that_hit_the_token_limit_is_not_used(provider):
    with echoing(provider) as server, pytest.raises(TooMuchError, match="cut its reply off"):
        server.is_cut_off = True
        ask(server)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty reply"),
        ('```json\n{"said": "half', "cut-off or wrong JSON"),
        ('{"said": "' + "and then again " * 40 + '"}', "loop"),
    ],
)
def test_an_unusable_answer_fails_visibly(text, cause):
    with ChatServer(answer=lambda *_: text) as server, pytest.raises(EchoNotesError, match=cause):
        ask(server)


def test_a_stalled_connection_ends_at_the_timeout():
    with echoing() as server, pytest.raises(TransientError, match="stalled"):
        server.fault = server.stall
        ask(server, timeout_s=0.3)


def test_the_time_limit_is_final():
    with echoing() as server, pytest.raises(EchoNotesError, match="time limit") as raised:
        server.fault = server.stall
        ask(server, time_limit_s=0.3)
    assert not isinstance(raised.value, TransientError)


def test_a_missing_key_sends_nothing(monkeypatch):
    monkeypatch.delenv("ECHO_NOTES_ANALYSIS__API_KEY")
    with echoing("deepseek") as server, pytest.raises(UsageError, match="keys set analysis deep"):
        ask(server)
    assert not server.requests


def test_a_redirect_is_not_followed():
    with echoing() as server, echoing() as other, pytest.raises(EchoNotesError, match="base_url"):
        server.fault = lambda _: Response(b"", 307, {"Location": f"{other.url}/chat/completions"})
        ask(server)
    assert not other.requests


@given(
    said=st.text(),
    wrapping=st.sampled_from(
        [
            "@",
            "```json\n@\n```",
            "Here you are:\n```\n@\n```\nAnything else?",
            '<think>Perhaps {"said": "a draft"}, or {not json}</think>\n@',
        ]
    ),
)
def test_json_is_found_however_it_is_wrapped(said, wrapping):
    text = wrapping.replace("@", Echo(said=said).model_dump_json())
    assert read_answer(text, Echo) == Echo(said=said)


@given(
    lengths=st.lists(st.integers(1, 300), min_size=1, max_size=20),
    max_bytes=st.integers(1500, 5000),
)
def test_windows_fit_and_leave_out_no_word(lengths, max_bytes):
    turns = [[f"词{turn}x{n}" for n in range(length)] for turn, length in enumerate(lengths)]
    transcript = transcript_of(*(f"Ana: {' '.join(words)}" for words in turns))
    cut = windows(transcript, "notes", max_bytes, 24_000)
    assert all(len(window.text.encode()) <= max_bytes for window in cut)
    sent = {word for window in cut for word in window.text.split()}
    assert sent >= {word for words in turns for word in words}

from threading import Event

import pytest
from hypothesis import given
from hypothesis import strategies as st

from echo_notes.core.errors import EchoNotesError, TransientError
from echo_notes.core.settings import ChatSettings, PrivacySettings
from echo_notes.models.gate import Gate, WithheldError
from echo_notes.models.llm.client import ChatModel
from echo_notes.models.llm.messages import Message, Tool
from echo_notes.models.redaction import Redactor
from tests.support.chat_server import Call, ChatServer, images_of, tools_of, turns_of
from tests.support.loopback import KEY, error

PROTOCOLS = ["custom-openai-compatible", "openai-official", "anthropic"]
ANSWER = "We ship on Friday. 周五发布。"
HELLO = [Message("user", "When?")]


@pytest.fixture(autouse=True)
def key(home, monkeypatch):
    monkeypatch.setenv("ECHO_NOTES_CHAT__API_KEY", KEY)


def model_of(server, **privacy):
    gate = Gate(PrivacySettings(**privacy))
    return ChatModel("chat", ChatSettings(**server.settings()), gate, "a chat", lambda: False)


@pytest.mark.parametrize("provider", [*PROTOCOLS, "minimax"])
def test_an_answer_is_heard_while_it_is_written(provider):
    heard, has_begun, was_early = [], Event(), []
    earlier = [Message("user", "Hi", images=(b"\x89PNG",)), Message("assistant", "Hello")]
    with ChatServer(provider, lambda *_: ANSWER) as server:
        late = 7 if provider == "minimax" else 2  # it reasons first
        server.before_piece = lambda n: n == late and was_early.append(has_begun.wait(30))
        response = model_of(server).converse(
            "Help.", earlier + HELLO, on_text=lambda piece: (heard.append(piece), has_begun.set())
        )
    assert "".join(heard) == response.text == ANSWER
    assert was_early == [True]
    assert response.input_tokens and not response.is_cut_off
    [request] = server.requests
    assert turns_of(request) == [("user", "Hi"), ("assistant", "Hello"), ("user", "When?")]
    assert images_of(request) == [b"\x89PNG"]


@pytest.mark.parametrize("on_text", [None, len])
@pytest.mark.parametrize("provider", PROTOCOLS)
def test_a_tool_is_asked_for_and_its_result_sent_back(provider, on_text):
    tools = [Tool("look_up", "Finds a day.", {"type": "object", "properties": {}})]
    with ChatServer(provider, lambda *_: Call("look_up", {"what": "发布"})) as server:
        model = model_of(server)
        asking = model.converse("Help.", HELLO, tools, on_text).message
        [call] = asking.calls
        assert (call.name, call.arguments) == ("look_up", {"what": "发布"})
        server.converse = lambda request: turns_of(request)[-1][1]
        result = Message("tool", "Friday", answers=call)
        for sent in (asking, Message("assistant", "", calls=asking.calls)):
            assert model.converse("Help.", [*HELLO, sent, result], tools, on_text).text == "Friday"
    assert tools_of(server.requests[0]) == ["look_up"]


@pytest.mark.parametrize("provider", PROTOCOLS)
def test_a_stream_that_hits_the_token_limit_is_marked_as_cut_off(provider):
    with ChatServer(provider, lambda *_: ANSWER) as server:
        server.is_cut_off = True
        assert model_of(server).converse("Help.", HELLO, on_text=len).is_cut_off


@pytest.mark.parametrize("provider", PROTOCOLS)
def test_a_stream_that_breaks_off_is_never_taken_for_whole(provider):
    def hang_up(number):
        if number == 2:
            raise ConnectionError

    with ChatServer(provider, lambda *_: ANSWER) as server:
        server.before_piece = hang_up
        try:
            assert model_of(server).converse("Help.", HELLO, on_text=len).is_cut_off
        except TransientError as failure:
            assert "no whole answer" in str(failure)


@pytest.mark.parametrize("provider", PROTOCOLS)
def test_a_refused_stream_names_the_cause(provider):
    with ChatServer(provider) as server, pytest.raises(EchoNotesError, match="refused the key"):
        server.fault = lambda _: error(401, "Bad key")
        model_of(server).converse("Help.", HELLO, on_text=len)


def test_the_listener_can_stop_an_answer():
    with ChatServer(answer=lambda *_: ANSWER) as server, pytest.raises(ZeroDivisionError):
        model_of(server).converse("Help.", HELLO, on_text=lambda _: 1 / 0)


def test_a_conversation_is_redacted_and_its_stream_restored():
    heard, said = [], "Write to ana@example.com"
    with ChatServer(answer=lambda _, material: material) as server:
        model = model_of(server, redact=True)
        response = model.converse("Help.", [Message("user", said)], on_text=heard.append)
    assert "".join(heard) == response.text == said
    assert [b"ana@" in request.body for request in server.requests] == [False]


def test_a_picture_is_not_sent_while_redaction_is_on():
    picture = Message("user", "See", images=(b"\x89PNG",))
    with ChatServer() as server, pytest.raises(WithheldError, match="picture"):
        model_of(server, redact=True).converse("Help.", [picture])
    assert not server.requests


@given(
    words=st.lists(st.sampled_from(["Ana", " RED ", "[", "] ", "R", "."])), size=st.integers(1, 9)
)
def test_placeholders_are_restored_wherever_a_stream_is_cut(words, size):
    redactor, heard = Redactor(["Ana"]), []
    hidden = redactor.hide("".join(words))
    with redactor.restoring(heard.append) as restore:
        for start in range(0, len(hidden), size):
            restore(hidden[start : start + size])
    assert "".join(heard) == redactor.restore(hidden)

"""Each kind of client through a real proxy, past it on loopback, and with a dead one."""

import pytest

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.settings import AnalysisSettings, LiveSettings
from echo_notes.models import hub
from echo_notes.models.llm.client import ChatModel
from echo_notes.models.llm.messages import Message
from echo_notes.models.providers.endpoint import Endpoint
from echo_notes.models.providers.http import request
from echo_notes.notes.atomic.sources.fetching import fetch
from live.streaming import StreamingRecogniser
from tests.support.chat_server import ChatServer
from tests.support.hub import only_hub
from tests.support.live_servers import DeepgramServer
from tests.support.loopback import KEY, LoopbackServer, Response
from tests.support.proxy import behind_proxy, dead_address, proxy
from tests.support.stages import OPEN_GATE


class Site(LoopbackServer):
    def respond(self, request):
        if request.path == "/article":
            return Response(b"Quokkas smile.", headers={"Content-Type": "text/plain"})
        return Response({"said": "Quokkas smile."})


@pytest.fixture(params=["download", "provider", "chat", "websocket", "article"])
def client(request, tmp_path, monkeypatch):
    """A server's address, and a function that uses that server at the address that it is given."""
    monkeypatch.setenv("ECHO_NOTES_ANALYSIS__API_KEY", KEY)
    monkeypatch.setenv("ECHO_NOTES_LIVE__API_KEY", KEY)
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.setattr("time.sleep", lambda _: None)

    def download(url):
        monkeypatch.setenv("ECHO_NOTES_MODELS__MIRROR", url)
        name = f"{len(server.files)}.bin"
        server.files[f"maker/model/{name}"] = b"weights"
        assert hub.download("maker/model", name).read_bytes() == b"weights"

    def chat(url):
        settings = AnalysisSettings(**server.settings(base_url=url))
        model = ChatModel("analysis", settings, OPEN_GATE, "", lambda: False)
        assert model.converse("Answer.", [Message("user", "Hello")]).text

    start, use = {
        "download": (lambda: only_hub(tmp_path, monkeypatch), download),
        "provider": (Site, _post),
        "chat": (lambda: ChatServer(answer=lambda *_: "Hello."), chat),
        "websocket": (DeepgramServer, _connect),
        "article": (Site, lambda url: fetch(f"{url}/article")),
    }[request.param]
    with start() as server:
        yield server.url, use


def _post(url):
    assert request(Endpoint("transcription", "far", "", url), "POST", "/", 60).json["said"]


def _connect(url):
    StreamingRecogniser(LiveSettings(provider="deepgram", base_url=url), "en").try_key()


@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_a_proxy_serves_other_hosts_and_never_loopback(client, scheme, monkeypatch):
    url, use = client
    with proxy() as between:
        monkeypatch.setenv("http_proxy", f"{scheme}://{between.address}")
        use(url)
        assert not between.hosts
        use(behind_proxy(url, "far"))
    assert set(between.hosts) == {"far.test"}


def test_a_dead_proxy_is_named_without_its_password(client, monkeypatch):
    url, use = client
    with dead_address() as address, pytest.raises(EchoNotesError) as raised:
        monkeypatch.setenv("http_proxy", f"socks5://ana:secret@{address}")
        use(behind_proxy(url, "far"))
    assert f"The proxy {address} does not answer, so far.test is out" in str(raised.value)
    assert "change http_proxy" in str(raised.value) and "secret" not in str(raised.value)


def test_a_proxy_that_hangs_up_is_named(client, monkeypatch):
    url, use = client
    with proxy() as between, pytest.raises(EchoNotesError, match="from http_proxy, may be the"):
        monkeypatch.setenv("http_proxy", f"socks5://{between.address}")
        use(url.replace("127.0.0.1", "refused.invalid"))

"""The main job where the network is out of the ordinary: behind a proxy, and absent."""

from tests.support.chat_server import ChatServer
from tests.support.proxy import behind_proxy, dead_address, proxy
from tests.support.speech import speak, write_audio
from tests.support.speech_server import SpeechServer

REPORT = "Please send the report."


def empty_caches(folder):
    return {"ECHO_NOTES_MODEL_CACHE": str(folder / "models"), "HF_HUB_CACHE": str(folder / "hub")}


def test_a_socks_proxy_serves_the_providers_and_not_the_engine(cli, vault):
    write_audio(vault.path("a.wav"), speak(REPORT))
    with proxy() as between, SpeechServer() as speech, ChatServer() as chat:
        env = speech.environment(base_url=behind_proxy(speech.url, "speech")) | chat.environment()
        env |= {"all_proxy": f"socks5://{between.address}", "http_proxy": "", "no_proxy": ""}
        [outcome] = cli.json("process", "a.wav", env=env)
    assert outcome["analyses"] == {"work-minutes": "written"} and chat.requests
    assert "ship quokka" in vault.path(outcome["transcript"]).read_text("utf-8")
    assert set(between.hosts) == {"speech.test"}


def test_carried_models_need_no_hub(cli, vault, tmp_path):
    write_audio(vault.path("a.wav"), speak(REPORT))
    names = "whisper-tiny", "segmentation"
    cli.run("models", "download", *names)
    cli.run("models", "export", tmp_path / "stick", *names)
    with dead_address() as address:
        env = empty_caches(tmp_path) | {"ECHO_NOTES_MODELS__MIRROR": f"http://{address}"}
        cli.run("models", "import", tmp_path / "stick", env=env)
        result = cli.run("process", "a.wav", env=env)
    assert "Could not download" not in result.stderr
    assert "the report" in vault.path("a/a.transcript.md").read_text("utf-8")

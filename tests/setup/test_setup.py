"""Settings, keys, `doctor`, and taking over from the Obsidian plugin."""

import json

import pytest

import echo_notes
from echo_notes.core.errors import EchoNotesError, UsageError
from echo_notes.core.progress import answering, listening
from echo_notes.minutes.template_store import TemplateStore
from echo_notes.models.keys import find_key, keys_for_engine
from echo_notes.setup.doctor import check_setup
from tests.support import keyring_file
from tests.support.chat_server import ChatServer
from tests.support.loopback import KEY
from tests.support.notes import files_holding, write
from tests.support.speech_server import SpeechServer

PLUGIN_FILE = ".obsidian/plugins/echo-notes/data.json"
PLUGIN = {
    "outputStrategy": "custom-folder",
    "customOutputFolder": "转写",
    "insertStyle": "callout",
    "copyLanguage": "zh",
    "autoTranscribeOnAudioLink": True,
    "apiKey": KEY,
    "offlineTranscription": {
        "provider": "siliconflow",
        "baseUrl": "https://speech.invalid",
        "model": "TeleAI/TeleSpeechASR",
        "language": "auto",
    },
    "analysisEnabled": True,
    "analysisProvider": "groq",
    "analysisBaseUrl": "https://chat.invalid/v1",
    "analysisModel": "big",
    "defaultAnalysisTemplateId": "custom-1",
    "analysisTemplates": [
        {"id": "study-notes", "name": "学习", "enabled": False, "customPrompt": "## Mine\nShort."},
        {"id": "custom-1", "name": "Board", "prompt": "Be brief.\n## Decisions\n## Votes"},
    ],
}


@pytest.fixture
def without_devices(monkeypatch):
    """Spares the doctor the process that lists the inputs, and the speaker model."""
    monkeypatch.setattr("echo_notes.setup.doctor.chosen_inputs", list)
    monkeypatch.setenv("ECHO_NOTES_SPEAKERS__ENABLED", "false")


def test_settings_keep_comments_and_the_environment_wins(home, monkeypatch):
    path = home / "settings.toml"
    path.write_bytes("\ufeff# mine\r\n[notes]\r\nlanguage = 'zh-CN'\r\n".encode())
    echo_notes.config("analysis.provider", " DeepSeek ")
    monkeypatch.setenv("ECHO_NOTES_ANALYSIS__MODEL", "other")
    settings = echo_notes.config()
    assert (settings["notes.language"], settings["analysis.model"]) == ("zh", "other")
    assert settings["analysis.provider"] == "deepseek" and "# mine" in path.read_text()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("analysis.api_key", KEY),
        ("analysis.base_url", f"https://me:{KEY}@chat.invalid"),
        ("transcription.provider", "nobody"),
        ("transcription.workers", "many"),
    ],
)
def test_a_wrong_setting_is_refused_and_not_saved(home, name, value):
    before = (home / "settings.toml").read_text()
    with pytest.raises(UsageError, match=name) as raised:
        echo_notes.config(name, value)
    assert KEY not in str(raised.value) and (home / "settings.toml").read_text() == before


@pytest.mark.parametrize(
    ("text", "cause"), [("[notes", "Not valid TOML"), ("version = 9", "newer")]
)
def test_a_damaged_or_newer_settings_file_is_not_overwritten(home, text, cause):
    (home / "settings.toml").write_text(text)
    with pytest.raises(EchoNotesError, match=cause):
        echo_notes.config("notes.language", "en")
    assert (home / "settings.toml").read_text() == text


def test_another_provider_does_not_inherit_the_address():
    echo_notes.config("analysis.provider", "deepseek")
    echo_notes.config("analysis.base_url", "https://proxy.invalid/v1")
    echo_notes.config("analysis.provider", "kimi")
    assert "moonshot" in echo_notes.config()["analysis.base_url"]


def test_keys_are_apart_by_purpose_and_provider(cli, home, tmp_path):
    keyring = keyring_file.environment(tmp_path)
    cli.run("keys", "set", "analysis", "deepseek", input=f"{KEY}\r\n", env=keyring)
    assert cli.json("keys", env=keyring) == [
        {"purpose": "analysis", "provider": "deepseek", "source": "keyring"}
    ]
    with ChatServer("deepseek") as server:

        def models(purpose, status, **settings):
            env = keyring | server.environment(purpose, api_key="", **settings)
            return cli.run("providers", "models", purpose, status=status, env=env)

        assert models("analysis", 0).stdout.split() == ["other-model", "test-model"]
        assert "no memory key" in models("memory", 2).stderr
        assert "no analysis key" in models("analysis", 2, provider="kimi").stderr
    assert not files_holding(home, KEY)
    assert cli.json("keys", "delete", "analysis", "deepseek", env=keyring)["deleted"]
    assert KEY not in cli.run("keys", "set", "analysis", KEY, status=2).stderr
    without = cli.run("keys", "set", "analysis", "kimi", input=KEY, status=1)
    assert "ECHO_NOTES_ANALYSIS__API_KEY" in without.stderr


def test_the_engine_gives_a_key_to_no_provider_chosen_later(monkeypatch):
    monkeypatch.setenv("ECHO_NOTES_ANALYSIS__API_KEY", KEY)
    handed_over = keys_for_engine({"analysis": "deepseek"})
    monkeypatch.delenv("ECHO_NOTES_ANALYSIS__API_KEY")
    for name, value in handed_over.items():
        monkeypatch.setenv(name, value)
    assert (find_key("analysis", "deepseek"), find_key("analysis", "kimi")) == (KEY, None)


@pytest.mark.usefixtures("without_devices")
@pytest.mark.parametrize("provider", ["anthropic", "volcengine-agentplan"])
def test_doctor_sends_nothing_unless_told_to_connect(vault, monkeypatch, provider):
    with SpeechServer() as speech, ChatServer(provider, lambda *_: "Hi") as chat:
        for name, value in (speech.environment(api_key="wrong") | chat.environment()).items():
            monkeypatch.setenv(name, value)
        assert "failed" not in {check.status for check in check_setup(vault.root, False)}
        assert not speech.requests and not chat.requests
        [failed] = [check for check in check_setup(vault.root, True) if check.status == "failed"]
    assert failed.name == "transcription" and "refused the key" in failed.detail
    assert [request.status for request in chat.requests] == [200]


def test_doctor_names_each_fault(cli, vault):
    write(vault, "Echo Notes/Templates/mine.md", "No sections.")
    checks = cli.json("doctor", status=1, env={"ECHO_NOTES_ANALYSIS__PROVIDER": "kimi"})
    assert [check["name"] for check in checks if check["status"] == "failed"] == [
        "vault",
        "analysis",
    ]


def test_providers_shows_real_limits(cli):
    rows = {row["id"]: row for row in cli.json("providers") if "transcription" in row["purposes"]}
    assert rows["aliyun-bailian"]["max_s"] == 300 and rows["mosi"]["speakers"]


def test_init_takes_the_plugins_layout_but_not_its_addresses(vault, home):
    write(vault, PLUGIN_FILE, "\ufeff" + json.dumps(PLUGIN))
    notices = []
    with listening(notices.append):
        echo_notes.init(vault.root)
    settings = echo_notes.config()
    assert [
        settings[f"notes.{name}"] for name in ("output_folder", "insert_style", "language")
    ] == [*("转写", "callout", "zh")]
    assert (settings["transcription.provider"], settings["analysis.base_url"]) == ("local", "")
    said = " ".join(notice.text for notice in notices)
    assert "would overwrite" in said and "--adopt-providers" in said and KEY not in said
    board, study = map(
        TemplateStore(vault).load, (settings["analysis.default_template"], "study-notes")
    )
    assert [(s.heading, s.kind) for s in board.sections] == [
        *(("Decisions", "decisions"), ("Votes", None))
    ]
    assert "Be brief." in board.task and "Short." in study.task and not study.enabled


def test_init_adopts_the_providers_that_are_confirmed(vault, home):
    write(vault, PLUGIN_FILE, json.dumps(PLUGIN))
    mine = write(vault, "Echo Notes/Templates/custom-1.md", "## Mine")
    with answering(lambda question: "https://speech.invalid/v1" in question):
        echo_notes.init(vault.root, "en")
    settings = echo_notes.config()
    assert settings["transcription.model"] == "TeleAI/TeleSpeechASR"
    assert (settings["analysis.provider"], settings["notes.language"]) == ("builtin", "en")
    echo_notes.init(vault.root, adopt_providers=True)
    assert echo_notes.config()["analysis.provider"] == "custom-openai-compatible"
    assert mine.read_text() == "## Mine" and not files_holding(home, KEY)


def test_damaged_plugin_settings_are_reported(vault):
    write(vault, PLUGIN_FILE, '{"outputStrategy": ')
    with pytest.raises(EchoNotesError, match="plugin's settings are damaged"):
        echo_notes.init(vault.root)


@pytest.mark.parametrize(
    ("folder", "used"), [(" 记忆/Mine/", "记忆/Mine"), ("../out", "Echo Memory")]
)
def test_memory_goes_into_the_plugins_folder(vault, folder, used):
    write(vault, PLUGIN_FILE, json.dumps({"memoryRootFolder": folder}))
    echo_notes.init(vault.root)
    assert echo_notes.Memory(vault.root).init("Ana")["folder"] == used


@pytest.mark.usefixtures("without_devices")
def test_doctor_says_which_plugin_makes_play_links_seek(vault):
    def finding():
        return next(c for c in check_setup(vault.root, False) if "Media Extended" in c.detail)

    assert finding().status == "ok" and "install Obsidian's plugin" in finding().detail
    write(vault, ".obsidian/plugins/media-extended/manifest.json", "{}")
    assert "is installed" in finding().detail


@pytest.mark.usefixtures("without_devices")
def test_doctor_names_damaged_memory(vault):
    echo_notes.Memory(vault.root).init("Ana")
    write(vault, "Echo Memory/02 Memory Candidates/cut off.md", "")
    [failed] = [check for check in check_setup(vault.root, False) if check.status == "failed"]
    assert "cut off.md" in failed.detail

import pytest
from hypothesis import given
from hypothesis import strategies as st

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.progress import listening
from echo_notes.core.settings import PrivacySettings
from echo_notes.core.settings.loading import environment_overrides, load_settings, settings_path
from echo_notes.models.gate import Gate, WithheldError
from echo_notes.models.providers.endpoint import Endpoint
from echo_notes.models.redaction import Redactor
from tests.support.chat_server import ChatServer
from tests.support.loopback import KEY
from tests.support.meeting import six_sentences
from tests.support.notes import saved_transcript, vtt, write
from tests.support.speech_server import SpeechServer
from tests.support.stages import AGREEING, analysed, lines_of, transcribed

BACKGROUND = Gate(PrivacySettings(), background=True)
SECRETS = [
    *("ana@example.com", "+44 20 7946 0958", "138 0013 8000", "(415) 555-0132", "$12,000"),
    *("11010519900307123X", "4111 1111 1111 1111", "50万元", "€3.5 million", "221 Baker Street"),
    "北京市朝阳区建国路88号",
]


@pytest.fixture(autouse=True)
def keys(home, monkeypatch):
    monkeypatch.setenv("ECHO_NOTES_ANALYSIS__API_KEY", KEY)
    monkeypatch.setenv("ECHO_NOTES_TRANSCRIPTION__API_KEY", KEY)


@pytest.mark.parametrize(
    "flag",
    [
        "---\necho_notes_private: true\n---\n",
        "\ufeff---\r\nEcho_Notes_Private: Yes\r\n---\r\n",
        "---\ntags: [Echo-Notes-Private]\n---\n",
        "#echo-notes-private\n",
        "---\necho_notes_private: true\nbroken: [\n---\n",
    ],
)
def test_no_background_job_uploads_a_private_notes_recording(vault, flag):
    write(vault, "Diary.md", f"{flag}![[{six_sentences(vault)}]]\n")
    with SpeechServer() as server, pytest.raises(WithheldError, match="private"):
        transcribed(vault, "call.flac", gate=BACKGROUND, **server.settings())
    assert not server.requests


def test_a_transcript_stays_private_after_its_note_is_gone(vault):
    write(vault, "a.vtt", vtt("Ana: We decided to leave."))
    note = write(vault, "Diary.md", "#echo-notes-private\n![[a.vtt]]\n")
    file = transcribed(vault, "a.vtt", "Diary.md").file
    note.unlink()
    vault.clear_listing()
    with ChatServer() as server:
        with pytest.raises(WithheldError):
            analysed(file, gate=BACKGROUND, **server.settings())
        assert not server.requests
        assert analysed(file, gate=BACKGROUND) == "written"
        assert analysed(file, gate=AGREEING, **server.settings()) == "written"


def test_a_background_job_sends_what_is_not_private(vault):
    write(vault, "Note.md", "---\necho_notes_private: false\n---\n![[meeting.vtt]]\n")
    file = saved_transcript(vault, "Ana: We decided to leave.", note="Note.md")
    with ChatServer() as server:
        assert analysed(file, gate=BACKGROUND, **server.settings()) == "written"


def test_confirmation_comes_once_and_before_the_first_upload(vault):
    questions, answers = [], [False, True]
    gate = Gate(
        PrivacySettings(confirm_uploads=True),
        confirm=lambda question: questions.append(question) or answers.pop(0),
    )
    with SpeechServer() as server:
        with pytest.raises(WithheldError, match="--yes"):
            transcribed(vault, six_sentences(vault), gate=gate, **server.settings())
        assert not server.requests
        transcribed(vault, "call.flac", gate=gate, **server.settings(chunk_s=6))
    assert len(questions) == 2 and server.url in questions[0] and "call.flac" in questions[0]


@pytest.mark.parametrize(
    ("address", "warned"),
    [
        ("http://nas.invalid/v1", True),
        ("https://nas.invalid/v1", False),
        ("http://[::1]/v1", False),
    ],
)
def test_plain_http_to_another_machine_is_warned_of(address, warned):
    notices = []
    with listening(notices.append):
        Gate(PrivacySettings()).admit(Endpoint("analysis", "ollama", "m", address), "x", bool)
    assert any("not encrypted" in notice.text for notice in notices) == warned


def test_redacted_values_never_leave_and_are_back_in_the_minutes(vault):
    sentence = "We decided to pay Initech $12,000 and mail ana@example.com about it."
    file = saved_transcript(vault, f"Ana: {sentence}")
    gate = Gate(PrivacySettings(redact=True, redact_terms="initech"))
    with ChatServer() as server:
        analysed(file, gate=gate, **server.settings())
    sent = server.requests[0].body.decode().lower()
    assert not any(secret in sent for secret in ("initech", "12,000", "ana@"))
    [line] = lines_of(file, "Decisions")
    assert (line.text.lower(), line.doubts) == (sentence.lower(), ())


@given(st.lists(st.sampled_from([*SECRETS, "we ran 5 km", "会议很好"]), min_size=1))
def test_redaction_hides_each_secret_and_undoes_itself(parts):
    redactor, text = Redactor(), "; ".join(parts)
    hidden = redactor.hide(text)
    assert [part for part in parts if part not in hidden] == [p for p in parts if p in SECRETS]
    assert redactor.restore(hidden) == text


@pytest.mark.parametrize("terms", ['"Initech, 青鸟,4711"', '["Initech", "青鸟", 4711]'])
def test_terms_to_redact_are_a_text_with_commas_or_a_list(terms, tmp_path, monkeypatch):
    monkeypatch.setenv("ECHO_NOTES_HOME", str(tmp_path / "home"))
    settings_path().write_text(f"[privacy]\nredact = true\nredact_terms = {terms}\n")
    hidden = Gate(load_settings().privacy).redactor().hide("Initech calls 4711 青鸟.")
    assert hidden == "[REDACTED_TERM_1] calls [REDACTED_TERM_3] [REDACTED_TERM_2]."


def test_terms_to_redact_never_become_a_runs_parameters(monkeypatch):
    monkeypatch.setenv("ECHO_NOTES_PRIVACY__REDACT_TERMS", "zebrafish")
    with pytest.raises(EchoNotesError, match=r"config set privacy\.redact_terms"):
        environment_overrides()

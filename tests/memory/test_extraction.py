import pytest

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.settings import PrivacySettings
from echo_notes.models.gate import Gate, WithheldError
from echo_notes.speech.imports.intake import find_sources
from echo_notes.vault.transcript_file import TranscriptFile
from tests.support.chat_server import ChatServer, prompt_of
from tests.support.loopback import KEY
from tests.support.memory import edit, extracted, new_memory, page
from tests.support.minute_taker import scripted, stretches_read
from tests.support.notes import saved_transcript, write
from tests.support.stages import analysed

DECISION = "We decided to use Postgres for the billing database."


@pytest.fixture
def memory(vault):
    return new_memory(vault)


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("ECHO_NOTES_MEMORY__API_KEY", KEY)
    with ChatServer() as server:
        yield server


@pytest.fixture
def file(vault, memory):
    lines = "Ana: Hi all, how was the weekend?", f"Ben: {DECISION}"
    return saved_transcript(vault, *lines, path="Atlas sync.vtt", recorded_at="2024-02-29")


def run_log(vault):
    return "".join(log.read_text() for log in page(vault, "logsDir").iterdir())


def test_builtin_stores_speaker_second_and_the_day_of_the_recording(memory, file):
    assert extracted(file) == ("written", 1)
    (entry,) = memory.entries()
    assert (entry.status, entry.subject, entry.quote) == ("pending", "No project", DECISION)
    assert (entry.speaker, entry.start_s, entry.observed_at) == ("Ben", 10, "2024-02-29")
    assert extracted(file, force=True) == ("reused", 1)


def test_chinese_speech_in_a_chinese_workspace(vault):
    memory = new_memory(vault, "zh")
    extracted(saved_transcript(vault, "张伟: 大家好，今天天气不错。", "张伟: 我对花生过敏。"))
    (entry,) = memory.entries()
    assert (entry.subject, entry.quote) == ("张伟", "我对花生过敏。")
    assert entry.candidate.startswith("Echo Memory/02 记忆候选/2026-06-01 ")


def test_only_checked_lines_are_proposed(vault, memory, file, server):
    lines = (
        "Billing will use Postgres.",
        "Lunch will be free.",
        "The billing database will be Postgres 17.",
    )
    server.answer = scripted(decisions="\n".join(lines))
    extracted(file, **server.settings())
    assert "Postgres" not in run_log(vault)
    (entry,) = memory.entries()
    assert (entry.predicate, entry.value) == ("decision (billing)", lines[0])
    assert (entry.quote, entry.speaker, entry.start_s) == (DECISION, "Ben", 10)


def test_by_default_it_draws_on_what_was_read_for_the_minutes(memory, file, server, monkeypatch):
    monkeypatch.setenv("ECHO_NOTES_ANALYSIS__API_KEY", KEY)
    server.answer = scripted(decisions="Billing will use Postgres.")
    analysed(file, **server.settings())
    asked = len(server.requests)
    extracted(file, analysis=server.settings())
    assert [entry.value for entry in memory.entries()] == ["Billing will use Postgres."]
    assert len(server.requests) == asked


def test_a_meeting_without_minutes_is_not_sent_to_their_provider(memory, file, server):
    assert extracted(file, analysis=server.settings()) == ("written", 1) and not server.requests


def test_the_same_input_calls_no_model_again(vault, memory, file, server):
    extracted(file, **server.settings())
    memory.approve(memory.entries()[0].id)
    edit(file.file, "**Ben", "**Benjamin")
    file.file.parent.rename(vault.path("Moved"))
    moved = TranscriptFile(vault, "Moved/Atlas sync.transcript.md")
    assert extracted(moved, **server.settings()) == ("reused", 0)
    assert len(stretches_read(server)) == 1
    assert extracted(moved, force=True, **server.settings()) == ("written", 0)
    assert len(stretches_read(server)) == 2
    assert [(entry.status, entry.also_said) for entry in memory.entries()] == [("approved", [])]


def test_an_edit_of_the_transcript_replaces_what_it_outdates(memory, file):
    extracted(file)
    edit(file.file, "Postgres", "Firebird")
    assert extracted(file) == ("written", 1)
    assert ["Firebird" in entry.value for entry in memory.entries()] == [True]


def test_forty_candidates_an_hour(vault, memory, server):
    decision, filler = "Ben: We decided to keep rule {}.", "Ben: Yes, I had a look at page {}."
    lines = [(filler if n % 9 else decision).format(n) for n in range(450)]  # 8 s each
    extracted(saved_transcript(vault, *lines), **server.settings(chunk_characters=1200))
    assert len(stretches_read(server)) > 14 and len(memory.entries()) == 40
    assert "10 past the limit" in run_log(vault)


def test_a_short_dense_meeting_loses_no_decision(vault, memory):
    tools = [
        f"{first}{last}" for first in "BDKMT" for last in ("olar", "inex", "umo", "avio", "ek")
    ]
    areas = ["billing", "search", "payroll", "login", "shipping"]
    parts = ["database", "queue", "dashboard", "gateway", "backups"]
    matters = [f"{area} {part}" for area in areas for part in parts]
    lines = [
        f"Ben: We decided to use {tool} for the {matter}."
        for tool, matter in zip(tools, matters, strict=True)
    ]
    extracted(saved_transcript(vault, "Ben: Priya is our new head of security.", *lines))
    values = " ".join(entry.value for entry in memory.entries())
    assert [tool for tool in tools if tool not in values] == []


def test_the_time_limit_ends_the_run_and_is_logged(vault, memory, file, server):
    server.fault = server.stall
    with pytest.raises(EchoNotesError, match="time limit"):
        extracted(file, **server.settings(time_limit_s=0.3))
    assert memory.entries() == [] and "failed" in run_log(vault)


def test_the_key_of_analysis_is_not_used(file, server, monkeypatch):
    monkeypatch.delenv("ECHO_NOTES_MEMORY__API_KEY")
    monkeypatch.setenv("ECHO_NOTES_ANALYSIS__API_KEY", KEY)
    with pytest.raises(EchoNotesError, match="memory"):
        extracted(file, **server.settings())
    assert not any(KEY in str(request.headers) for request in server.requests)


def test_what_is_sent_is_redacted(file, server):
    gate = Gate(PrivacySettings(redact=True, redact_terms="Postgres"))
    extracted(file, gate=gate, **server.settings())
    assert "Postgres" not in "".join(prompt_of(server.requests[0]))
    assert len(stretches_read(server)) == 1


def test_a_private_recording_is_not_sent_in_the_background(vault, file, server):
    write(vault, "Diary.md", "#echo-notes-private ![[Atlas sync.vtt]]")
    with pytest.raises(WithheldError):
        extracted(file, gate=Gate(PrivacySettings(), background=True), **server.settings())
    assert not server.requests


def test_our_own_pages_are_never_a_source(vault, memory, file):
    extracted(file)
    memory.approve(memory.entries()[0].id)
    assert [source.note for source in find_sources(vault, [vault.root])] == [None]
    with pytest.raises(EchoNotesError, match="Not a transcript"):
        extracted(TranscriptFile(vault, "Echo Memory/05 Aggregations/Timeline.md"))

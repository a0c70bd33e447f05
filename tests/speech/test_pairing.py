"""A meeting's audio, transcript and chat become one, in whichever order they come."""

import pytest

import echo_notes
from echo_notes.core.progress import listening
from echo_notes.core.settings.features import CalendarSettings
from echo_notes.speech.imports.grouping import as_meetings
from echo_notes.speech.imports.intake import find_sources
from echo_notes.vault.details import name_meeting
from echo_notes.vault.finding import find_all_transcripts
from echo_notes.vault.platform_names import are_of_one_meeting
from tests.support.memory import edit
from tests.support.notes import files_holding, snapshot, vtt, write
from tests.support.stages import analysed, transcribed
from tests.support.systems import symlink
from tests.support.zoom import CHAT, SAID, STEM, zoom_audio, zoom_folder

AUDIO, TEXT = f"{STEM}.m4a", f"{STEM}.transcript.vtt"


def processed(vault, path, **options):
    return transcribed(vault, path, model="tiny", **options).file


def speakers(file):
    read = file.read()
    return [read.speaker_name(turn.speaker_id) for turn in read.utterances]


@pytest.fixture
def notices():
    heard = []
    with listening(lambda progress: progress.done is None and heard.append(progress.text)):
        yield heard


def test_a_zoom_folder_is_one_meeting_and_nothing_is_skipped_silently(vault, tmp_path, notices):
    folder = zoom_folder(tmp_path / "download")
    (folder / "slides.pdf").write_bytes(b"%PDF-")
    (folder / "letter.txt").write_text("Dear Ben, the plan is fine.")
    sources = find_sources(vault, [folder])
    plan = transcribed(vault, sources[0].path, terms=["Prysm"])
    assert not plan.chunks and processed(vault, sources[1].path) == plan.file
    assert len(find_all_transcripts(vault)) == 1 and speakers(plan.file) == ["Ana", "Ben", "Ana"]
    assert plan.file.recording_path() == f"Recordings/{AUDIO}"
    assert "Prysm release" in plan.file.read().utterances[2].text
    assert sorted(path.name for path in vault.path("Recordings").glob("*.*")) == [
        AUDIO, TEXT, f"{STEM}newChat.txt"
    ]  # fmt: skip
    assert all(name in " ".join(notices) for name in ("slides.pdf", "letter.txt", "1080.mp4"))

    analysed(plan.file)
    assert "(Owner: Chen; Due: by Monday" in (page := plan.file.file.read_text())
    assert "— Chen [[#^c12|00:12]]" in page and "Reacted" not in page
    echo_notes.forget(plan.file.file, audio=True, confirm=True)
    assert not files_holding(vault.root, "invoice") and not files_holding(vault.root, "Prism")


def test_audio_that_comes_later_makes_the_edited_transcript_playable(vault):
    write(vault, TEXT, vtt(*SAID))
    file = processed(vault, TEXT)
    analysed(file)
    echo_notes.Editor(file.file).details(title="Launch", date="2026-06-11 09:00")
    edit(file.file, "this morning. ^", "at noon. ^")
    zoom_audio(vault.path(AUDIO))
    assert processed(vault, AUDIO) == file == processed(vault, TEXT)
    read = file.read()
    assert (file.find_recording(), file.title) == (AUDIO, "Launch")
    assert "at noon" in read.utterances[0].text and read.recorded_at.startswith("2026-06-11T09")
    assert f"{AUDIO}#t=10|▶" in file.file.read_text()


@pytest.mark.parametrize(("name", "text"), [(TEXT, vtt(*SAID)), (f"{STEM}.txt", "\n".join(SAID))])
def test_a_transcript_that_comes_later_names_the_speakers(vault, name, text):
    zoom_audio(vault.path(AUDIO))
    file = processed(vault, AUDIO)
    edit(file.file, "Friday", "Thursday")
    words = [turn.text for turn in file.read().utterances]
    write(vault, name, text)
    assert processed(vault, name) == file and speakers(file) == ["Ana", "Ben", "Ana"]
    assert [turn.text for turn in file.read().utterances] == words
    chat = write(vault, f"{STEM}newChat.txt", CHAT)
    [source] = find_sources(vault, [chat])
    assert processed(vault, source.path).chat()[0].name == "Chen"
    before = snapshot(vault.root)
    processed(vault, name)
    assert snapshot(vault.root) == before


def test_shifted_times_give_only_the_names(vault):
    zoom_audio(vault.path(AUDIO))
    write(vault, TEXT, vtt(*SAID).replace("00:00:", "00:05:"))
    file = processed(vault, TEXT)
    assert speakers(file) == ["Ana", "Ben", "Ana"] and file.read().utterances[-1].start_s < 30


def test_a_transcript_of_another_meeting_is_kept_apart_with_a_warning(vault, notices):
    zoom_audio(vault.path(AUDIO))
    write(vault, TEXT, vtt("Ana: The roof of the shed leaks again.", "Ben: Call the builder."))
    assert processed(vault, TEXT).recording_path() == TEXT
    assert "does not say what is heard" in notices[0]


@pytest.mark.parametrize(
    ("first", "second", "is_one"),
    [
        (AUDIO, "GMT20260617-150003_Recording.transcript.vtt", False),
        ("Plan-20260609_150000UTC-Meeting Recording.mp4", "Plan.docx", True),
        ("2026-06-09 15.00.05 Plan 81234567890/audio123456.m4a", "x/chat.txt", False),
        ("Plan/audio1234567.m4a", "Plan/meeting_saved_chat.txt", True),
        ("Plan.mp3", "plan_otter_ai.txt", True),
        ("20260609150000-周会-视频-1.mp4", "20260609150000-周会-逐字稿文本-1.txt", True),
        ("Call 20260609.m4a", "Call 20260610.vtt", False),
    ],
)
def test_names_tell_which_files_may_belong_together(first, second, is_one):
    assert are_of_one_meeting(first, second) == are_of_one_meeting(second, first) == is_one


def test_a_zoom_folder_gives_its_title_and_date(vault, tmp_path):
    (folder := tmp_path / "2026-06-09 15.00.05 Shed planning 81234567890").mkdir()
    (folder / "closed_caption.vtt").write_text(vtt(*SAID))
    file = processed(vault, find_sources(vault, [folder])[0].path)
    name_meeting(file, CalendarSettings())
    assert (file.title, file.read().recorded_at[:19]) == ("Shed planning", "2026-06-09T15:00:05")


@pytest.mark.parametrize(
    ("name", "advice"), [("a.pdf", ".vtt"), ("a.zip", "Unpack"), ("a.xyz", "audio")]
)
def test_an_unsupported_file_is_named_and_stays_out(vault, tmp_path, name, advice):
    (file := tmp_path / name).write_bytes(b"something else")
    [source] = find_sources(vault, [file])
    assert "unsupported" in str(source.error) and advice in str(source.error) and not vault.files


def test_a_link_in_a_property_a_linked_folder_and_a_pasted_note_are_followed(vault, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    symlink(vault.path("Calls"), tmp_path / "elsewhere")
    symlink(vault.path("Calls/loop"), vault.root)
    write(vault, "Calls/call.vtt", vtt(*SAID))
    note = write(vault, "Note.md", '---\naudio: "[[call.vtt]]"\n---\nMine.\n')
    pasted = write(vault, "Pasted.md", "\n".join(SAID))
    sources = find_sources(vault, [note, pasted])
    assert [source.path for source in sources] == ["Calls/call.vtt", "Recordings/Pasted.txt"]
    file = processed(vault, "Calls/call.vtt", note="Note.md")
    assert "call.transcript" in note.read_text() and vault.confined(file.path)
    assert [own.transcript for own in echo_notes.Recall(vault.root).meetings()] == [file.path]


def test_a_file_that_is_only_in_icloud_is_called_that(vault):
    write(vault, "Calls/.call.m4a.icloud", b"bplist")
    paths = [
        write(vault, "Note.md", "![[call.m4a]]"),
        vault.path("Calls/call.m4a"),
        vault.path("Calls"),
    ]
    assert all("Download" in str(find_sources(vault, [path])[0].error) for path in paths)


def test_weekly_exports_of_one_name_each_keep_their_own_chat(vault, tmp_path):
    def brought(week, *names):
        (folder := tmp_path / week).mkdir(exist_ok=True)
        (folder / "weekly.vtt").write_text(vtt(f"Ana: This is {week}.", "Ben: It is."))
        (folder / "weekly_chat.txt").write_text(f"00:00:02\tChen:\tA link for {week}")
        sources = find_sources(vault, [folder / name for name in names])
        (source,) = as_meetings(vault, sources, together=False)
        return processed(vault, source.path, companions=source.companions)

    both = "weekly.vtt", "weekly_chat.txt"
    files = {week: brought(week, *both) for week in ("March", "April")}
    brought("May", "weekly.vtt")
    files |= {"May": brought("May", "weekly_chat.txt"), "June": brought("June", *both)}
    assert all(f"A link for {week}" in file.file.read_text() for week, file in files.items())

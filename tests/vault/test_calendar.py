"""Titles and attendees from an .ics file."""

import os
import time
from datetime import UTC, datetime

import pytest

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.progress import listening
from echo_notes.core.settings.features import CalendarSettings
from echo_notes.vault.calendar import event_at
from echo_notes.vault.details import name_meeting
from tests.support.memory import edit
from tests.support.notes import vtt, write
from tests.support.stages import transcribed

STANDUP = """UID:standup
SUMMARY:Stand-up\\, 站会
DTSTART;TZID=Europe/Berlin:20260105T093000
DTEND;TZID=Europe/Berlin:20260105T100000
RRULE:FREQ=WEEKLY;BYDAY=MO
EXDATE;TZID=Europe/Berlin:20260316T093000
ORGANIZER;CN="Ng, Priya":mailto:priya@example.org
ATTENDEE:MAILTO:Priya@example.org
ATTENDEE;CN=王芳;PARTSTAT=ACCEPTED:mailto:fang@exa
 mple.org
ATTENDEE;CN=Ben;PARTSTAT=DECLINED:mailto:ben@example.org
ATTENDEE;CN=Attic;CUTYPE=ROOM:mailto:attic@example.org
ATTENDEE;CN=Ode, Ben:mailto:ode@example.org
ATTENDEE:mailto:guest@example.org"""
MOVED = """UID:standup
SUMMARY:Late stand-up
RECURRENCE-ID;TZID=Europe/Berlin:20260323T093000
DTSTART;TZID=Europe/Berlin:20260323T150000
DURATION:PT30M"""
OTHERS = [
    "UID:1\nSUMMARY:Holiday\nDTSTART;VALUE=DATE:20260309",
    "UID:2\nSUMMARY:Focus\nDTSTART:20260309T070000Z\nDTEND:20260309T120000Z",
    "UID:3\nSUMMARY:Off\nSTATUS:CANCELLED\nDTSTART:20260310T090000Z\nDTEND:20260310T100000Z",
    "UID:4\nSUMMARY:Outlook\nDTSTART;TZID=China Standard Time:20260311T170000\nDURATION:PT1H",
    "UID:5\nSUMMARY:Floating\nDTSTART:20260312T090000\nDURATION:PT1H",
]
TEXT = "\n".join(
    [
        "BEGIN:VCALENDAR\nVERSION:2.0",
        *(f"BEGIN:VEVENT\n{event}\nEND:VEVENT" for event in (STANDUP, MOVED, *OTHERS)),
        "END:VCALENDAR\n",
    ]
)
TITLE, PEOPLE = "Stand-up, 站会", ["Ng, Priya", "王芳", "Ode, Ben", "guest@example.org"]


@pytest.fixture
def calendar(tmp_path):
    """Its owner is in New York."""
    if not hasattr(time, "tzset"):
        pytest.skip("Windows has no time zone for one process.")
    (file := tmp_path / "work.ics").write_text(TEXT)
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(os.environ, "TZ", "America/New_York")
        time.tzset()
        yield CalendarSettings(file=str(file))
    time.tzset()


def at(moment):
    return datetime.fromisoformat(f"2026-{moment}").replace(tzinfo=UTC)


@pytest.mark.parametrize(
    ("start", "minutes", "title"),
    [
        ("03-09T08:32", 25, TITLE),
        ("03-09T08:24", 0, TITLE),
        ("03-09T10:00", 30, "Focus"),
        ("03-09T15:00", 30, None),
        ("03-30T07:30", 30, TITLE),  # summer time has begun
        ("03-30T08:30", 30, None),
        ("03-16T08:30", 30, None),
        ("03-23T08:30", 30, None),
        ("03-23T14:00", 30, "Late stand-up"),
        ("03-10T09:00", 60, None),
        ("03-11T09:00", 60, "Outlook"),
        ("03-12T13:05", 40, "Floating"),
    ],
)
def test_the_event_at_a_time(calendar, start, minutes, title):
    event = event_at(calendar, at(start), minutes * 60)
    assert (event and event.title) == title


def test_a_file_as_programs_save_it(calendar, tmp_path):
    folded = TEXT.replace("\n", "\r\n").encode().replace("站".encode(), b"\xe7\r\n \xab\x99")
    for content in TEXT.encode("utf-8-sig"), TEXT.encode("utf-16"), folded:
        (tmp_path / "work.ics").write_bytes(content)
        event = event_at(calendar, at("03-09T08:30"), 1800)
        assert (event.title, list(event.attendees)) == (TITLE, PEOPLE)


@pytest.mark.parametrize("text", ["", "<html>Sign in</html>", TEXT[:400]])
def test_a_damaged_calendar_is_reported(calendar, tmp_path, text):
    (tmp_path / "work.ics").write_text(text)
    with pytest.raises(EchoNotesError, match="Export it again"):
        event_at(calendar, at("03-09T08:30"))


def test_a_transcript_gets_what_it_lacks_and_a_bad_calendar_only_warns(vault, calendar, tmp_path):
    write(vault, "2026-03-09 04.31.00.vtt", vtt("Ben: Hello."))
    file, told = transcribed(vault, "2026-03-09 04.31.00.vtt").file, []
    with listening(told.append):
        name_meeting(file, CalendarSettings(file=str(tmp_path / "gone.ics")))
    assert "No such file" in told[0].text and "title" not in file.properties()
    edit(file.file, "type: audio-transcript", "type: audio-transcript\ntitle: Mine")
    name_meeting(file, calendar)
    assert (file.properties()["title"], file.properties()["attendees"]) == ("Mine", PEOPLE)


def test_process_names_a_recording(cli, vault, calendar):
    source = write(vault, "2026-03-09 04.31.00.vtt", vtt("Ben: We decided to ship on Friday."))
    [outcome] = cli.json("process", source, env={"ECHO_NOTES_CALENDAR__FILE": calendar.file})
    assert f'title: "{TITLE}"' in vault.path(outcome["transcript"]).read_text()

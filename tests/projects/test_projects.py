import json
import re

import pytest

from echo_notes import Projects, Recall, report
from echo_notes.core.errors import EchoNotesError, UsageError
from echo_notes.core.progress import listening
from echo_notes.memory.store.series import series_name
from echo_notes.vault.details import read_details
from tests.support.memory import (
    MYSQL,
    POSTGRES,
    Fact,
    approved,
    entry_for,
    meeting,
    new_memory,
    page,
    tick,
)
from tests.support.notes import saved_transcript
from tests.support.stages import analysed

JIRA = Fact("", "decision (tracker)", "We decided to track the work in Jira.")
LINEAR = Fact("", "decision (tracker)", "We decided to move the tickets to Linear.")
PLAN = "Priya Nair: I will write the migration plan by Friday."
QUOTE = "Priya Shah: I will send the quote to Acme by Tuesday."


def held(vault, name, *lines, day="2026-03-02"):
    lines = [*lines, f"Speaker 9: That was {name}."]
    return saved_transcript(vault, *lines, path=f"{name}.vtt", recorded_at=day)


def suggested(projects):
    return {own.project: (own.reasons, len(own.meetings)) for own in projects.suggestions()}


@pytest.mark.parametrize(
    ("title", "series"),
    [
        ("2026-03-09 Atlas weekly sync", "Atlas"),
        ("Atlas design review", "Atlas"),
        ("Weekly: Blue Sky #12", "Blue Sky"),
        ("2026-03-02 IS1008a", "IS1008"),
        ("星河项目周会 2026年3月9日", "星河"),
        ("GMT20260413-140000_Recording.transcript", ""),
        ("Weekly sync 2026-03-09", ""),
    ],
)
def test_the_series_of_a_title(title, series):
    assert series_name(title) == series


def test_a_project_is_suggested_from_series_content_and_people(vault):
    held(vault, "Atlas weekly", "Ana: Hello.", "Ben: Hello.")
    review = held(vault, "Atlas design review", "Ana: Hello.")
    held(vault, "Recording 1", "Kim: Atlas is late.", "Lee: Then Atlas needs more people.")
    held(vault, "Recording 2", "Ana: Hello.", "Ben: Good morning.")
    held(vault, "Borealis kickoff", "Eve: Atlas is done.", "Max: Yes, Atlas is done.")
    held(vault, "Recording 3", "Uma: Hello.", "Vik: Hello.")
    held(vault, "Recording 4", "Uma: Good morning.", "Vik: Hello.")
    held(vault, "Lunch", "Zed: Hello.")
    projects = Projects(vault.root)
    assert suggested(projects) == {
        "Atlas": (["series", "people", "content"], 4),
        "Borealis": (["series"], 1),
        "": (["people"], 2),
    }
    assert projects.counts() == {}
    projects.accept("atlas", name="Titan")
    assert read_details(review).project == "Titan"
    held(vault, "Atlas retro", "Ana: Goodbye.")
    assert suggested(projects)["Titan"] == (["series"], 1)
    projects.assign("", "Borealis kickoff/Borealis kickoff.transcript.md")
    projects.accept()
    with pytest.raises(UsageError, match="both its suggestion and the name"):
        projects.accept("1")
    projects.accept("1", name="Comet")
    assert (projects.counts(), suggested(projects)) == ({"Comet": 2, "Titan": 5}, {})


def test_memory_takes_the_project_and_never_a_file_name(vault):
    memory = new_memory(vault)
    meeting(vault, "2026-03-02", JIRA, title="Atlas weekly")
    meeting(vault, "2026-03-09", LINEAR, title="Atlas design review")
    memory.relate(approved(memory, LINEAR), "supersedes", approved(memory, JIRA))
    assert {entry.subject for entry in memory.entries()} == {"No project"}
    assert not list(page(vault, "projectsDir").iterdir())
    memory.add("We track it on paper", replaces=entry_for(memory, LINEAR).id)
    Projects(vault.root).accept()
    assert [entry.subject for entry in memory.entries()] == ["Atlas"] * 3
    assert memory.context(["Atlas"], preview=True).included == 1
    assert "on paper" in next(page(vault, "projectsDir").iterdir()).read_text()


def test_what_an_earlier_release_filed_by_a_title_keeps_a_telling_or_chosen_name(vault):
    memory = new_memory(vault)
    for number, name in enumerate(["Atlas", "Recording.transcript", "call"], 1):
        meeting(vault, f"2026-03-0{number}", fact := JIRA._replace(value=f"Rule {number} holds"))
        file = vault.path(entry_for(memory, fact).candidate)
        text = file.read_text().replace('"subjectOrigin": "project"', '"subjectOrigin": "meeting"')
        file.write_text(text.replace('"No project"', json.dumps(name)))
    memory.alias("Titan", "call", type="project")
    assert [entry.subject for entry in memory.entries()] == ["Atlas", "No project", "Titan"]


def test_a_thread_is_the_same_in_any_order_of_import(vault, tmp_path):
    other = type(vault)(tmp_path / "other", vault.notes)
    other.root.mkdir()
    said, texts = [("2026-03-02", JIRA), ("2026-03-05", JIRA), ("2026-03-09", LINEAR)], []
    for place, order in (vault, said), (other, said[::-1]):
        memory, projects = new_memory(place), Projects(place.root)
        for day, fact in order:
            analysed(meeting(place, day, fact, title="Atlas weekly"))
            memory.approve(*(entry.id for entry in memory.entries("pending")))
        old, new = (entry.id for entry in memory.entries("approved"))
        memory.relate(new, "supersedes", old)
        projects.accept()
        texts.append(projects.markdown(projects.thread("Atlas")))
    assert texts[0] == texts[1]
    events = projects.thread("jira").events  # a topic, which goes on under another word
    assert [(own.date, own.kind, own.superseded_on) for own in events] == [
        ("2026-03-02", "decided", "2026-03-09"),
        ("2026-03-09", "changed", None),
    ]
    assert [point.text for point in events[1].replaced] == [f"Atlas: {JIRA.value}"]
    assert re.search(r"Instead of: .*Jira\. — Ben \[\[.*03-02\.transcript#\^t0\|00:00", texts[0])
    assert [own.superseded_on for own in projects.thread("jira", until="2026-03-08").events] == [
        None
    ]
    with pytest.raises(EchoNotesError, match="No meeting or memory names salaries"):
        projects.thread("salaries")


def test_a_person_has_only_what_is_theirs_and_overdue_is_shown(vault):
    new_memory(vault)
    analysed(call := held(vault, "Call with Priya Nair", f"Ben: {JIRA.value}", PLAN, QUOTE))
    brief, projects = Recall(vault.root).brief("Priya Nair"), Projects(vault.root)
    assert ([point.owner for point in brief.actions], brief.decisions) == (["Priya Nair"], [])
    assert Recall(vault.root).brief("Priya").actions == []
    assert [(e.kind, e.unreviewed) for e in projects.thread("Ben").events] == [("decided", True)]
    due = [point.due_date for point in projects.actions(overdue=True).actions]
    assert due == ["2026-03-03", "2026-03-06"]
    tick(call.file, "send the quote")
    assert [point.owner for point in projects.actions().actions] == ["Priya Nair"]
    assert [event.done for event in projects.thread("Priya Shah").events] == [True]
    new_memory(vault)
    assert page(vault, "actions").read_text().count("**Overdue**") == 1


def test_a_report_of_one_project_and_quarter(vault):
    memory = new_memory(vault)
    meeting(vault, "2026-01-12", POSTGRES, title="Atlas weekly")
    meeting(vault, "2026-03-09", MYSQL, title="Atlas weekly")
    analysed(meeting(vault, "2026-02-02", LINEAR, title="Borealis weekly"))
    memory.relate(approved(memory, MYSQL), "supersedes", approved(memory, POSTGRES))
    Projects(vault.root).accept()
    made = report(vault=vault.root, period="2026-Q1", project="atlas")
    assert made.markdown == "outputs/reviews/review-2026-01-01-to-2026-03-31-Atlas.md"
    assert sum(bar.meetings for bar in made.week.days) == 2 and len(made.week.days) == 14
    for path in made.markdown, made.html:
        current, _, past = vault.path(path).read_text().partition("No longer true")
        assert "MySQL" in current and "Postgres" in past and "Linear" not in current + past
    year = report(vault=vault.root, since="2026-02-01", until="2026-12-01").week
    assert [bar.meetings for bar in year.days[:3]] == [1, 1, 0]
    for wrong in {"project": "Comet"}, {"until": "2026-03"}, {"week": "last", "period": "2026"}:
        with pytest.raises(UsageError):
            report(vault=vault.root, **wrong)


@pytest.mark.parametrize("has_memory", [True, False])
def test_a_project_without_memories_is_renamed_and_merged(vault, has_memory):
    memory, projects = has_memory and new_memory(vault), Projects(vault.root)
    for name in "Atlas", "Borealis":
        projects.assign(name, held(vault, f"{name} call", "Ana: Hello.").file)
    projects.rename("atlas", "Titan")
    assert projects.counts() == {"Borealis": 1, "Titan": 1}
    projects.rename("Borealis", "Titan")
    assert projects.counts() == {"Titan": 2}
    with pytest.raises(EchoNotesError, match="No project is known as Nope"):
        projects.rename("Nope", "Titan")
    if memory:
        memory.unalias("Borealis", "Atlas")
        memory.alias("Comet", "Atlas")
        found = {own.name: own.meetings for own in memory.names() if own.type == "project"}
        assert found == projects.counts() == {"Borealis": 1, "Comet": 1}


def test_an_unknown_name_is_told_from_one_without_actions(vault):
    projects = Projects(vault.root)
    projects.assign("Atlas", held(vault, "Call", "Ana: Nope, nothing from me.").file)
    assert projects.actions("atlas", "Ana").actions == []
    with pytest.raises(EchoNotesError, match="No project is known as Nope"):
        projects.actions("Nope")
    with pytest.raises(EchoNotesError, match="No meeting or memory names Zed"):
        projects.actions(person="Zed")


def test_filing_meetings_names_the_next_step_once_there_is_something_to_compare(vault, monkeypatch):
    monkeypatch.setenv("ECHO_NOTES_ANALYSIS__PROVIDER", "local")
    new_memory(vault)
    told = []
    for day, fact in ("2026-03-02", JIRA), ("2026-03-09", LINEAR):
        file, heard = meeting(vault, day, fact), []
        with listening(heard.append):
            Projects(vault.root).assign("Atlas", file.file)
        told.append(any("memory extract" in own.text for own in heard))
    assert told == [False, True]


def test_a_thread_lists_a_commitment_once_even_if_it_replaces_another(vault):
    memory = new_memory(vault)
    first, moved = (
        Fact("Ben", "commitment", f"I will write the migration plan by {day}.", "person")
        for day in ("Friday", "Tuesday")
    )
    analysed(meeting(vault, "2026-03-02", first))
    analysed(meeting(vault, "2026-03-09", moved))
    memory.relate(approved(memory, moved), "supersedes", approved(memory, first))
    events = Projects(vault.root).thread("Ben").events
    assert [(own.kind, own.superseded_on, len(own.replaced)) for own in events] == [
        ("action", "2026-03-09", 0),
        ("action", None, 1),
    ]

"""Memory from conversations, and corrections in plain words."""

import re
from datetime import date, datetime, timedelta
from itertools import count
from types import SimpleNamespace

import pytest

from echo_notes.chat.api import Chat
from echo_notes.chat.corrections import CorrectionPreview, day_of_change
from echo_notes.memory.extract.builtin.corrections import action_of, match_correction
from echo_notes.memory.extract.corrections import MemoryChange
from echo_notes.memory.store.entry import Entry
from tests.support.chat_server import ChatServer, prompt_of
from tests.support.conversations import chat_model, reply_of
from tests.support.memory import (
    MYSQL,
    POSTGRES,
    PRIYA,
    Fact,
    approved,
    entry_for,
    meeting,
    new_memory,
    page,
    showing,
)
from tests.support.notes import snapshot

LEADS = Fact("Ana", "responsibility", "I lead the Atlas project", "person", "Ana")
OWNS = Fact("Atlas", "owner", "Ana owns the Atlas roadmap")
LEFT = "I left that project in May"
KNOWN = [
    ("user", "Ana", "responsibility", "I lead the Atlas project"),
    ("project", "Atlas", "owner", "Ana owns the roadmap"),
    ("project", "Atlas", "decision (database)", "We store the invoices in Postgres"),
    ("user", "Ana", "responsibility", "I review the designs for Borealis"),
    ("project", "Borealis", "launch date", "Borealis launches on 3 March"),
    ("person", "Priya Nair", "role", "Priya heads security"),
    ("user", "Ana", "preference", "I prefer short reports"),
    ("person", "王磊", "职责", "王磊负责星河的测试"),
    ("project", "星河", "预算", "星河的预算是五十万"),
]


@pytest.fixture
def memory(vault):
    memory = new_memory(vault)
    meeting(vault, "2026-03-02", LEADS, OWNS, POSTGRES, PRIYA)
    memory.approve(*(entry.id for entry in memory.entries("pending")))
    return memory


@pytest.mark.parametrize(
    ("text", "earlier", "expected"),
    [
        (LEFT, "Who leads Atlas?", ("close", [0, 1])),
        (LEFT, "", "unclear"),
        ("I no longer work on borealis", "", ("close", [3])),
        ("Priya now heads marketing.", "", ("supersede", [5])),
        ("Priya left the company", "", ("close", [5])),
        ("We moved the invoices from Postgres to MySQL", "", ("supersede", [2])),
        ("The Borealis launch was postponed to June", "", ("supersede", [4])),
        ("I finished the Atlas slides", "", ("close", [])),
        ("我五月已经离开那个项目了", "Borealis", ("close", [3])),
        ("Borealis was cancelled last week", "", ("close", [3, 4])),
        ("Please forget that I prefer short reports", "", ("forget", [6])),
        ("王磊已經離職了", "", ("close", [7])),
        ("星河的预算改为八十万", "", ("supersede", [8])),
        ("忘掉星河的预算", "", ("forget", [8])),
        ("I left my umbrella at home", "", ("close", [])),
        ("Who has left Atlas?", "", None),
        ("Now summarise the Atlas decisions", "", None),
        ("王磊离职了吗", "", None),
    ],
)
def test_plain_words_find_the_memories_that_they_mean(text, earlier, expected):
    keys = "subject_type", "subject", "predicate", "value"
    entries = [
        Entry.model_construct(id=number, **dict(zip(keys, row, strict=True)))
        for number, row in enumerate(KNOWN)
    ]
    meant = match_correction(text, earlier, entries, "Ana")
    found = "unclear" if meant.is_unclear else (meant.action, [own.id for own in meant.entries])
    assert (action_of(text) and found) == expected


@pytest.mark.parametrize(
    ("text", "day"),
    [
        (LEFT, "2026-05-31"),
        ("I left Atlas on 3 May 2026", "2026-05-03"),
        ("Atlas was cancelled last week", "2026-07-12"),
        ("Priya now heads marketing, since May", "2026-05-31"),
        ("As of 2026-06-02 the budget is now 9,000", "2026-06-02"),
        ("我五月已经离开那个项目了", "2026-05-31"),
        ("从６月起，预算改为八十万", "2026-06-30"),
        ("I left Atlas in July", None),
        ("I left Atlas in February", None),
        ("The launch is now in June", None),
        ("发布推迟到6月", None),
        ("We cancelled the May 3 workshop", None),
        ("五月的发布会取消了", None),
        ("I will have left Atlas in May", None),
        ("Forget what I said in May", None),
    ],
)
def test_a_correction_holds_from_the_time_that_it_names(text, day):
    entry = Entry.model_construct(id="a", observed_at="2026-03-02", start_s=0)
    preview = CorrectionPreview([MemoryChange.model_construct(action=action_of(text))], [entry])
    assert day_of_change(text, preview, date(2026, 7, 15)) == day


@pytest.mark.parametrize("pause_s", [0, 1])
def test_what_the_user_says_waits_in_the_same_inbox(vault, monkeypatch, pause_s):
    moments = (datetime(2026, 7, 1) + timedelta(seconds=n * pause_s) for n in count())
    clock = SimpleNamespace(now=lambda: next(moments))
    monkeypatch.setattr("echo_notes.chat.conversation.datetime", clock)
    memory, chat = new_memory(vault), Chat(vault.root)
    saved = chat.say("I prefer short written updates.")
    id = saved.conversation.id
    chat.say("Do I prefer long meetings?", id)
    chat.say("/remember The shed key hangs behind the door", id)
    assert "already" in reply_of(chat.say("/remember I prefer short written updates.", id)).text
    pending = memory.entries("pending")
    # What is said within one second has no order.
    liking, key = pending if pause_s else sorted(pending, key=lambda entry: entry.quote)
    assert reply_of(saved).proposed == [liking.id]
    assert (liking.subject_type, liking.speaker, liking.transcript) == ("user", "Ana", saved.page)
    assert key.quote == "The shed key hangs behind the door"
    assert key.value in page(vault, "inbox").read_text() and not showing(vault, "shed key")
    memory.approve(key.id)
    assert reply_of(chat.say("Where does the shed key hang?")).answer.quotes[0].memory


def test_a_memory_model_is_not_believed_about_the_quote(vault, monkeypatch):
    claim = {"subject_type": "person", "predicate": "home", "value": "Lives in Porto"}
    claims = [claim | {"quote": "my flat in Porto"}, claim | {"quote": "a villa in Rome"}]
    memory = new_memory(vault)
    with ChatServer(answer=lambda *_: {"claims": claims}) as model:
        for name, value in model.environment("memory").items():
            monkeypatch.setenv(name, value)
        Chat(vault.root).say("Back at my flat in Porto.")
    assert [(e.subject, e.quote) for e in memory.entries()] == [("Ana", "my flat in Porto")]


def test_a_correction_is_previewed_and_applied_as_far_as_the_user_agrees(vault, memory):
    chat, before = Chat(vault.root), snapshot(vault.path("Echo Memory"))
    saved = chat.say(f"{LEFT} 2026")
    (step,) = reply_of(saved).steps
    assert "as of 2026-05-31" in vault.path(saved.page).read_text()
    changes = [(change.action, change.was) for change in step.work.changes]
    assert changes == [("close", LEADS.value), ("close", OWNS.value)]
    assert snapshot(vault.path("Echo Memory")) == before
    assert reply_of(chat.approve(saved.conversation.id, step.id, [1])).steps[0].status == "done"
    assert not showing(vault, LEADS.value) and showing(vault, OWNS.value) and showing(vault, LEFT)
    assert entry_for(memory, LEADS).superseded_on == "2026-05-31"
    (relation,) = (own for own in memory.relations() if own["status"] == "active")
    memory.revoke(relation["id"])
    assert showing(vault, LEADS.value)


def test_a_preview_does_not_hold_for_memory_that_has_changed_since(vault, memory):
    chat = Chat(vault.root)
    saved = chat.say(LEFT)
    memory.correct(entry_for(memory, OWNS).id, "Ana and Ben own the roadmap")
    before = snapshot(vault.path("Echo Memory"))
    (step,) = reply_of(chat.approve(saved.conversation.id, reply_of(saved).steps[0].id)).steps
    assert step.status == "failed" and "changed since this preview" in step.result
    assert snapshot(vault.path("Echo Memory")) == before


def test_forgetting_a_memory_does_not_bring_back_what_it_replaced(vault, memory):
    meeting(vault, "2026-04-09", MYSQL)
    memory.relate(approved(memory, MYSQL), "supersedes", entry_for(memory, POSTGRES).id)
    chat = Chat(vault.root)
    saved = chat.say("Forget where we store the invoices")
    (step,) = reply_of(saved).steps
    assert [change.was for change in step.work.changes] == [MYSQL.value, POSTGRES.value]
    chat.approve(saved.conversation.id, step.id)
    assert not showing(vault, "invoices")


def test_a_model_words_the_correction_and_cannot_invent_its_target(vault, memory, monkeypatch):
    def converse(request):
        number = re.search(r"\[(\d+)\] Priya", prompt_of(request)[1])[1]
        change = {"action": "supersede", "value": "Priya heads marketing"}
        return {"changes": [change | {"statement": int(number)}, change | {"statement": 99}]}

    with chat_model(monkeypatch, converse):
        chat = Chat(vault.root)
        saved = chat.say("/correct For Priya it's marketing these days")
    (step,) = reply_of(saved).steps
    assert [change.was for change in step.work.changes] == [PRIYA.value]
    chat.approve(saved.conversation.id, step.id)
    (now,) = (e for e in memory.entries("approved", people=["Priya"]) if e.is_shown)
    assert (now.predicate, now.value) == ("role", "Priya heads marketing")
    assert (now.quote, now.relations[0].type) == (step.work.said, "supersedes")

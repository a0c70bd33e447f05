"""`ask` and `brief`."""

import pytest

from echo_notes.core.errors import EchoNotesError
from echo_notes.core.settings import EmbeddingSettings
from echo_notes.core.wording import LABELS
from echo_notes.search.api import Recall
from echo_notes.search.encoder import load_encoder
from echo_notes.search.extractive import load_reader
from echo_notes.vault.details import set_project
from tests.support.chat_server import ChatServer
from tests.support.command import Command
from tests.support.loopback import error
from tests.support.memory import MYSQL, POSTGRES, Fact, approved, meeting, new_memory, tick
from tests.support.notes import saved_transcript, snapshot, write
from tests.support.stages import analysed

DATABASE = "Where do we store the invoices?"
TURN = "[[Atlas weekly/Atlas weekly.transcript#^t10000|00:10]]"
BUDGET = "We decided to set the budget at 12,000 dollars."


@pytest.fixture(autouse=True)
def search_models():
    try:
        load_encoder(EmbeddingSettings().reranker)
        load_reader(EmbeddingSettings().reader)
    except EchoNotesError as problem:
        if "Could not download" not in str(problem):
            raise
        pytest.skip(str(problem))


@pytest.fixture
def memory(vault):
    memory = new_memory(vault)
    analysed(meeting(vault, "2026-03-02", POSTGRES))
    meeting(vault, "2026-04-09", MYSQL)
    memory.relate(approved(memory, MYSQL), "supersedes", approved(memory, POSTGRES))
    return memory


@pytest.fixture
def call(vault):
    lines = [
        "Ana: Welcome to the call.",
        f"Ben: {BUDGET}",
        "Ben: I'll send the quote to Acme by Friday.",
        "Chen: I will write the migration plan by Tuesday.",
    ]
    analysed(file := saved_transcript(vault, *lines, path="Atlas weekly.vtt"))
    return file


@pytest.fixture
def model(monkeypatch):
    with ChatServer() as server:
        for name, value in server.environment("chat").items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.mark.parametrize("question", ["What did we decide about the budget?", "预算定为多少？"])
def test_without_a_model_the_answer_is_the_quote_and_its_second(vault, call, question):
    best = Command(vault.root).run("ask", question).stdout.split("\n")[0]
    assert best.startswith(f"- “{BUDGET}” — Ben {TURN} · 2026-06-01")


def test_it_says_when_the_vault_holds_no_answer(vault, call):
    answer = (recall := Recall(vault.root)).ask("Who won the football match in Madrid?")
    assert not answer.found and recall.markdown(answer) == "The vault holds no answer to this.\n"


def test_memory_comes_first_and_what_it_replaced_is_history(vault, memory):
    write(vault, "2026-05-01 Chat.md", "Maybe we should store the invoices on paper.")
    answer = (recall := Recall(vault.root)).ask(DATABASE)
    assert (answer.quotes[0].kind, answer.quotes[0].quote) == ("memory", MYSQL.value)
    assert [(said.quote, said.superseded_on) for said in answer.history] == [
        (POSTGRES.value, "2026-04-09")
    ]
    assert "Postgres" not in recall.markdown(answer).partition("## History")[0]


@pytest.mark.parametrize("as_of", ["2026-03", None])
def test_as_of_answers_from_what_was_known_then(vault, memory, as_of):
    question = DATABASE if as_of else "Where do we store the invoices, as of March 2026?"
    answer = Recall(vault.root).ask(question, as_of)
    assert [said.quote for said in answer.quotes] == [POSTGRES.value]
    assert not answer.history and answer.as_of == "2026-03-31"


def test_a_question_about_a_month_gets_what_held_then(vault, memory):
    answer = (recall := Recall(vault.root)).ask("Where did we store the invoices in March 2026?")
    assert recall.markdown(answer).startswith(
        f"- Superseded on 2026-04-09: **Atlas · {POSTGRES.predicate}** “{POSTGRES.value}” — Ben [["
    )
    assert not recall.ask("Who is the CEO of Atlas?").found


def test_code_checks_each_claim_of_a_model(vault, call, model):
    claims = [
        ("The budget was set at 12,000 dollars.", "a quote that nobody said"),
        ("The budget was set at 15,000 dollars.", BUDGET),
        ("The office moves to Lisbon.", BUDGET),
        ("预算定为 12,000 美元。", BUDGET),
        ("预算定为 9,000 美元。", BUDGET),
    ]
    said = [{"source": 9, "text": text, "quote": quote} for text, quote in claims]
    model.answer = lambda *_: {"claims": said}
    answer = (recall := Recall(vault.root)).ask("What is the budget?")
    assert [claim.text for claim in answer.claims] == [claims[0][0], claims[3][0]]
    assert {(c.speaker, c.start_s) for claim in answer.claims for c in claim.citations} == {
        ("Ben", 10)
    }
    assert answer.found and answer.dropped == 3 and "Lisbon" not in recall.markdown(answer)
    del said[0], said[2]
    assert recall.markdown(recall.ask("What is the budget?")).startswith("The vault holds no")


@pytest.fixture
def small_model(monkeypatch):
    """It says that it knows, and then says what `replies` has for a word of its material."""

    def answer(instructions, material):
        known = (text for word, text in server.replies.items() if word in material)
        if material.endswith("Yes or no."):
            return "No" if server.doubts and server.doubts in material else "Yes"
        return next(known, "It is not mentioned.")

    with ChatServer("ollama", answer) as server:
        server.doubts = None
        for name, value in server.environment("chat").items():
            monkeypatch.setenv(name, value)
        yield server


def test_the_latest_meeting_answers_first_even_unreviewed(vault, small_model):
    jira = Fact("Atlas", "decision (tracker)", "We track our bugs in Jira")
    memory = new_memory(vault)
    meeting(vault, "2026-03-02", jira)
    approved(memory, jira)
    meeting(vault, "2026-04-09", jira._replace(value="From now on we track our bugs in Linear"))
    small_model.replies = {name: f"Bugs are tracked in {name}." for name in ("Linear", "Jira")}
    updates, recall = [], Recall(vault.root)
    answer = recall.ask("Where do we track our bugs?", on_update=updates.append)
    assert [len(own.claims) for own in updates] == [0, 0, 1, 2] and updates[0].quotes
    now, before = recall.markdown(answer).split("Earlier: ")
    assert now.startswith("Bugs are tracked in Linear.") and "not reviewed" in now
    assert before.startswith("Bugs are tracked in Jira.") and "not reviewed" not in before
    done = Command(vault.root).run("ask", "Where do we track our bugs?")
    assert done.stdout == recall.markdown(answer) and "Linear" in done.stderr


@pytest.mark.parametrize("said", ["The budget is 15,000 dollars.", "The budget is in the safe."])
def test_a_small_model_says_nothing_that_was_not_said(vault, call, small_model, said):
    small_model.replies = {"budget": said}
    answer = Recall(vault.root).ask("What is the budget?")
    assert not (answer.found or answer.claims) and answer.quotes[0].quote == BUDGET


def test_a_later_meeting_counts_though_the_model_doubts_it(vault, small_model):
    for day, name in ("2026-03-02", "Jira"), ("2026-04-09", "Linear"):
        said = f"Ana: We track our bugs in {name}."
        saved_transcript(vault, said, path=f"{name}.vtt", recorded_at=day)
    small_model.replies = {name: f"Bugs are tracked in {name}." for name in ("Linear", "Jira")}
    small_model.doubts = "Linear"
    claims = Recall(vault.root).ask("Where do we track our bugs?").claims
    assert [(own.text, own.is_earlier) for own in claims] == [
        ("Bugs are tracked in Linear.", False),
        ("Bugs are tracked in Jira.", True),
    ]
    small_model.replies["Linear"] = "Bugs are tracked on paper."
    answer = Recall(vault.root).ask("Where do we track our bugs?")
    assert not answer.claims and any("Linear" in said.quote for said in answer.quotes)


def test_a_change_is_found_through_the_name_that_it_drops(vault, small_model):
    first, later = (
        "Ana: Our hosting provider will be Amazon.",
        "Ben: We switch from Amazon to Hetzner.",
    )
    saved_transcript(vault, first, path="first.vtt", recorded_at="2026-03-02")
    saved_transcript(vault, later, path="later.vtt", recorded_at="2026-04-09")
    small_model.replies = {
        name: f"The hosting provider is {name}." for name in ("Hetzner", "Amazon")
    }
    small_model.doubts = "Hetzner"
    claims = Recall(vault.root).ask("Who is our hosting provider?").claims
    assert [own.text for own in claims] == [*small_model.replies.values()]
    small_model.replies["Hetzner"] = small_model.replies["Amazon"]
    assert not Recall(vault.root).ask("Who is our hosting provider?").claims
    moved = Fact("Atlas", "decision (servers)", "We switch from Amazon to Hetzner")
    memory = new_memory(vault)
    meeting(vault, "2026-04-02", moved)
    approved(memory, moved)
    assert Recall(vault.root).ask("Who is our hosting provider?").claims[0].text == moved.value


def test_a_reason_does_not_change_with_a_name_in_it(vault, small_model):
    reason = "The release was late because the audit of Amazon took three weeks."
    saved_transcript(vault, f"Ana: {reason}", path="first.vtt", recorded_at="2026-03-02")
    later = "Ben: We switch from Amazon to Hetzner."
    saved_transcript(vault, later, path="later.vtt", recorded_at="2026-04-09")
    small_model.replies = {"audit": reason}
    claims = Recall(vault.root).ask("Why was the release late?").claims
    assert [own.text for own in claims] == [reason]


@pytest.mark.parametrize(
    ("question", "right", "wrong"),
    [
        ("Who will check the price?", "Ed will check the price.", "Ana will check the price."),
        ("Who will send the quote?", "Ben will send the quote.", "Ana will send the quote."),
    ],
)
def test_the_reader_must_find_the_same_answer(vault, small_model, question, right, wrong):
    said = "Ana: Ed will check the price of the screen.", "Ben: I will send the quote on Friday."
    saved_transcript(vault, *said)
    small_model.replies = {"screen": right}
    assert [own.text for own in Recall(vault.root).ask(question).claims] == [right]
    small_model.replies = {"screen": wrong}
    answer = Recall(vault.root).ask(question)
    assert not answer.claims and right.partition(" ")[2][:-1] in answer.quotes[0].quote


def test_a_chinese_question_is_declined_in_chinese(vault, call):
    answer = (recall := Recall(vault.root)).ask("马德里的足球比赛谁赢了？")
    assert recall.markdown(answer).startswith(LABELS["zh"]["no_answer"])


def test_a_question_in_another_language_is_answered_in_it(vault, call, small_model):
    small_model.replies = {
        "预算是多少": "What is the budget?",
        "译成": "预算是 12,000 美元。",
        "budget": "The budget is 12,000 dollars.",
    }
    (claim,) = Recall(vault.root).ask("预算是多少？").claims
    assert (claim.text, claim.citations[0].quote) == ("预算是 12,000 美元。", BUDGET)


def test_a_translation_that_loses_the_name_is_not_given(vault, small_model):
    saved_transcript(vault, "Ana: We track our bugs in Linear.")
    small_model.replies = {
        "缺陷记在哪里": "Where do we track our bugs?",
        "译成": "缺陷记在线性工具里。",
        "bugs": "Bugs are tracked in Linear.",
    }
    (claim,) = Recall(vault.root).ask("缺陷记在哪里？").claims
    assert (claim.text, claim.translated) == ("Bugs are tracked in Linear.", False)


def test_without_its_model_the_quotes_come_and_say_why(vault, call, monkeypatch, tmp_path):
    (broken := tmp_path / "broken.gguf").write_bytes(b"GGUF")
    env = {"ECHO_NOTES_CHAT__PROVIDER": "local", "ECHO_NOTES_CHAT__MODEL": str(broken)}
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    done = Command(vault.root).run("ask", "What is the budget?")
    assert BUDGET in done.stdout and "only quotes" in done.stdout and "broken.gguf" in done.stderr


def test_a_later_change_is_found_through_the_memory_that_it_replaces(vault):
    aws = Fact("Atlas", "decision (hosting)", "We host the servers on AWS")
    memory = new_memory(vault)
    meeting(vault, "2026-03-02", aws)
    approved(memory, aws)
    said = "Ben: The servers go to Hetzner instead."
    saved_transcript(vault, said, path="later.vtt", recorded_at="2026-03-16")
    quotes = Recall(vault.root).ask("Who is our hosting provider for the servers?").quotes
    assert [own.unreviewed for own in quotes if "Hetzner" in own.quote] == [True]


def test_a_named_project_keeps_other_projects_out(vault):
    for name, amount in ("Atlas", 12), ("Borealis", 40):
        said = f"Ana: We set the budget at {amount},000 dollars."
        set_project(saved_transcript(vault, said, path=f"{amount}.vtt"), name)
    answer = Recall(vault.root).ask("In the Borealis project, what is the budget?")
    assert [said.quote for said in answer.quotes] == ["We set the budget at 40,000 dollars."]


def test_a_word_outranks_the_glossary_and_nonsense_finds_nothing(vault):
    write(vault, "Echo Notes/Glossary.md", "- Geth\n- Besu\n- Teku\n")
    saved_transcript(vault, "Ana: Mm-hmm.", "Ben: We saw that Geth forked away from the others.")
    recall = Recall(vault.root)
    hits = recall.search("Geth")
    assert hits[0].speaker == "Ben" and not any("Besu" in hit.text for hit in hits)
    assert recall.search("xqzvt blorptang") == []


def test_a_busy_provider_is_asked_again(vault, call, model):
    model.fault = lambda request: error(503, "Busy") if request.number == 1 else None
    model.answer = lambda *_: {"claims": [{"source": 1, "text": BUDGET, "quote": BUDGET}]}
    assert Recall(vault.root).ask("What is the budget?").found
    assert [request.status for request in model.requests] == [503, 200]


def test_a_provider_is_given_nothing_private(vault, call, model):
    write(vault, "Mine.md", "The secret budget is for zebrafish. #echo-notes-private")
    model.answer = lambda *_: {"claims": []}
    assert not Recall(vault.root).ask("What is the secret budget for?").found
    assert BUDGET in model.finished()[0] and "zebrafish" not in model.finished()[0]


def test_a_brief_has_meetings_decisions_and_open_actions(vault, memory, call):
    tick(call.file, "send the quote")
    before = snapshot(vault.root)
    brief = (recall := Recall(vault.root)).brief("atlas")
    assert [meeting.date for meeting in brief.meetings] == [
        "2026-06-01",
        "2026-04-09",
        "2026-03-02",
    ]
    assert [point.owner for point in brief.actions] == ["Chen"]
    assert [point.quote for point in brief.memory] == [MYSQL.value]
    current, _, history = recall.markdown(brief).partition("## History")
    assert f"12,000 dollars. — Ben {TURN}" in current
    assert "Postgres" in history and "Postgres" not in current and snapshot(vault.root) == before


def test_a_brief_on_a_person_has_only_their_actions_and_replaces_no_file(vault, call):
    cli = Command(vault.root)
    assert [point["owner"] for point in cli.json("brief", "Chen")["actions"]] == ["Chen"]
    cli.run("brief", "Chen", "--output", "Chen.md")
    assert "migration plan" in vault.path("Chen.md").read_text()
    assert "Chen.md" not in cli.run("search", "migration plan").stdout
    assert "exists already" in cli.run("brief", "Ben", "--output", "Chen.md", status=2).stderr
    with pytest.raises(EchoNotesError, match="No meeting or memory names Che"):
        Recall(vault.root).brief("Che")


def test_what_was_agreed_answers_what_was_decided(vault):
    said = "Now, the venue. The old hall was too loud. We agreed to take the library's back room."
    saved_transcript(vault, "Ana: Welcome.", f"Ben: {said}")
    answer = Recall(vault.root).ask("What did we decide about the venue?")
    assert answer.found and "back room" in answer.cited[0].quote

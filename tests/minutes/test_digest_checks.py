"""What code lets stand of the lines that a model drafts."""

from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from echo_notes.minutes.digest.checks import DraftChecker
from echo_notes.minutes.digest.owners import split_task
from echo_notes.minutes.digest.queries import Query
from echo_notes.minutes.digest.stored import DraftLine, StretchReading
from echo_notes.minutes.digest.stretches import Stretch, plan_stretches
from echo_notes.text.sentences import read_sentences
from tests.support.meeting import long_talk
from tests.support.notes import transcript_of

TALK = (
    "Ana: We decided to move the launch to September 15.",
    "Ben: I will fix the login bug by Friday.",
    "Ana: Maybe we could drop the payment feature.",
    "Ben: No, that would not work.",
    "Ana: We should limit advertising to twelve thousand dollars.",
    "Cho: Sounds good.",
    "Cho: We decided that we will not hire a designer this year.",
    "李明: 我们决定把预算定为五万元。",
    "王芳: 我负责下周三之前完成测试报告。",
    "Ben: The logo might look better in green.",
    "Ana: Cho, could you book the venue?",
    "Cho: Sure.",
)


def checked(text, kind="decisions", talk=TALK, is_person=False):
    transcript = transcript_of(*talk).model_copy(update={"recorded_at": "2026-06-01"})
    checks = DraftChecker(transcript)
    draft = (kind == "actions" and split_task(text)) or DraftLine(text=text)
    draft = draft.model_copy(update={"is_person": is_person})
    line = checks.line(kind, draft, Stretch(tuple(checks.sentences), transcript.speakers))
    owner = line and (transcript.speaker_name(line.owner_id) or line.owner)
    return line and line.model_copy(update={"owner": owner})


def seconds(line):
    return [said.start_s for said in line.evidence]


@pytest.mark.parametrize(
    ("said", "is_decided"),
    [
        ("All right, I'm convinced. We're dropping Jira and moving to Linear.", True),
        ("Agreed. So we're moving the tickets to Linear.", True),
        ("A quick update. We're moving the tickets to Linear.", False),
        ("I'm not convinced. We're moving to Linear too early.", False),
        ("Agreed. Maybe we're moving to Linear.", False),
    ],
)
def test_a_change_of_course_is_a_decision_once_it_is_agreed(said, is_decided):
    line = checked("The team will move to Linear.", talk=("Ben: Linear is faster.", f"Ana: {said}"))
    assert bool(line and not line.doubts) == is_decided


@pytest.mark.parametrize(
    ("said", "task", "is_task"),
    [
        ("It's decided, we'll track our work in Jira.", "track the work in Jira", False),
        ("Agreed. We're leaving AWS, and we'll host it on Hetzner.", "host it on Hetzner", False),
        ("It's decided, we'll send the contract by Friday.", "send the contract", True),
        ("It's decided, we'll use Jira, and I'll set up the board.", "set up the board", True),
    ],
)
def test_what_the_group_decides_is_no_task_of_whoever_says_it(said, task, is_task):
    assert bool(checked(f"Ana will {task}.", "actions", (f"Ana: {said}",))) == is_task


def test_a_topics_decision_leaves_out_a_clause_that_is_someones_task():
    transcript = transcript_of(
        "Ana: Agreed. So we're leaving AWS, and we'll host Atlas on Hetzner.",
        "Priya: I'll move the staging server by Friday.",
    )
    checks, choice = DraftChecker(transcript), "host Atlas on Hetzner"
    topic = DraftLine(text=f"The group decided to {choice}, with the staging server moving Friday.")
    line = checks._choice_in(topic, Stretch(tuple(checks.sentences), transcript.speakers))
    assert line.text == "Host Atlas on Hetzner."


@pytest.mark.parametrize("remark", ["(None) It is left open.", "The transcript does not say."])
def test_an_open_question_ends_before_the_models_remark_on_it(remark):
    talk = ("Ben: We still don't know who will translate the help pages.",)
    question = "Who will translate the help pages?"
    assert checked(f"{question} {remark}", "questions", talk).text == question


@pytest.mark.parametrize(
    ("text", "cited"),
    [
        ("The launch will be on September 15.", [0]),
        ("Advertising will be limited to $12,000.", [40, 50]),
        ("No designer will be hired this year.", [60]),
        ("预算定为50000元。", [70]),
    ],
)
def test_a_decision_cites_where_it_was_said_and_agreed(text, cited):
    line = checked(text)
    assert (line.doubts, seconds(line)) == ((), cited)


@pytest.mark.parametrize(
    ("text", "doubt"),
    [
        ("The launch will move to September 25.", "figure"),
        ("The launch will move to October 15.", "figure"),
        ("Advertising will be limited to 20,000 dollars.", "figure"),
        ("The launch will move to September 15 in Lisbon.", "name"),
        ("A designer will be hired this year.", "denial"),
        ("The logo will be green.", "decision"),
    ],
)
def test_a_decision_that_the_speech_does_not_bear_out_is_only_possible(text, doubt):
    assert doubt in checked(text).doubts


@pytest.mark.parametrize(
    ("text", "talk"),
    [
        ("The office will move to Lisbon.", TALK),
        ("The payment feature will be dropped.", TALK),
        ("The logo could be green.", TALK),
        ("Ben chose green for the logo.", TALK),
        ("The case will be red.", ["Ana: At the last meeting we decided that the case is red."]),
        ("Pricing will be discussed.", ["Ana: We agreed to discuss pricing.", "Ben: Yes."]),
    ],
)
def test_an_invention_a_rejected_idea_a_recap_and_the_agenda_are_no_decisions(text, talk):
    assert checked(text, talk=talk) is None


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ben will fix the login bug by Friday.", ("Fix the login bug.", "Ben", "2026-06-05")),
        ("Ana will fix the login bug.", ("Fix the login bug.", "Ben", "2026-06-05")),
        ("Cho will book the venue.", ("Book the venue.", "Cho", None)),
        ("王芳将完成测试报告。", ("完成测试报告。", "王芳", "2026-06-10")),
    ],
)
def test_a_task_gets_its_owner_and_day_from_the_speech(text, expected):
    line = checked(text, "actions")
    assert (line.text, line.owner, line.due_date, line.doubts) == (*expected, ())


def test_a_farewell_is_no_deadline():
    talk = ["Ben: I will send the invoice by Wednesday.", "Ana: Great, see you next week."]
    assert checked("Ben will send the invoice.", "actions", talk).due == "by Wednesday"


def test_a_deadline_that_the_model_changed_is_doubted():
    assert "figure" in checked("Ben will fix the login bug by Monday.", "actions").doubts


def test_an_owner_is_a_person_and_never_a_product():
    talk = ["Ana: Priya will send the contract.", "Ana: Jenkins will deploy the site tomorrow."]
    assert (
        checked("Priya will send the contract.", "actions", talk, is_person=True).owner == "Priya"
    )
    line = checked("Jenkins will deploy the site.", "actions", talk)
    assert (line.owner, line.doubts) == (None, ("owner",))


def test_initials_that_name_a_product_get_no_task():
    assert not checked("PBS will remove the state.", "actions", ["Ana: PBS will remove the state."])


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("Ana will present the agenda.", "Ana: I will present the agenda."),
        ("Ana will create the breakout rooms.", "Ana: I'll create the breakout rooms."),
        ("Ana will send the report.", "Ana: I sent the report last week."),
    ],
)
def test_what_is_done_in_the_meeting_or_before_it_is_no_task(text, said):
    assert checked(text, "actions", [said]) is None


def test_a_refused_task_is_only_possible():
    talk = ["Ana: Ben, can you write the manual?", "Ben: Sorry, I can't."]
    assert "action" in checked("Ben will write the manual.", "actions", talk).doubts


@cache
def long_sentences(decisions):
    return read_sentences(transcript_of(*long_talk(decisions)))


@given(st.integers(1, 12), st.integers(60, 300))
def test_stretches_hold_every_sentence_once_and_are_cut_alike_again(decisions, words):
    sentences = long_sentences(decisions)
    planned = plan_stretches(sentences, {}, words, ())
    assert [said for own in planned for said in own.sentences] == sentences
    assert max(own.size for own in planned) <= 2 * words
    assert plan_stretches(sentences, {}, words, [own.start for own in planned]) == planned


def drafted_as(kind, drafts, talk):
    checks = DraftChecker(transcript := transcript_of(*talk))
    stretch = Stretch(tuple(checks.sentences), transcript.speakers)
    held = {"topics": (), "decisions": (), "actions": ()} | drafts
    reading = StretchReading(of="", start=stretch.start, speakers=transcript.speakers, drafts=held)
    return [line.text for line in checks.lines(Query(kind), stretch, reading)]


def test_a_subjects_conclusion_is_a_decision_where_it_was_settled():
    settled = DraftLine(label="Advertising", text="The group decided to limit advertising.")
    assert drafted_as("decisions", {"topics": (settled,)}, TALK) == ["Limit advertising."]
    assert drafted_as("topics", {"topics": (settled,)}, TALK) == [settled.text]


def test_a_conclusion_that_was_refused_is_only_discussed():
    refused = DraftLine(label="Payments", text="The group decided to drop the payment feature.")
    assert drafted_as("decisions", {"topics": (refused,)}, TALK) == []
    assert drafted_as("topics", {"topics": (refused,)}, TALK) == [
        "The group discussed whether to drop the payment feature."
    ]


def test_a_listeners_sound_does_not_hide_the_agreement_that_follows():
    talk = "Ana: Maybe we should keep the old logo.", "Ben: Right.", "Cho: That's true."
    assert seconds(checked("The old logo will be kept.", talk=talk)) == [0, 20]


def test_a_bare_list_hands_out_work_in_the_wrap_up_and_nowhere_else():
    given = "Ana: For Ben Okoro, the supplier price list."
    talk = ["Ben Okoro: Good morning to all of you.", *long_talk(10)]
    task = "Ben Okoro will prepare the supplier price list."
    line = checked(task, "actions", [*talk, "Ana: Before we close, the next steps.", given])
    assert (line.text, line.owner) == ("Prepare the supplier price list.", "Ben Okoro")
    assert not checked(task, "actions", [given, *talk])


def test_a_job_that_someone_has_is_no_task():
    assert not checked("李明将负责品牌传播。", "actions", ["李明: 我负责的就是品牌传播。"])


def test_the_next_speakers_own_deadline_is_not_this_tasks():
    talk = "Ben: I will send the quote by Friday.", "Cho: I will write the test plan by Tuesday."
    assert checked("Ben will send the quote.", "actions", talk).due == "by Friday"


def test_a_yes_with_a_but_settles_nothing():
    talk = "Ana: We will keep the old logo.", "Ben: That's fine, but then the colours clash."
    assert checked("The old logo will be kept.", talk=talk).doubts == ("decision",)


@pytest.mark.parametrize("will", ["be tasked with writing", "be writing", "be asked to write"])
def test_a_task_is_put_plainly(will):
    assert split_task(f"Ben will {will} the plan.") == DraftLine(
        label="Ben", text="write the plan."
    )


def test_what_a_model_adds_after_its_quoted_answer_is_cut():
    line = checked(
        '"Ben will fix the login bug by Friday" (X: the login) - It is urgent.', "actions"
    )
    assert (line.text, line.owner) == ("Fix the login bug.", "Ben")

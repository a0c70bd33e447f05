"""Which sentences are listed as actions. The expectations are model-labelled."""

import pytest

from tests.support.minutes import meeting, minutes, texts

PRESENT = "Priya Nair> Hello.", "王芳> 你好。"


def actions(*turns):
    """The owner's name and the deadline of each."""
    names = meeting(*turns).speakers
    return [(names.get(line.owner_id), line.due) for line in minutes(*turns)["actions"]]


@pytest.mark.parametrize(
    ("text", "owner", "due"),
    [
        ("I'll send the contract by Friday.", "Kim", "by Friday"),
        ("Okay, I will book the big room tomorrow.", "Kim", "tomorrow"),
        ("I’ll have the posters ready before March 3rd.", "Kim", "before March 3rd"),
        ("Priya will draft the announcement next week.", "Priya Nair", "next week"),
        ("我明天把合同发给客户。", "Kim", "明天"),
        ("王芳负责整理测试报告，下周五之前完成。", "王芳", "下周五之前"),
        ("王芳週三前提交設計稿。", "王芳", "週三前"),
    ],
)
def test_an_action_has_the_owner_and_date_that_were_said(text, owner, due):
    assert actions(*PRESENT, f"Kim> {text}") == [(owner, due)]


@pytest.mark.parametrize(
    "text",
    [
        "I'll rewrite the onboarding guide.",
        "I'll send it by Friday.",
        "Priya will check tomorrow.",
        "I'll probably send the contract by Friday.",
        "If legal agrees, I'll send the contract by Friday.",
        "I'll share my screen with the auditors today.",
        "We need to submit the grant report by June 30.",
        "Priya, can you book the big room by Monday?",
        "Jenkins will deploy the release branch tomorrow.",
        "我来跟进供应商的报价。",
    ],
)
def test_a_task_needs_a_participant_a_deadline_and_a_clear_object(text):
    assert actions(*PRESENT, f"Kim> {text}") == []


def test_an_unknown_voice_owns_nothing():
    assert actions("I'll send the contract by Friday.") == [(None, "by Friday")]


@pytest.mark.parametrize(
    "text",
    [
        "Priya will send the offer by Friday and I will book the room by Monday.",
        "王芳周五之前提交报价单,我周一之前联系媒体记者",
    ],
)
def test_two_tasks_in_one_sentence_keep_their_own_owners_and_dates(text):
    (first, first_due), (second, second_due) = actions(*PRESENT, f"Kim> {text}")
    assert first != second == "Kim" and text.index(first_due) < text.index(second_due)


@pytest.mark.parametrize("voice", ["Ben", "Speaker 2"])
@pytest.mark.parametrize(
    ("request_", "yes", "task"),
    [
        ("Ben, can you send the plan by Friday?", "Yes.", "Send the plan by Friday."),
        ("小王，你周五之前把报价发给客户，可以吗？", "没问题。", "周五之前把报价发给客户。"),
    ],
)
def test_an_accepted_request_is_the_task_of_the_voice_that_says_yes(voice, request_, yes, task):
    (line,) = minutes(f"Ana> {request_}", f"{voice}> {yes}")["actions"]
    assert (line.text, line.owner_id) == (task, "s2")
    assert [each.quote for each in line.evidence] == [request_, yes]


@pytest.mark.parametrize(
    "reply",
    ["Ben> Sorry, I can't.", "Ben> Yes, but not so soon.", "Ben> Sure, by Monday.", "Kim> Yes."],
)
def test_a_request_that_its_addressee_did_not_accept_is_no_task(reply):
    assert actions("Ben> Hello.", "Ana> Ben, can you send the plan by Friday?", reply) == []


def test_a_task_that_was_called_off_is_dropped():
    task = "I will update the pricing page by Monday."
    assert texts("actions", task, "Sales rose.", "No need to update the pricing page.") == []
    assert texts("actions", task, "Don't cancel the newsletter.") == [task]

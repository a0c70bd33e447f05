"""Which sentences are listed as actions. The expectations are model-labelled."""

import pytest

from tests.test_builtin_minutes import minutes, texts


@pytest.mark.parametrize(
    ("text", "owner", "due"),
    [
        ("I'll send the contract by Friday.", "speaker", "by Friday"),
        ("I’m going to rewrite the onboarding guide.", "speaker", None),
        ("I can take care of the invoices tomorrow.", "speaker", "tomorrow"),
        (
            "I'll have the slides ready before the end of the week.",
            "speaker",
            "before the end of the week",
        ),
        ("I'll talk to legal about the licence.", "speaker", None),
        ("I'll move the Friday review to a bigger room.", "speaker", None),
        ("Ana, can you book the room for Monday?", "Ana", None),
        ("Could you update the roadmap by March 3rd, Ben?", "Ben", "by March 3rd"),
        ("Priya will draft the announcement next week.", "Priya", "next week"),
        ("Maria Lopez is responsible for the audit.", "Maria Lopez", None),
        ("José, please check the backups today.", "José", "today"),
        ("Action item: Tom to renew the certificate.", "Tom", None),
        ("Tom will get the numbers from finance.", "Tom", None),
        ("Ben agreed to write the migration script.", "Ben", None),
        ("Someone needs to call the landlord.", None, None),
        ("We need to submit the grant report by June 30.", None, "by June 30"),
        ("小王负责整理测试报告，下周五之前完成。", "小王", "下周五之前"),
        ("我明天把合同发给客户。", "speaker", "明天"),
        ("我来跟进供应商的报价。", "speaker", None),
        ("李經理，請你週三前確認預算。", "李經理", "週三前"),
        ("请张伟在月底前更新文档。", "张伟", "月底前"),
        ("数据迁移由陈静负责。", "陈静", None),
        ("王芳下周一提交设计稿。", "王芳", "下周一"),
        ("Alice负责修复登录的bug。", "Alice", None),
    ],
)
def test_an_action_has_the_owner_and_date_that_were_said(text, owner, due):
    found = minutes(f"Kim> {text}")
    (line,) = found["actions"]
    assert (line.owner, line.owner_id) == ((None, "s1") if owner == "speaker" else (owner, None))
    assert line.due == due
    assert found["decisions"] == found["questions"] == []


def test_an_unknown_voice_owns_nothing():
    (line,) = minutes("I'll send the contract.")["actions"]
    assert (line.owner, line.owner_id, line.due) == (None, None, None)


def test_a_request_is_joined_to_its_acceptance_and_dropped_when_refused():
    request = "Ana> Can you update the pricing page?"
    (line,) = minutes(request, "Ben> Sure, I'll do it by Thursday.")["actions"]
    assert (line.owner_id, line.due, len(line.evidence)) == ("s2", "by Thursday", 2)
    assert texts("actions", request, "Ben> Sorry, I can't this week.") == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Ana will send the offer by Friday and Ben will book the room.",
            [("Ana", "by Friday"), ("Ben", None)],
        ),
        (
            "我们决定十号发布,小王负责宣传,周五之前完成,小李负责联系媒体",
            [("小王", "周五之前"), ("小李", None)],
        ),
    ],
)
def test_two_tasks_in_one_sentence_keep_their_own_owners_and_dates(text, expected):
    assert [(line.owner, line.due) for line in minutes(text)["actions"]] == expected


@pytest.mark.parametrize(
    ("request_", "yes", "task"),
    [
        ("Ben, can you send the plan by Friday?", "Yes.", "Send the plan by Friday."),
        (
            "小王，你周五之前把方案发给客户，可以吗？",
            "没问题。",
            "小王，你周五之前把方案发给客户。",
        ),
    ],
)
def test_an_accepted_request_reads_as_a_task_and_cites_the_yes(request_, yes, task):
    (line,) = minutes(f"Ana> {request_}", f"Ben> {yes}")["actions"]
    assert line.text == task
    assert [each.quote for each in line.evidence] == [request_, yes]


def test_a_volunteer_owns_the_task():
    found = minutes("Ana> Who's going to draft the rota?", "Ben> I will. You'll have it by Monday.")
    assert [(line.owner_id, line.due) for line in found["actions"]] == [("s2", "by Monday")]
    assert found["questions"] == []


def test_a_task_that_was_called_off_is_nowhere_on_the_page():
    task = "Chris will update the pricing page."
    found = minutes(task, "Sales rose in spring.", "No need to update the pricing page.")
    assert task not in [line.text for lines in found.values() for line in lines]
    assert texts("actions", task, "Don't update the careers page.") == [task]

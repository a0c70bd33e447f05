"""The builtin memory candidates, on scripted meetings. The expectations are model-labelled."""

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from echo_notes.memory.extract.builtin import select_claims, select_typed_claims
from echo_notes.memory.extract.builtin.subjects import named_project
from tests.support.minutes import meeting


def claims(*turns, language="en"):
    return select_claims(meeting(*turns), language)


def kind(claim):
    return claim.predicate.split(" (")[0]


@pytest.mark.parametrize(
    ("text", "subject_type", "name", "predicate"),
    [
        ("We decided to close the Leeds office.", "project", "", "decision"),
        ("We decided to move the launch to May 5th.", "project", "", "launch date"),
        ("Our goal is to cut churn to three percent.", "project", "", "goal"),
        ("I'll send the audit plan to Norwell by March 3rd.", "person", "", "commitment"),
        ("Priya is our new head of security.", "person", "Priya", "role"),
        ("I run the data platform team.", "person", "", "responsibility"),
        ("I don't work on Fridays.", "person", "", "constraint"),
        ("MedSupply is our main supplier.", "organization", "MedSupply", "relationship"),
        ("我们决定取消线下代理。", "project", "", "decision"),
        ("我下周三之前把售后流程发给各个门店。", "person", "", "commitment"),
        ("孙丽是我们的测试负责人。", "person", "孙丽", "role"),
        ("我對花生過敏。", "person", "", "constraint"),
        ("顺丰是我们的主要合作伙伴。", "organization", "顺丰", "relationship"),
    ],
)
def test_a_plain_statement_is_filed_under_its_subject(text, subject_type, name, predicate):
    (claim,) = claims(f"Kim> {text}")
    assert (claim.subject_type, claim.subject_name, kind(claim)) == (subject_type, name, predicate)
    assert claim.value == text[:-1]
    assert (claim.evidence.quote, claim.evidence.speaker_id) == (text, "s1")


@pytest.mark.parametrize(
    ("text", "name", "predicate"),
    [
        ("The budget for the migration is 50,000 euros.", "", "budget"),
        ("I prefer written updates to status calls.", "", "preference"),
        ("I like short answers.", "", "preference"),
        ("Ana leads Atlas.", "Atlas", "owner"),
        ("Marta is based in Lisbon.", "Marta", "location"),
        ("星河项目由赵强负责。", "星河", "owner"),
        ("我更喜欢用邮件沟通。", "", "preference"),
    ],
)
def test_a_typed_message_is_believed_where_a_meeting_is_not(text, name, predicate):
    (claim,) = select_typed_claims(meeting(f"Kim> {text}"), "en")
    assert (claim.subject_name, kind(claim), claim.value) == (name, predicate, text[:-1])
    assert claims(f"Kim> {text}") == []


@pytest.mark.parametrize(
    "said", ["{} is in charge of the invoices.", "{} will write the press release by Monday."]
)
def test_only_a_participant_is_given_work(said):
    (claim,) = claims("Marta> Hello.", f"Kim> {said.format('Marta')}")
    assert (claim.subject_type, claim.subject_name) == ("person", "Marta")
    assert claims("Marta> Hello.", f"Kim> {said.format('Jenkins')}") == []


@pytest.mark.parametrize(
    "turns",
    [
        [],
        ["How was your weekend?", "I like hiking with my kids."],
        ["I'll share my screen."],
        ["Maybe we could rewrite the dashboard."],
        ["If the audit passes, the launch is on May 5th."],
        ["Is Priya our head of security?"],
        ["Priya is not our head of security."],
        ["Ana> The price is 90 euros.", "Ben> No, that's wrong."],
        ["Ana> Let's drop the free tier.", "Ben> No, that won't work."],
        ["Ana> Ben, can you renew the domain by Friday?", "Ben> Sorry, I can't."],
        ["We decided to do that."],
        ["She is our head of security."],
        ["I'll place the order tomorrow."],
        ["今天天气真不错，我喜欢爬山。"],
        ["Ana> 我建议取消免费套餐。", "Ben> 不行，用户会流失。"],
        ["那就定为二十四小时。"],
    ],
)
def test_what_is_idle_unsettled_or_unclear_alone_is_left_out(turns):
    assert claims(*turns) == []


@pytest.mark.parametrize(
    "turns",
    [
        ["We decided to launch on May 5th.", "We decided to launch on June 9th."],
        ["The deadline is May 5th.", "The deadline is June 9th."],
        ["Priya is our head of security.", "Priya is our head of security."],
    ],
)
def test_of_a_repeat_or_a_correction_one_stays(turns):
    assert [claim.value for claim in claims(*turns)] == [turns[-1][:-1]]


def test_two_choices_for_one_matter_share_a_predicate():
    (first,) = claims("We decided to use Postgres for the billing database.")
    (second,) = claims("We decided to switch the billing database to MySQL.")
    assert first.predicate == second.predicate == "decision (billing database)"


def test_the_predicate_is_in_the_language_of_the_workspace():
    assert claims("Priya is our head of security.", language="zh")[0].predicate == "角色"


def test_a_label_is_never_a_name_and_the_quote_tells_who_accepted():
    request = "Ana> Ben, can you renew the trademark filing by Friday?"
    (named,) = claims(request, "Ben> Sure.")
    assert named.subject_name == "Ben"
    (unnamed,) = claims(request, "Speaker 2> Sure.")
    assert (unnamed.subject_name, unnamed.evidence.speaker_id) == ("", "s2")


def test_the_best_come_first():
    found = claims(
        "Ana> Our goal is to double online sales.",
        "Ana> I'll audit the depot accounts by Friday.",
        "Ana> We decided to close the Leeds office.",
    )
    assert [kind(claim) for claim in found] == ["decision", "commitment", "goal"]


PIECES = [
    *("we decided to", "I'll send", "Ana is our", "manager", "I prefer", "the budget is", "not"),
    *("9 euros", "Acme", "by Friday", "um", "İ", "let's", "agreed", "Now,", "the plan", "."),
    *("我們決定", "小王负责", "我是", "经理", "预算是", "十万", "嗯", "。", "，", "?", ","),
]
TURNS = st.tuples(
    st.sampled_from(["", "Ana> ", "Speaker 2> "]),
    st.lists(st.sampled_from(PIECES), min_size=1, max_size=12).map(" ".join),
).map("".join)


@seed(11)
@settings(max_examples=150, deadline=None, database=None)
@given(st.lists(TURNS, max_size=6))
def test_every_claim_has_a_verbatim_quote(turns):
    transcript = meeting(*turns)
    said = {utterance.id: utterance.text for utterance in transcript.utterances}
    for claim in select_claims(transcript, "en"):
        assert claim.value
        assert claim.evidence.quote
        assert claim.evidence.quote in said[claim.evidence.utterance_id]
        assert claim.subject_name != "Speaker 2"


def test_a_job_title_is_no_project():
    assert named_project("Tell the Project Manager about Project Atlas.") == "Atlas"

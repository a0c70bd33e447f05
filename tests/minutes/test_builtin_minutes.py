"""The builtin minutes, on short scripted meetings. The expectations are model-labelled."""

import re

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from echo_notes.minutes.builtin import select_lines
from echo_notes.minutes.plan import select_sections
from echo_notes.minutes.template import parse_template
from tests.support.minutes import FINDINGS, kinds_found, meeting, minutes, texts


@pytest.mark.parametrize(
    "text",
    [
        "I'll go first.",
        "Let me share my screen.",
        "We'll talk about the budget next.",
        "Can you hear me?",
        "I'll start with the sales figures.",
        "Ana, can you walk us through the numbers?",
        "I won't send the contract.",
        "Maybe I'll rewrite the guide.",
        "I sent the contract on Friday.",
        "Revenue will grow next year.",
        "Great, check.",
        "There is no risk to the schedule.",
        "I'm not worried about the migration.",
        "No blockers on my side.",
        "Don't worry about the invoice.",
        "That was a big release, wasn't it?",
        "Any other questions?",
        "I want a separation of concerns.",
        "Who owns the billing service?",
        "我先说一下销售情况。",
        "我来共享一下屏幕。",
        "接下来我们讨论预算。",
        "进度方面没有什么风险。",
        "我昨天已经把合同发给客户了。",
    ],
)
def test_chatter_and_denials_are_not_listed(text):
    assert kinds_found(text) == []


@pytest.mark.parametrize(
    "text",
    [
        "The main risk is that the vendor ships late.",
        "There is a risk that the audit might delay the launch.",
        "最大的風險是服務器容量不足。",
    ],
)
def test_a_risk_is_found(text):
    assert kinds_found(text) == ["risks"]


@pytest.mark.parametrize(
    "turns",
    [
        ["We still haven't decided who pays for shipping."],
        ["The open question is whether students get a discount."],
        ["We still don't know how many seats the client needs."],
        ["海外版的定价还没有确定。"],
    ],
)
def test_an_open_question_is_found(turns):
    assert kinds_found(*turns) == ["questions"]
    assert len(texts("questions", *turns)) == 1


def test_a_question_that_a_later_decision_settles_is_not_open():
    question = "We haven't decided where to hold the party."
    assert texts("questions", question, "We decided to buy a van.") == [question]
    assert texts("questions", question, "We decided to hold the party in Lisbon.") == []


@pytest.mark.parametrize(
    "turns",
    [
        [],
        ["Um.", "{vocalsound}", "..."],
        [
            "Ana> Hi, how was your weekend?",
            "Ben> Great, we went hiking in the hills.",
            "Ana> Nice.",
        ],
        ["Ana> 大家好，今天天气真不错。", "Ben> 是啊，你吃饭了吗？"],
    ],
)
def test_small_talk_gives_empty_sections(turns):
    assert minutes(*turns) == {kind: [] for kind in FINDINGS}


def test_unpunctuated_speech_is_divided_into_clauses():
    found = minutes(
        "okay so the signup numbers fell again last month and we decided to drop the free tier "
        "i will send the new price list by friday but the main risk is that students leave"
    )
    assert [line.due for line in found["actions"]] == ["by friday"]
    assert ["free tier" in line.text for line in found["decisions"]] == [True]
    assert ["students" in line.text for line in found["risks"]] == [True]


def test_a_section_that_needs_a_model_is_left_unfilled():
    template = parse_template(
        "mine", "## Gist\n<!-- kind: summary -->\n## Money\n## Agreed\n<!-- kind: decisions -->\n"
    )
    (section,) = select_sections(meeting("We decided to sell the van."), template)
    assert (section.heading, section.lines[0].text) == ("Agreed", "We decided to sell the van.")


PIECES = [
    *("we decided to", "I'll send", "Ana, can you", "let's", "the risk is", "agreed", "not", "no"),
    *("um", "the the", "{disfmarker}", "budget", "Launch", "by Friday", "don’t", "İ", "ß", "s"),
    *("我們決定", "小王负责", "嗯", "这个这个", "预算", "风险", "。", "？", ".", ",", "?", "-"),
]
TURNS = st.tuples(
    st.sampled_from(["", "Ana> ", "Ben> "]),
    st.sampled_from(["", "We decided to sell ", "I'll send the offer by Friday ", "我们决定"]),
    st.lists(st.sampled_from(PIECES), min_size=1, max_size=14).map(" ".join),
).map("".join)


def words_of(text):
    return re.findall(r"[一-鿿]|[^\W一-鿿]+", text.casefold())


@seed(7)
@settings(max_examples=200, deadline=None, database=None)
@given(st.lists(TURNS, max_size=8))
def test_quotes_are_verbatim_and_no_word_is_invented(turns):
    transcript = meeting(*turns)
    said = {utterance.id: utterance.text for utterance in transcript.utterances}
    for line in (line for lines in select_lines(transcript).values() for line in lines):
        assert line.evidence
        assert all(each.quote in said[each.utterance_id] for each in line.evidence)
        quoted = words_of(" ".join(each.quote for each in line.evidence))
        remaining = iter(quoted)
        assert all(word in remaining for word in words_of(line.text))
        assert set(words_of(line.due or "")) <= set(quoted)
        assert {"not", "no", "don"} & set(quoted) <= set(words_of(line.text))

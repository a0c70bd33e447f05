"""The builtin minutes, on short scripted meetings. The expectations are model-labelled."""

import re

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from echo_notes.analysis.builtin import select_lines
from echo_notes.transcript import Phrase, assemble, spread

FINDINGS = ("decisions", "actions", "risks", "questions")


def meeting(*turns):
    """Each turn is "Speaker> words", or the words alone."""
    phrases = []
    for place, turn in enumerate(turns):
        speaker, _, text = turn.rpartition("> ")
        words = spread(text, place * 10, place * 10 + 6)
        phrases.append(Phrase(words=words, speaker=speaker or None))
    return assemble("recording", phrases, len(turns) * 10)


def minutes(*turns):
    return select_lines(meeting(*turns))


def texts(kind, *turns):
    return [line.text for line in minutes(*turns)[kind]]


def kinds_found(*turns):
    found = minutes(*turns)
    return [kind for kind in FINDINGS if found[kind]]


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
        "I'm worried about the database load.",
        "The audit might delay the launch.",
        "If the certificate expires, checkout will fail.",
        "We're blocked on the security review.",
        "My concern is churn.",
        "We may not have enough testers.",
        "我担心供应商交货太晚。",
        "服務器容量不足是最大的風險。",
        "如果接口不稳定，可能会导致延期。",
    ],
)
def test_a_risk_is_found(text):
    assert kinds_found(text) == ["risks"]


@pytest.mark.parametrize(
    "turns",
    [
        ["We still haven't decided who pays for shipping."],
        ["The open question is whether students get a discount."],
        ["It's unclear how many seats the client needs."],
        ["Pricing is still TBD."],
        ["Ana> Who owns the billing service?", "Ben> I don't know."],
        ["Ana> Do we need a licence for the fonts?", "Ben> Let's move on."],
        ["Ana> What does the warranty cover?", "Ben> Good question.", "Ben> No idea."],
        ["海外版的定价还没有确定。"],
        ["Ana> 誰來維護舊系統？", "Ben> 這個還不清楚。"],
    ],
)
def test_an_open_question_is_found(turns):
    assert kinds_found(*turns) == ["questions"]
    assert len(texts("questions", *turns)) == 1


@pytest.mark.parametrize(
    "turns",
    [
        ["Ana> What is the travel budget?", "Ben> Five thousand dollars."],
        ["Ana> What is the travel budget?", "Ben> Good question.", "Ben> It's five thousand."],
        ["Ana> We haven't decided on the venue.", "Ben> We decided on Lisbon as the venue."],
        ["Ana> Who will update the release notes?", "Ben> I'll do it."],
        ["Ana> 测试什么时候结束？", "Ben> 下周二。"],
    ],
)
def test_an_answered_question_is_not_open(turns):
    assert texts("questions", *turns) == []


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
def test_small_talk_gives_six_empty_sections(turns):
    assert minutes(*turns) == {kind: [] for kind in ("summary", "topics", *FINDINGS)}


def test_unpunctuated_speech_is_divided_into_clauses():
    found = minutes(
        "okay so the signup numbers fell again last month and we decided to drop the free tier "
        "i will send the new price list by friday but the main risk is that students leave"
    )
    assert [line.due for line in found["actions"]] == ["by friday"]
    assert ["free tier" in line.text for line in found["decisions"]] == [True]
    assert ["students" in line.text for line in found["risks"]] == [True]


def test_a_risk_is_joined_to_the_cause_that_it_points_at():
    said = ["The hosting contract expires on Wednesday.", "That could break downloads."]
    assert texts("risks", *said) == [" ".join(said)]


def test_another_language_gets_a_summary_and_keeps_its_words():
    said = [
        "Er kommt um neun Uhr mit dem neuen Angebot.",
        "Das Angebot für die Lagerhalle ist teurer als geplant.",
        "Die Lagerhalle braucht außerdem ein neues Dach.",
    ]
    found = minutes(*said)
    assert found["summary"]
    assert {line.text for line in found["summary"]} <= set(said)
    assert "Lagerhalle" in found["topics"][0].topic


def test_topics_follow_a_long_meeting_and_only_its_actions_grow():
    subjects = ["warehouse roof", "payroll software", "summer festival"]
    turns = [
        f"The {subject} was item {number} in the report. I'll check {subject} quote {number}."
        for subject in subjects
        for number in range(100)
    ]
    found = minutes(*turns)
    named = [s for line in found["topics"] for s in subjects if s in line.topic]
    assert list(dict.fromkeys(named)) == subjects
    assert len(found["summary"]) + len(found["topics"]) < 20
    assert len(found["actions"]) == 300


@pytest.mark.parametrize(
    ("agenda", "first", "heading", "second", "subject"),
    [
        (
            "Today we need to settle the venue and the budget.",
            "We decided to rent the town hall as the venue.",
            "Now, the budget.",
            "We agreed to spend nine hundred pounds.",
            "budget",
        ),
        (
            "今天我们需要确定场地和推广预算。",
            "我们决定场地租万达酒店。",
            "再说推广预算。",
            "我们决定控制在九万以内。",
            "推广预算",
        ),
    ],
)
def test_a_short_meeting_follows_its_agenda(agenda, first, heading, second, subject):
    found = minutes(agenda, first, heading, second)
    assert [line.text for line in found["summary"]] == [agenda, first, second]
    assert [line.text for line in found["topics"]] == [first, second]
    assert found["topics"][1].topic == subject
    assert [line.topic for line in found["decisions"]] == [None, subject]
    assert found["questions"] == found["actions"] == []


def test_what_must_be_decided_is_open_until_each_matter_is():
    said = ["We need to decide on the venue and the caterer.", "We decided the venue is Leeds."]
    assert texts("questions", *said) == said[:1]
    assert texts("questions", *said, "We agreed to keep the caterer.") == []


PIECES = [
    *("we decided to", "I'll send", "Ana, can you", "let's", "the risk is", "agreed", "not", "no"),
    *("um", "the the", "{disfmarker}", "budget", "Launch", "by Friday", "don’t", "İ", "ß", "s"),
    *("我們決定", "小王负责", "嗯", "这个这个", "预算", "风险", "。", "？", ".", ",", "?", "-"),
]
TURNS = st.tuples(
    st.sampled_from(["", "Ana> ", "Ben> "]),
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
        assert set(words_of(f"{line.owner or ''} {line.due or ''}")) <= set(quoted)
        assert set(words_of(line.topic or "")) <= set(words_of(" ".join(said.values())))
        assert {"not", "no", "don"} & set(quoted) <= set(words_of(line.text))

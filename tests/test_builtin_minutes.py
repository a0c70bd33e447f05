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
        "We decided to launch in March.",
        "We’ve agreed not to renew the lease.",
        "The decision is to keep the old logo.",
        "Decision: the beta stays invite-only.",
        "Okay, let's go with the blue packaging.",
        "So we're going with Postgres.",
        "We will use Stripe for payments.",
        "We won't support Internet Explorer.",
        "The marketing budget is approved.",
        "Postgres it is.",
        "From now on, every release needs two reviews.",
        "After some debate we settled on a flat fee.",
        "The offsite is postponed to June.",
        "It wasn't easy, but we decided to close the Leeds office.",
        "We decided that if the build fails, the release waits.",
        "Then it's settled, the price stays at ten dollars.",
        "We're dropping the Android widget.",
        "Everyone agrees that the pilot runs for six weeks.",
        "we decided to move the launch to friday",
        "我们决定采用方案二。",
        "我們決定把發佈推遲到下個月。",
        "那就定在下周三上线。",
        "大家一致同意取消免费套餐。",
        "最终选择阿里云。",
        "结论是,先不做安卓版本.",
        "预算已经批准了。",
        "好，数据库就用PostgreSQL。",
    ],
)
def test_a_stated_decision_is_found(text):
    assert kinds_found(text) == ["decisions"]


@pytest.mark.parametrize(
    "text",
    [
        "Maybe we should switch to Postgres.",
        "We haven't decided on the price.",
        "If we decide to launch early, support suffers.",
        "If we go with Postgres, we'll drop the cache.",
        "Have we decided on the venue?",
        "I think we'll go with the cheaper vendor.",
        "The budget is not approved.",
        "The budget needs to be approved by finance.",
        "Let's switch to Postgres.",
        "Nobody agreed to cut the budget.",
        "We need to make a decision on the venue.",
        "We'll move on to the budget.",
        "I don't know how expensive it is.",
        "我建议采用方案二。",
        "我们还没有决定用哪个供应商。",
        "如果我们决定延期，客户会不高兴。",
        "质量决定了产品的口碑。",
        "我们是不是应该取消免费套餐？",
    ],
)
def test_what_is_not_settled_is_no_decision(text):
    assert texts("decisions", text) == []


@pytest.mark.parametrize(
    ("proposal", "yes", "no"),
    [
        ("Let's move the demo to Tuesday.", "Sounds good.", "No, the client is away."),
        ("Let's go with the red cover.", "Agreed.", "I disagree."),
        ("Should we drop the free tier?", "Yes, let's do that.", "No, that won't work."),
        ("我建议取消免费套餐。", "我同意。", "不行，用户会流失。"),
    ],
)
@pytest.mark.parametrize("voices", [("Ana> ", "Ben> "), ("", "")])
def test_a_proposal_counts_only_when_accepted(proposal, yes, no, voices):
    (line,) = minutes(voices[0] + proposal, voices[1] + yes)["decisions"]
    assert line.evidence[0].quote == proposal
    assert "go with" in proposal or line.evidence[1].quote == yes
    assert texts("decisions", voices[0] + proposal, voices[1] + no) == []


@pytest.mark.parametrize(
    ("first", "last"),
    [
        ("We decided to launch on Monday.", "Actually, we'll launch on Thursday instead."),
        ("We decided to launch on Monday.", "We decided to launch on Thursday."),
        ("We decided to use Redis for the queue.", "Change of plan, Redis is out."),
        ("We agreed to hire a contractor.", "We decided not to hire a contractor."),
        ("我们决定周一上线新版本。", "新版本改到周四上线。"),
    ],
)
def test_a_reversed_decision_is_nowhere_on_the_page(first, last):
    found = minutes(f"Ana> {first}", "Ben> The support queue doubled last month.", f"Ana> {last}")
    assert [line.text for line in found["decisions"]] == [last]
    assert first not in [line.text for lines in found.values() for line in lines]


def test_a_bare_confirmation_is_joined_to_its_subject():
    assert texts(
        "decisions", "Ana> The annual plan costs ninety euros.", "Ben> That's settled."
    ) == ["The annual plan costs ninety euros. That's settled."]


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


def test_topics_follow_the_meeting_and_the_page_stays_short():
    subjects = ["warehouse roof", "payroll software", "summer festival"]
    turns = [
        f"The {subject} was item {number} in the report. I'll check {subject} quote {number}."
        for subject in subjects
        for number in range(100)
    ]
    found = minutes(*turns)
    named = [s for line in found["topics"] for s in subjects if s in line.topic]
    assert list(dict.fromkeys(named)) == subjects
    assert sum(map(len, found.values())) < 45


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

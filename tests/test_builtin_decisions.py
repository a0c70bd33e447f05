"""Which sentences are listed as decisions. The expectations are model-labelled."""

import pytest

from tests.test_builtin_minutes import kinds_found, minutes, texts


@pytest.mark.parametrize(
    "text",
    [
        "We decided to launch in March.",
        "We’ve agreed not to renew the lease.",
        "We'd agreed to limit advertising.",
        "What we'll do is move to weekly shifts.",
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
        "We'd go with Postgres.",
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
        ("We decided to start at six.", "Then we'll start at seven."),
        ("我们决定把夜间客服外包出去。", "那夜间客服先不外包了。"),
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


def test_a_change_to_one_matter_leaves_other_decisions_standing():
    said = [
        "We decided to use Postgres for billing.",
        "We decided to ship billing on Friday instead of Monday.",
        "我们决定用阿里云。",
        "例会改到周四。",
    ]
    assert texts("decisions", *said) == said


def test_a_bare_retraction_is_joined_to_what_replaces_the_decision():
    said = ["We decided to meet in Leeds.", "Scratch that.", "The venue is York."]
    assert texts("decisions", *said) == ["Scratch that. The venue is York."]


@pytest.mark.parametrize(
    "lead", ["Half of them asked for invoices All right, ", "half of them want invoices okay so "]
)
def test_a_missing_full_stop_drags_nothing_into_a_decision(lead):
    assert texts("decisions", f"{lead}we decided to add billing.") == ["We decided to add billing."]


def test_a_capital_in_a_name_starts_no_sentence():
    said = "We decided to open an office near The Hague for our IT staff."
    assert texts("decisions", said) == [said]


def test_a_changed_date_keeps_its_subject():
    said = ["We agreed to close the beta on June 1st.", "Let's make it June 15th.", "Agreed."]
    assert texts("decisions", *said) == [" ".join(said)]


@pytest.mark.parametrize(
    ("poll", "passes", "fails"),
    [("Everyone okay with that?", "Yes.", "No."), ("Any objections?", "No.", "Yes.")],
)
def test_a_poll_of_the_room_decides(poll, passes, fails):
    said = ["Ana> I'd like to make Lee an offer.", f"Ana> {poll}"]
    assert len(texts("decisions", *said, f"Ben> {passes}")) == 1
    assert texts("decisions", *said, f"Ben> {fails}") == []


def test_agreeing_to_something_else_accepts_no_proposal():
    said = ["Ana> We could change the courier.", "Ben> Agreed, we're staying with Swift Post."]
    assert texts("decisions", *said) == ["Agreed, we're staying with Swift Post."]


def test_a_long_meeting_loses_no_plain_decision():
    talk = [f"The report on warehouse {n} came in late last month." for n in range(150)]
    plain = ["We'll use Stripe for payments.", "We're dropping the Android widget."]
    plain += ["We're going with Postgres."]
    decided = [f"We decided to close the Depot{n} site." for n in range(30)]
    assert texts("decisions", *talk, *decided, *plain) == decided + plain

"""Which sentences are listed as decisions. The expectations are model-labelled."""

import pytest

from tests.support.minutes import kinds_found, texts


@pytest.mark.parametrize(
    "text",
    [
        "We decided to launch in March.",
        "We’ve agreed not to renew the lease.",
        "Okay, so we have decided on a flat fee.",
        "The decision is to keep the old logo.",
        "Decision: the beta stays invite-only.",
        "We decided that if the build fails, the release waits.",
        "we decided to move the launch to friday",
        "我们决定采用阿里云。",
        "好的，我們決定把發佈推遲到下個月。",
        "大家一致同意取消免费套餐。",
    ],
)
def test_a_stated_decision_is_found(text):
    assert kinds_found(text) == ["decisions"]


@pytest.mark.parametrize(
    "turns",
    [
        ["We haven't decided on the price."],
        ["If we decide to launch early, support suffers."],
        ["If the audit passes, we agreed to launch early."],
        ["Have we decided on the venue?"],
        ["Nobody agreed to cut the budget."],
        ["We decided to maybe drop the free tier."],
        ["We'll go for a burger."],
        ["Ana> Let's move the demo to Tuesday.", "Ben> Sounds good."],
        ["我建议采用阿里云。"],
        ["我们还没有决定用哪个供应商。"],
        ["如果我们决定延期，客户会不高兴。"],
        ["质量决定了产品的口碑。"],
    ],
)
def test_what_is_not_called_settled_is_no_decision(turns):
    assert texts("decisions", *turns) == []


@pytest.mark.parametrize(
    "text",
    [
        "We decided to do that.",
        "We agreed to keep the green ones.",
        "We decided to give it to him.",
        "We decided on a sort of folding stand or something.",
        "We decided to put the logo on the",
        "我们决定采用方案二。",
    ],
)
def test_a_decision_that_cannot_be_understood_alone_is_left_out(text):
    assert texts("decisions", text) == []


@pytest.mark.parametrize(
    "turns",
    [
        ["We decided to close the depot at the last meeting."],
        ["Here is a recap of our last call.", "We decided to close the depot."],
        ["上次开会讨论了仓库。", "我们决定关闭仓库。"],
    ],
)
def test_a_recap_of_an_earlier_meeting_is_no_decision(turns):
    assert texts("decisions", *turns) == []


@pytest.mark.parametrize(
    ("first", "last", "is_listed"),
    [
        ("We decided to launch on Monday.", "We decided to launch on Thursday.", True),
        ("We agreed to hire a contractor.", "We decided not to hire a contractor.", True),
        ("We decided to launch on Monday.", "Actually, we'll launch on Thursday instead.", False),
        ("We decided to use Redis for the queue.", "Change of plan, Redis is out.", False),
        ("We decided to open at six.", "Then we'll open at seven.", False),
        ("我们决定把夜间客服外包出去。", "那夜间客服先不外包了。", False),
        ("我们决定周一上线新版本。", "新版本改到周四上线。", False),
    ],
)
def test_a_reversed_decision_is_dropped(first, last, is_listed):
    talk = ["Ben> Complaints doubled in spring."] * 3
    assert texts("decisions", f"Ana> {first}", *talk) == [first]
    assert texts("decisions", f"Ana> {first}", *talk, f"Ana> {last}") == [last] * is_listed


@pytest.mark.parametrize("reply", ["Scratch that.", "Let's make it York.", "No, we did not."])
def test_a_decision_that_is_taken_back_at_once_is_dropped(reply):
    assert texts("decisions", "We decided to meet in Leeds.", reply) == []


def test_a_change_to_one_matter_leaves_other_decisions_standing():
    said = [
        "We decided to use Postgres for billing.",
        "We decided to ship billing on Friday instead of Monday.",
        "我们决定用阿里云。",
    ]
    assert texts("decisions", *said, "例会改到周四。") == said


@pytest.mark.parametrize(
    "lead", ["Half of them asked for invoices All right, ", "half of them want invoices okay so "]
)
def test_a_missing_full_stop_drags_nothing_into_a_decision(lead):
    assert texts("decisions", f"{lead}we decided to add billing.") == ["We decided to add billing."]


def test_a_capital_in_a_name_starts_no_sentence():
    said = "We decided to open an office near The Hague for our Dutch staff."
    assert texts("decisions", said) == [said]


def test_a_long_meeting_loses_no_decision():
    talk = [f"The report on warehouse {n} came in late last month." for n in range(150)]
    decided = [f"We decided to close the Depot{n} site." for n in range(30)]
    assert texts("decisions", *talk, *decided) == decided

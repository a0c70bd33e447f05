"""Keyless clean-up, titles, types and tags."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from echo_notes.recording.dictation.builtin.filing import topics_of, type_of
from echo_notes.recording.dictation.builtin.prose import cleaned, title_of
from echo_notes.recording.dictation.builtin.tasks import with_checkboxes

CLEANED = """
Um, so I need to, uh, call the the dentist. | I need to call the dentist.
Buy milk, um, eggs and bread | Buy milk, eggs and bread.
I work Monday, um, Tuesday and Friday. | I work Monday, Tuesday and Friday.
Okay, so, like, we should we should ship it, you know. | We should ship it.
I, I think it works. Um. Uh, it is fast. | I think it works. It is fast.
The meeting is on Tuesday, no wait, Wednesday. | The meeting is on Wednesday.
The meeting is on Tuesday. No, wait. Wednesday. | The meeting is on Wednesday.
the meeting is on Tuesday no wait Wednesday at three | The meeting is on Wednesday at three.
Tuesday, no wait, Wednesday is the deadline. | Wednesday is the deadline.
Book the room on Tuesday at three, no wait, Wednesday. | Book the room on Wednesday at three.
Fly next Monday, uh, sorry, Friday. | Fly next Friday.
Call her on Monday, I mean, tomorrow. | Call her tomorrow.
Meet Tuesday, no wait, on Thursday. | Meet on Thursday.
It starts at 3 p.m., no, 4 p.m. | It starts at 4 p.m.
It starts at 3pm, no wait, 4pm. | It starts at 4pm.
Order three boxes, actually, make that five. | Order five boxes.
It costs $50, sorry, $60 a month. | It costs $60 a month.
Send it to John by Friday, sorry, to Sarah. | Send it to Sarah by Friday.
Call the plumber, I mean the electrician. | Call the electrician.
Buy apples, no wait, oranges. | Buy oranges.
Take the red folder, no, the blue folder. | Take the blue folder.
We should use Postgres, no wait, we should stay with SQLite. | We should stay with SQLite.
Meet in the big conference room, no wait, the cafeteria. | Meet in the cafeteria.
Lunch on Monday, no wait, Tuesday, no wait, Friday. | Lunch on Friday.
The launch is on March 3rd, no wait, April 5th. | The launch is on April 5th.
The party is on Saturday. No wait, it's on Sunday. | The party is on Sunday.
Pay rent. Buy milk. Scratch that. Get some juice. | Pay rent. Get some juice.
We can do Monday, or, no, Tuesday. | We can do Tuesday.
Get milk, eggs, no wait, butter, and flour. | Get milk, butter, and flour.
Don't forget Monday, no wait, Friday. | Don't forget Friday.
We should cancel it, no wait, we shouldn't cancel it. | We shouldn't cancel it.
嗯，那个，我我明天要，呃，去银行 | 我明天要去银行。
会议定在周二，不对，周三。 | 会议定在周三。
会议定在周二不对周三下午 | 会议定在周三下午。
下周二下午三点开会，啊不，是周四。 | 下周四下午三点开会。
上午十点半，不对，下午三点开会。 | 下午三点开会。
预算是五万，说错了，应该是八万。 | 预算是八万。
把报告发给小王，不对，发给小李。 | 把报告发给小李。
去超市买苹果，不对，买香蕉。 | 去超市买香蕉。
买三个，不，四个杯子。 | 买四个杯子。
會議定在週二，不對，週三。 | 會議定在週三。
"""
KEPT = """
There is no wait at the clinic on Tuesday.
Did he come on Tuesday? No, Wednesday.
Let's meet on Tuesday, no wait, Wednesday is a holiday.
I am free on Monday, no Tuesday meetings please.
The plan is good, I mean, the team likes it.
I need to buy milk, no wait, I need to call Mum first.
Ask the plumber about the sink, no wait, the electrician.
Buy green apples, no wait, oranges.
Buy apples for lunch, no wait, oranges.
It is two hundred, no wait, three.
I'm late, sorry, traffic.
Tell Anna sorry, Bob was ill.
I like the idea that that team had had.
If you drop it, it breaks, so check in in the morning.
The code is two two, two two, and she works in the ER.
Do you know, by any chance, what it looks like?
So far it is very, very good.
We actually need three, not four.
Don't scratch that table.
Email Tom about the lease. Scratch that, just call him.
Take 20 mg, er, 40 mg twice a day.
订两张，呃，三张去上海的票。
It's not Tuesday, no, Wednesday.
会议在周二，不是周三。
周二的数据不对，周三再查。
图书馆周一不对外开放。
我们研究研究，看看那个方案。
这个问题就是额度不够。
他问我，我说好。
"""
TYPES = """
task | I need to renew my passport.
task | Send the invoice to Acme by Friday.
task | I have to find out why the build is slow.
reminder | Remind me to water the plants.
reminder | Don't forget that the shop closes early.
idea | What if the app read the notes aloud?
idea | We could offer a family plan.
question | Why does the cache miss so often?
question | I wonder whether the bridge is open.
decision | We decided to stay with SQLite.
note | We haven't decided on a venue.
note | I have no idea where the keys went.
note | Water prices are higher this year.
note | I don't need to go there.
task | 明天要把报告交给经理。
task | 给房东打电话。
reminder | 别忘了周五交房租。
idea | 我有个想法，可以做一个记账应用。
question | 为什么服务器总是重启？
decision | 我们决定采用第二个方案。
note | 我们还没决定去哪里。
note | 我记得那家店的咖啡很好喝。
"""


def rows(table):
    return [tuple(line.split(" | ")) for line in table.strip().splitlines()]


@pytest.mark.parametrize(("said", "meant"), rows(CLEANED))
def test_fillers_go_and_corrections_are_applied(said, meant):
    assert cleaned(said) == meant


@pytest.mark.parametrize("said", KEPT.strip().splitlines())
def test_what_only_looks_like_a_slip_stays(said):
    assert cleaned(said) == said


@pytest.mark.parametrize(("kind", "text"), rows(TYPES))
def test_types(kind, text):
    assert type_of(text) == kind


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("Remind me to call the dentist on Friday.", "Call the dentist on Friday"),
        ("Quick idea. A podcast about old maps.", "A podcast about old maps"),
        ("I need to fix the login page because it drops every second user.", "Fix the login page"),
        ("Tell Maria that the invoice was for 5,400 dollars.", "Tell Maria that the invoice…"),
        ("We should not ship on Friday.", "We should not ship on Friday"),
        ("提醒我周五之前把房租转给房东，不然又要交滞纳金了。", "周五之前把房租转给房东"),
    ],
)
def test_titles(text, title):
    assert title_of(text) == title


def test_topics_are_the_known_ones_and_then_nouns():
    text = "Ask Priya about the budget for the garden on Friday."
    assert topics_of(text, ["home/garden"]) == ["home/garden", "priya", "budget"]
    assert "服务器" in topics_of("明天检查服务器的日志。", [])


@pytest.mark.parametrize(
    ("text", "topics"),
    [
        ("The flight lands at six, so book the taxi.", {"flight", "taxi"}),
        ("The sales figures are late.", {"sales", "figures"}),
        ("别忘了把合同发给供应商，不要扔掉。", {"合同", "供应商"}),
    ],
)
def test_verbs_are_no_topics(text, topics):
    assert set(topics_of(text, [])) == topics


PIECES = "um|,|.|no wait|I mean|sorry|Tuesday|Friday|the|to|3|not|call|Bob|milk"
PIECES += "|不对|，|周二|三点|嗯|我|不"


@given(
    st.lists(st.sampled_from(PIECES.split("|")), max_size=14).map(" ".join) | st.text(max_size=30)
)
def test_no_word_is_ever_added(said):
    def letters(text):
        return set(re.findall(r"\w", text.casefold()))

    text = cleaned(said)
    assert letters(text) <= letters(said)
    title_of(text), type_of(text), topics_of(text, [])


@pytest.mark.parametrize(
    ("said", "tasks"),
    [
        (
            "Email Tom, book the room and then pay rent.",
            ["Email Tom", "Book the room", "Pay rent."],
        ),
        ("Don't forget to call Mum and buy flowers.", ["Don't forget to call Mum", "Buy flowers."]),
        ("Call the plumber. It rained. Buy milk.", ["Call the plumber.", "Buy milk."]),
        ("明天要给牙医打电话，然后把预算发给王芳。", ["明天要给牙医打电话", "把预算发给王芳。"]),
        ("我需要买牛奶，还要交房租。", ["我需要买牛奶", "还要交房租。"]),
        ("I need to review and sign the contract.", None),
        ("Buy milk and water for the trip.", None),
        ("Print the contract and sign it.", None),
        ("I must not delete the files and send the logs to Ana.", None),
        ("Ask Tom to fix the build and deploy the site.", None),
        ("要买苹果、香蕉和牛奶。", None),
        ("The rent is due on Friday.", []),
        ("What if we call the vendor and ask for a discount?", []),
    ],
)
def test_each_task_gets_a_checkbox(said, tasks):
    lines = with_checkboxes(said).split("\n")
    found = [line.removeprefix("- [ ] ") for line in lines if line.startswith("- [ ] ")]
    assert found == ([said] if tasks is None else tasks)

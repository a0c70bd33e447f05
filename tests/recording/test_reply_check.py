import pytest

from echo_notes.recording.meeting.reply_check import ReplyCheck

PASSAGES = [
    "Priya owns the billing integration. We decided not to ship the dark theme.",
    "Marcus is on leave. Do we support single sign-on?",
]
CHECK = ReplyCheck(" ".join(PASSAGES), PASSAGES)


@pytest.mark.parametrize(
    ("sentence", "passes"),
    [
        ("The billing integration is owned by Priya.", True),
        ("We will not ship the dark theme.", True),
        ("The notes do not mention an audit.", True),
        ("计费集成由 Priya 负责。", True),
        ("The billing integration is owned by Marcus.", False),
        ("We decided to ship the dark theme.", False),
        ("Yes, we support single sign-on.", False),
        ("Our legal team has approved the contract.", False),
        ("Yes.", False),
    ],
)
def test_an_answer_must_be_borne_out(sentence, passes):
    assert CHECK.is_borne_out(sentence) == passes


def test_a_suggestion_may_be_new_but_for_its_names_and_figures():
    assert CHECK.invents_nothing("Let us ask Priya for a demo.")
    assert not CHECK.invents_nothing("Let us ask Google for a demo.")
    assert not CHECK.invents_nothing("Let us offer 20% off.")

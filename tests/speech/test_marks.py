"""A mark for speech without words is shown, but is never taken for something that was said."""

import pytest

from echo_notes.recording.dictation.builtin.prose import title_of
from echo_notes.text.disfluencies import tidy
from tests.support.notes import saved_transcript
from tests.support.stages import analysed


@pytest.mark.parametrize("mark", ["[unclear]", "[crosstalk]", "[听不清]", "[同时说话]"])
def test_a_mark_reaches_no_line_of_the_minutes_and_no_title(mark):
    assert tidy(f"We decided to {mark} ship it.") == "We decided to ship it."
    assert title_of(f"{mark} Call the dentist.") == "Call the dentist"


def test_a_transcript_of_marks_gets_no_minutes(vault):
    assert analysed(saved_transcript(vault, "Ana: [unclear]")) is None

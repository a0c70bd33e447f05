"""The days and numbers that spoken words mean."""

from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from echo_notes.text.due_dates import due_date
from echo_notes.text.figures import figures


@pytest.mark.parametrize(
    ("said", "day"),
    [
        ("by Friday", "2026-06-05"),
        ("by Monday at 3 pm", "2026-06-08"),
        ("next Monday", "2026-06-08"),
        ("next Friday", None),
        ("on Wednesday", None),
        ("tomorrow morning", "2026-06-04"),
        ("by the twenty-first of June", "2026-06-21"),
        ("by January 5", "2027-01-05"),
        ("by February 30", None),
        ("by the 2nd", "2026-07-02"),
        ("within two weeks", "2026-06-17"),
        ("by the end of the month", "2026-06-30"),
        ("next week", None),
        ("by the next meeting", None),
        ("下周一之前", "2026-06-08"),
        ("周五下午三点", "2026-06-05"),
        ("六月二十号", "2026-06-20"),
        ("三天内", "2026-06-06"),
        ("三个工作日内", None),
        ("后天", "2026-06-05"),
    ],
)
def test_a_deadline_is_counted_from_a_wednesday(said, day):
    assert due_date(said, date(2026, 6, 3)) == (day and date.fromisoformat(day))


_WORDS = "by next the of Friday May 31 3rd twenty in days tomorrow 下 周五 月 号 十 天内 底"


@given(st.lists(st.sampled_from(_WORDS.split()), max_size=5), st.dates(date(2000, 1, 1)))
def test_a_deadline_is_never_before_the_meeting(words, today):
    assert (due_date(" ".join(words), today) or today) >= today


@pytest.mark.parametrize(
    ("digits", "words"),
    [("$12,500", "twelve thousand five hundred"), ("25000", "两万五"), ("2.5M", "two point five")],
)
def test_figures_match_in_digits_and_words(digits, words):
    assert figures(digits) and figures(digits) <= figures(words, generous=True)

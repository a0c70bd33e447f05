import os
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from echo_notes.core.progress import listening
from echo_notes.vault.dates import find_date, recorded_at

moments = st.datetimes(datetime(1971, 1, 1), datetime(2099, 1, 1))


@given(
    moments,
    st.sampled_from(
        ["%Y%m%d_x", "%Y-%m-%d", "%Y年{0.month}月{0.day}日", "%B {0.day}, %Y", "%d %b %Y"]
    ),
)
def test_a_day_is_read_in_each_spelling(moment, spelling):
    assert find_date(f"Call {moment:{spelling.format(moment)}}") == f"{moment:%Y-%m-%d}"


@given(moments, st.sampled_from(["%Y%m%d%H%M%S", "%Y-%m-%d %H.%M", "%Y-%m-%d at %I.%M.%S %p"]))
def test_a_time_is_read_in_each_spelling(moment, spelling):
    found = find_date(f"Recording {moment:{spelling}}")
    assert datetime.fromisoformat(found).timestamp() // 60 == moment.timestamp() // 60


@pytest.mark.parametrize("text", ["2026-13-45", "order 123456789012", "1970-01-01", "v2026"])
def test_other_numbers_are_no_date(text):
    assert find_date(text) is None


def test_an_ambiguous_date_is_named_and_not_guessed():
    notices = []
    with listening(notices.append):
        assert find_date("03-04-2026") is None
    assert "day-month or month-day" in notices[0].text


def test_a_day_above_twelve_settles_the_order():
    assert find_date("13-04-2026") == "2026-04-13"


def test_the_name_wins_then_tags_then_the_note_then_the_files_time(tmp_path):
    dated, plain, note = (tmp_path / name for name in ("20240301_x.ogg", "x.ogg", "n.md"))
    note.write_text("---\nDate: 2022/5/6\n---\n")
    for file in dated, plain:
        file.touch()
        os.utime(file, (0, datetime(2021, 7, 8, 12).timestamp()))
    tags = {"date": "2023-04-05"}
    found = [
        recorded_at(*clues)[:10]
        for clues in (
            (dated, tags, note),
            (plain, tags, note),
            (plain, {}, note),
            (plain, {}, None),
        )
    ]
    assert found == ["2024-03-01", "2023-04-05", "2022-05-06", "2021-07-08"]


@pytest.mark.parametrize(
    ("name", "moment"),
    [
        ("2026-03-04T16-13-51-312Z", "2026-03-04T16:13:51+00:00"),
        ("Plan-20260304_161351UTC-Meeting Recording", "2026-03-04T16:13:51+00:00"),
        ("260304_1613_01", "2026-03-04T16:13"),
    ],
)
def test_zones_and_short_years_in_names_are_read(name, moment):
    assert datetime.fromisoformat(find_date(name)) == datetime.fromisoformat(moment).astimezone()

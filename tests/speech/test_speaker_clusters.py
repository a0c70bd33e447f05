"""Clusters and prints, on made-up vectors: these need no model."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from echo_notes.speech.smoothing import best_labels
from echo_notes.speech.speakers.clusters import find_voices
from echo_notes.speech.speakers.encoder import VoiceSample
from echo_notes.speech.speakers.prints import Voice, VoicePrint, match_voices
from echo_notes.speech.speakers.vectors import packed, unit

PEOPLE = unit(np.random.default_rng(0).normal(size=(12, 192)).astype(np.float32))


def talk(speakers, noise=0.85):
    """Three samples a turn. The usual noise makes a voice as like itself as real ones are."""
    who = np.repeat(speakers, 3)
    chance = unit(np.random.default_rng(1).normal(size=(len(who), 192)).astype(np.float32))
    vectors = unit(PEOPLE[who] + noise * chance)
    return who, [VoiceSample(1.5 * n, 1.5 * (n + 1), 1.5, v) for n, v in enumerate(vectors)]


def people_in(groups, who):
    return sorted(sorted(set(who[list(group.members)])) for group in groups)


@pytest.mark.parametrize("noise", [0.6, 0.85, 1.3])
def test_voices_hold_across_an_hour_also_one_that_returns_at_its_end(noise):
    who, samples = talk([7, 7, *np.random.default_rng(2).integers(0, 6, 800), 7, 7], noise)
    assert people_in(find_voices(samples), who) == [[n] for n in (0, 1, 2, 3, 4, 5, 7)]


@pytest.mark.parametrize(("count", "found"), [(1, 1), (2, 2), (3, 3), (9, 3)])
def test_a_given_count_is_kept_as_far_as_the_sound_allows(count, found):
    assert len(find_voices(talk([0, 1, 2] * 5)[1], count)) == found


def test_a_given_count_parts_two_voices_that_are_much_alike():
    who, samples = talk([0, 1] * 10)
    alike = [s._replace(vector=unit(s.vector + 1.1 * PEOPLE[9])) for s in samples]
    assert len(find_voices(alike)) == 1
    assert people_in(find_voices(alike, 2), who) == [[0], [1]]


def print_of(name, vector):
    return VoicePrint(name=name, model="m", speech_s=20, vector=packed(unit(vector)))


@pytest.mark.parametrize(
    ("voices", "names"),
    [
        ({"1": (PEOPLE[0], 9), "2": (PEOPLE[5], 9)}, {"1": "Ana"}),
        ({"1": (PEOPLE[0] + 1.7 * PEOPLE[5], 9)}, {}),
        ({"1": (PEOPLE[0] + PEOPLE[1], 9)}, {}),
        ({"1": (PEOPLE[0], 1)}, {}),
        ({"1": (PEOPLE[0], 9), "2": (PEOPLE[0] + 0.2 * PEOPLE[5], 9)}, {}),
    ],
    ids=["stranger", "somewhat like", "like two people", "too short", "two like one person"],
)
def test_a_doubtful_voice_stays_unnamed(voices, names):
    found = {label: Voice(unit(vector), seconds) for label, (vector, seconds) in voices.items()}
    assert match_voices(found, [print_of("Ana", PEOPLE[0]), print_of("Ben", PEOPLE[1])]) == names


@given(st.lists(st.tuples(*[st.integers(0, 9)] * 4), min_size=1, max_size=5))
def test_smoothing_finds_the_best_sequence(rows):
    def worth(labels):
        changes = (
            row[3] for row, a, b in zip(rows[1:], labels, labels[1:], strict=False) if a != b
        )
        return sum(row[label] for row, label in zip(rows, labels, strict=True)) - sum(changes)

    found = best_labels([row[:3] for row in rows], [row[3] for row in rows])
    assert worth(found) == max(map(worth, product(range(3), repeat=len(rows))))


def test_two_voices_that_are_much_alike_are_parted_if_their_windows_tell_them_apart():
    who, samples = talk([0, 1] * 10)
    alike = [
        sample._replace(vector=unit(sample.vector + 1.1 * PEOPLE[9]), source=(n // 6, who[n]))
        for n, sample in enumerate(samples)
    ]
    assert people_in(find_voices(alike), who) == [[0], [1]]

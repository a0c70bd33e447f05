"""The loudspeakers' echo leaves the microphone's side, and the user's own voice stays."""

import numpy as np
import pytest

from echo_notes.audio.decode import in_blocks
from echo_notes.audio.echo import without_echo
from tests.support.speech import RATE, echo_of, espeak, hiss, join, silence, speak

CALLS = {
    "en": lambda: (
        speak("We decided to move the launch to the second week of June."),
        speak("Yes.", "john"),
    ),
    "zh": lambda: (espeak("我们决定把发布推迟到六月的第二个星期"), espeak("好的")),
}


def filtered(microphone, system):
    return np.concatenate(list(without_echo(in_blocks([microphone]), in_blocks([system]))))


def kept_share(before, after, span):
    return (after[span] ** 2).sum() / (before[span] ** 2).sum()


@pytest.mark.parametrize("language", CALLS)
@pytest.mark.parametrize(("delay_s", "gain"), [(0.03, 0.6), (0.35, 0.15)])
def test_the_echo_goes_and_a_short_reply_stays_even_in_the_middle_of_it(language, delay_s, gain):
    said, reply = CALLS[language]()
    system = join(silence(0.5), said, said, silence(2.5))
    microphone = echo_of(system, delay_s, gain)
    replies = [slice(at, at + len(reply)) for at in (len(said) + 3 * RATE, len(system) - 2 * RATE)]
    own = np.zeros_like(microphone)
    for span in replies:
        own[span] = reply
    cleaned = filtered(microphone + own, system)
    assert len(cleaned) == len(microphone)
    assert kept_share(microphone, cleaned, slice(0, len(said) + 2 * RATE)) < 0.01
    assert all(kept_share(own, cleaned, span) > 0.5 for span in replies)


def test_with_headphones_the_microphone_is_left_as_it_is():
    system = CALLS["en"]()[0]
    own = speak("I would rather keep the date that we have, if nobody minds.", "john")
    microphone = np.resize(own, len(system)) + hiss(10, 0.001)[: len(system)]
    assert np.allclose(filtered(microphone, system), microphone, atol=1e-4)

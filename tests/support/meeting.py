"""Recordings that several tests share."""

from tests.support.speech import join, speak, write_audio

SIX_CHUNKS = {"chunk_s": 6, "workers": 1}
SENTENCES = [
    f"This is the {number} thing that we should talk about this morning."
    for number in ("first", "second", "third", "fourth", "fifth", "sixth")
]


def six_sentences(vault, path="call.flac"):
    """With the settings `SIX_CHUNKS`, a chunk each."""
    write_audio(vault.path(path), join(*map(speak, SENTENCES), pause_s=2))
    vault.clear_listing()
    return path


def long_talk(decisions, padding=6):
    """Lines for `vtt`, with a decision in about every 500 characters."""
    chat = "Ben: " + "Some people talked about the weather in town {} for a while. " * padding
    return [
        line
        for number in range(decisions)
        for line in (
            f"Ana: We decided to ship quokka model {number + 10}.",
            chat.format(*range(number * padding, (number + 1) * padding)),
        )
    ]

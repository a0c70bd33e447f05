from collections.abc import Iterator

from echo_notes.forgetting.target import Removal, Target


def traces(target: Target) -> Iterator[Removal]:
    yield from ()

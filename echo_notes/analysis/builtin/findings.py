"""A decision, action, risk or question that was found, before it is chosen for the page."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from echo_notes.analysis.builtin.sentences import Sentence


@dataclass(frozen=True, eq=False)
class Finding:
    said: tuple[Sentence, ...]
    """The sentence with the substance first, then any that accepts or confirms it."""
    explicit: bool
    """Said in so many words, and not inferred from a looser cue."""
    owner: str | None = None
    owner_id: str | None = None
    due: str | None = None
    context: Sentence | None = None
    """What "it" is in "let's make it Friday" or "Ana will do it"."""

    @property
    def position(self) -> int:
        return self.said[0].position

    @property
    def terms(self) -> frozenset[str]:
        said = (self.context, *self.said) if self.context else self.said
        return frozenset().union(*(sentence.terms for sentence in said))


def antecedent(
    sentences: Sequence[Sentence], sentence: Sentence, fits: Callable[[str], bool] = bool
) -> Sentence | None:
    """What "that" refers to in "that's decided": the last sentence with content, if it fits."""
    for earlier in reversed(sentences[max(0, sentence.position - 4) : sentence.position]):
        if earlier.terms and fits(earlier.text):
            return earlier
        if len(earlier.terms) > 1:
            break
    return None

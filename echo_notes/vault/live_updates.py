"""Adds speech to a transcript that its user is editing while it grows. No I/O.

The block's seal says how much of the recording the text holds. So a paragraph that is missing
was deleted, unless an editor saved an older copy, whose older seal brings the rest back.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

from echo_notes.core.transcript import Transcript
from echo_notes.core.wording import LABELS
from echo_notes.vault.blocks import sealed_input
from echo_notes.vault.turns import first_lines, lengthened, render_turn


def _any_label(*names: str) -> str:
    openings = (labels[name].partition("{")[0] for labels in LABELS.values() for name in names)
    return f"(?:{'|'.join(re.escape(opening) for opening in openings if opening)})"


_MARK = re.compile(r"live(\d+)")
_QUOTE = r".*(?:\n>.*)*\n*"
_NOTICES = re.compile(
    rf"^<!-- echo-notes-seal:.*\n*(?:>{_QUOTE})*(?:{_any_label('error')}\n\n.*\n*)?", re.MULTILINE
)
_PROVISIONAL = re.compile(rf"^> \[!info\] {_any_label('live_provisional')}{_QUOTE}", re.MULTILINE)


@dataclass(frozen=True)
class LiveUpdate:
    steps: int
    """How many times speech has been added. A step may lengthen or add paragraphs, no more."""
    after: Callable[[int], Transcript]
    """The transcript as it was after that many steps."""
    provisional: str = ""
    """A callout with words that may yet change."""

    @property
    def mark(self) -> str:
        return f"live{self.steps}"

    def apply(
        self, shown: str, now: Transcript, language: str, play_link: Callable[[float], str]
    ) -> str:
        """Add what was said since to the title and turns of `shown`, keeping the user's edits."""
        mark = _MARK.fullmatch(sealed_input(shown) or "")
        assert mark
        before = {utterance.id: utterance for utterance in self.after(int(mark[1])).utterances}
        text = _PROVISIONAL.sub("", _NOTICES.sub("", shown)).strip("\n")
        for position, utterance in enumerate(now.utterances):
            former = before.get(utterance.id)
            if not (added := utterance.words[len(former.words) if former else 0 :]):
                continue
            if former and (longer := lengthened(text, former, utterance)):
                text = longer
                continue
            lines, starts = text.split("\n"), first_lines(text)
            later = (starts[u.id] for u in now.utterances[position + 1 :] if u.id in starts)
            at = next(later, len(lines))
            above, below = "\n".join(lines[:at]).rstrip("\n"), "\n".join(lines[at:])
            unseen = utterance.model_copy(update={"words": added})
            turn = render_turn(now, unseen, language, play_link)
            text = "\n\n".join(filter(None, [above, turn, below]))
        return text


def is_live_draft(body: str) -> bool:
    return bool(_MARK.fullmatch(sealed_input(body) or ""))

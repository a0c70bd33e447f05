"""The tags that a vault uses, which are the only ones that a note's subject gets."""

import re
from collections import Counter
from collections.abc import Iterable

from echo_notes.notes.atomic.draft import NoteDraft
from echo_notes.search.store import Index
from echo_notes.text.lexicon import fold, is_chinese
from echo_notes.text.terms import stem
from echo_notes.text.words import split_words

MOST_TAGS = 12
_MOST_OFFERED = 200
_SOURCE_TAG = re.compile(r"(.+)/source/(?:conversation|file|article|clipboard|selection)")


class Tags:
    def __init__(self, index: Index, with_private: bool) -> None:
        lists = index.column("SELECT tags FROM files WHERE ? OR NOT private", with_private)
        used = [tag for tag, _ in Counter(" ".join(lists).split()).most_common()]
        # The plugin's user may have chosen another prefix.
        self._prefix = next((m[1] for m in map(_SOURCE_TAG.fullmatch, used) if m), "amem")
        own = f"{self._prefix}/source/", f"{self._prefix}/category/", "echo-notes"
        self._known = {
            tag: _stems(tag.rpartition("/")[2])
            for tag in used
            if tag != self._prefix and not tag.startswith(own) and any(map(str.isalpha, tag))
        }

    def named_in(self, text: str) -> list[str]:
        """Find the tags whose last part the text holds, in any inflection. Most used first."""
        folded, stems = fold(text), _stems(text)

        def is_named(tag: str, own: str) -> bool:
            if is_chinese(last := fold(tag.rpartition("/")[2])):
                return len(last) > 1 and last in folded
            return bool(own.strip()) and own in stems

        return [tag for tag, own in self._known.items() if is_named(tag, own)]

    def offered(self, text: str) -> list[str]:
        return list(dict.fromkeys([*self.named_in(text), *self._known]))[:_MOST_OFFERED]

    def known(self, tags: Iterable[str]) -> list[str]:
        written = (tag.lstrip("#").casefold() for tag in tags)
        return [tag for tag in dict.fromkeys(written) if tag in self._known]

    def of(self, draft: NoteDraft, source_type: str) -> list[str]:
        category = "-".join(re.findall(r"[^\W_]+", draft.category.casefold()))[:40].strip("-")
        own = "", f"/source/{source_type}", f"/category/{category or 'general'}"
        subjects = self.known(draft.tags) or self.named_in(f"{draft.title}\n{draft.content}")
        return [*(self._prefix + tag for tag in own), *subjects][:MOST_TAGS]


def _stems(text: str) -> str:
    words = (word for word in split_words(fold(text)) if not is_chinese(word))
    return f" {' '.join(map(stem, words))} "

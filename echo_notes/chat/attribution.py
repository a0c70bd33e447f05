"""Cites for the embedded model, which mostly gives no source or the wrong one."""

import re
from collections.abc import Callable

from echo_notes.search.citations import NumberedSources
from echo_notes.search.claims import check_cited
from echo_notes.text.lexicon import has
from echo_notes.text.terms import terms

_MARK = r" ?[\[【]S?\d{1,6}(?: ?[,，、] ?S?\d{1,6})*[\]】]"
# Words that would dangle once the mark that they lead to has moved to the sentence's end.
_LEAD = r"(?i:,? ?\b(?:as \w+ in|according to|based on)(?: sources?)?)"
_MARK_WITH_LEAD = re.compile(
    rf"根据(?:{_MARK})+(?:的\w{{2}})?[，,]?|{_LEAD}(?:{_MARK})+(?=[.,])|{_MARK}"
)
# A sentence is whole once something other than a mark has begun after it.
_SENTENCE = re.compile(
    rf"\s*\S.*?(?:[.!?](?=[\s\[])|[。！？]|(?=\n))(?>(?:{_MARK})*)(?=\s*[^\s\[【])"
)
_ABOUT_THE_SOURCES = re.compile(r"(?i)\b(?:sources?|notes?|mention|specif)|来源|笔记|资料|提[到及]")
_FEWEST_TERMS = 3


def declines(sentence: str) -> bool:
    """Whether it says that the sources hold no answer."""
    return has("negation", sentence) and bool(_ABOUT_THE_SOURCES.search(sentence))


class Attribution:
    """Passes a reply on sentence by sentence, each with the mark of a source that bears it out.

    A sentence on the sources' subject that none bears out gets the mark `unfounded`. One that
    fails `is_allowed` is left out.
    """

    def __init__(
        self,
        sources: NumberedSources,
        marks: dict[str, str],
        hear: Callable[[str], None],
        unfounded: str = "",
        is_allowed: Callable[[str], bool] = lambda _: True,
    ) -> None:
        self._sources, self._marks, self._hear, self._unfounded = sources, marks, hear, unfounded
        self._terms = terms(" ".join(turn.text for turn in sources.turns.values()))
        self._is_allowed, self._held, self.text = is_allowed, "", ""

    def add(self, piece: str) -> None:
        self._held += piece
        while found := _SENTENCE.match(self._held):
            self._held = self._held[found.end() :]
            self._pass_on(found[0])

    def finish(self) -> None:
        held, self._held = self._held.rstrip(), ""
        if held:
            self._pass_on(held)

    def _pass_on(self, sentence: str) -> None:
        sentence = sentence if self.text else sentence.lstrip()
        if not self._is_allowed(_MARK_WITH_LEAD.sub("", sentence).strip()):
            return
        is_code = "`" in sentence or self.text.count("```") % 2
        sentence = sentence if is_code else self._cited(sentence)
        self.text += sentence
        self._hear(sentence)

    def _cited(self, sentence: str) -> str:
        bare = _MARK_WITH_LEAD.sub("", sentence)
        bare = re.sub(r"^, (.)", lambda first: first[1].upper(), bare)
        if len(own := terms(bare)) < 2 or bare.endswith((":", "：", "?", "？")):
            return bare
        if declines(bare):
            return bare
        named = re.findall(r"\d+", "".join(re.findall(_MARK, sentence)))
        given = [number for number, mark in self._marks.items() if mark.strip("[S]") in named]
        others = self._marks if len(own) >= _FEWEST_TERMS else ()
        for numbers in [*([number] for number in [*given, *others]), given]:
            claim = check_cited(self._sources, bare, numbers) if numbers else None
            # Across languages only figures are compared, which proves nothing of a guess.
            if claim and not claim.doubts and (not claim.translated or numbers[0] in given):
                return f"{bare} {''.join(self._marks[number] for number in numbers)}"
        is_claim = len(own & self._terms) >= _FEWEST_TERMS and not has("negation", bare)
        if self._unfounded and (given or is_claim):
            return f"{bare} {''.join(self._marks[number] for number in given) or self._unfounded}"
        return bare

"""Finds the speech behind a line that a model wrote, and says what that speech does not bear out.

A real quote does not prove the line beside it, so the quote only says where to look.
"""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable

from echo_notes.analysis.builtin import acts
from echo_notes.analysis.builtin.assignments import addressee, assignee, trailing_addressee
from echo_notes.analysis.builtin.lexicon import fold, has
from echo_notes.analysis.builtin.sentences import Sentence, read_sentences, replies
from echo_notes.analysis.builtin.terms import find_terms, terms
from echo_notes.analysis.figures import figures
from echo_notes.analysis.minutes import Doubt, Kind, Line
from echo_notes.evidence import Quotes
from echo_notes.transcript import Transcript

MIN_COVERAGE = 0.55
"""The share of a line's terms, weighted by rarity, that the cited speech must hold."""
_REACH = 2
_CANDIDATES = 6
_POINT_KINDS = ("decisions", "actions", "risks", "questions")
# The words in which minutes report speech. Nobody needs to have said them.
_REPORTING = terms(
    "decided decision agreed agreement discussed discussion proposed suggested noted raised said "
    "asked confirmed mentioned reported concern risk question action task team meeting group "
    "responsible owner due remains unclear whether "
    "决定 同意 讨论 提出 建议 确认 负责 会议 团队 风险"
)
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]+")
_JOINED = re.compile(r"\s*(?:[,，、/&;和与及]|\band\b)\s*")
_GROUP = {"we", "team", "the team", "everyone", "all", "我们", "大家", "团队", "全员"}


class Support:
    def __init__(self, transcript: Transcript) -> None:
        self._transcript, self._quotes = transcript, Quotes(transcript)
        self._sentences = read_sentences(transcript)
        self._names = terms(" ".join(transcript.speakers.values()))
        self._holding: dict[str, list[Sentence]] = defaultdict(list)
        self._in_utterance: dict[str, list[Sentence]] = defaultdict(list)
        for sentence in self._sentences:
            for term in sentence.terms:
                self._holding[term].append(sentence)
            for span in sentence.spans:
                self._in_utterance[span.utterance.id].append(sentence)

    def line(self, text: str, quote: str, owner: str, due: str, kind: Kind | None) -> Line:
        """The line with the evidence that leaves the fewest doubts."""
        wanted = terms(text) - _REPORTING - self._names or terms(text)
        wanted -= {term for term in wanted if figures(term)}
        anchors = dict.fromkeys([*self._quoted(quote), *self._best(wanted)])
        passages = [self._passage(anchor, wanted, f"{text} {due}", kind) for anchor in anchors]
        tried = [
            (self._doubts(cited, wanted, text, owner, due, kind), -coverage, cited)
            for cited in passages
            if (coverage := self._coverage(wanted, cited)) >= MIN_COVERAGE
        ]
        if not tried:
            return Line(
                text=text, evidence=(), owner=owner or None, due=due or None, doubts=("words",)
            )
        doubts, _, cited = min(tried, key=lambda each: (len(each[0]), each[1], len(each[2])))
        in_order = sorted(cited, key=lambda sentence: sentence.position)
        return Line(
            text=text,
            evidence=sum((sentence.evidence(self._transcript) for sentence in in_order), ()),
            owner=owner or None,
            owner_id=None if "owner" in doubts else self._speaker_id(owner),
            due=due or None,
            doubts=doubts,
        )

    def _quoted(self, quote: str) -> list[Sentence]:
        if not (found := self._quotes.locate(quote)):
            return []
        said = self._in_utterance[found.utterance_id]
        return sorted(said, key=lambda sentence: -len(sentence.terms & terms(found.quote)))[:1]

    def _weight(self, found: Iterable[str]) -> float:
        # Capped, so that one word of the model's own does not outweigh all that was said.
        rarities = (
            len(self._sentences) / (len(self._holding.get(term, ())) or 1) for term in found
        )
        return sum(min(3.0, math.log(1 + rarity)) for rarity in rarities)

    def _best(self, wanted: frozenset[str]) -> list[Sentence]:
        sharing = {sentence for term in wanted for sentence in self._holding.get(term, ())}
        ranked = sorted(sharing, key=lambda s: (-self._weight(s.terms & wanted), s.position))
        return ranked[:_CANDIDATES]

    def _coverage(self, wanted: frozenset[str], cited: list[Sentence]) -> float:
        said = frozenset().union(*(sentence.terms for sentence in cited))
        return self._weight(wanted & said) / (self._weight(wanted) or 1)

    def _around(self, sentence: Sentence) -> list[Sentence]:
        return self._sentences[max(0, sentence.position - _REACH) : sentence.position + _REACH + 1]

    def _passage(
        self, anchor: Sentence, wanted: frozenset[str], text: str, kind: Kind | None
    ) -> list[Sentence]:
        """The anchor, then the sentences that add most. Only an overview may draw on far ones."""
        cited, numbers = [anchor], figures(text)
        for _ in range(3):
            missing = wanted.difference(*(sentence.terms for sentence in cited))
            numbers = numbers.difference(*(figures(s.text, generous=True) for s in cited))
            near = [other for sentence in cited for other in self._around(sentence)]
            far = [] if kind in _POINT_KINDS else self._best(missing)
            # One shared word in a far sentence is chance.
            pool = near + [sentence for sentence in far if len(sentence.terms & missing) > 1]
            gains = {
                s: self._weight(s.terms & missing)
                + 3 * len(numbers & figures(s.text, generous=True))
                for s in pool
            }
            if not gains[best := max(gains, key=gains.__getitem__)]:
                break
            cited.append(best)
        return cited

    def _doubts(
        self,
        cited: list[Sentence],
        wanted: frozenset[str],
        text: str,
        owner: str,
        due: str,
        kind: Kind | None,
    ) -> tuple[Doubt, ...]:
        said = " ".join(sentence.text for sentence in cited)
        numbers, main = (
            figures(said, generous=True),
            max(cited, key=lambda s: len(s.terms & wanted)),
        )
        names = terms(" ".join(_NAME.findall(text))) - self._names - _REPORTING
        actor = owner or (assignee(text) if kind == "actions" else None)
        failed: dict[Doubt, object] = {
            "words": any(name not in self._holding and not figures(name) for name in names),
            "figure": figures(text) - numbers,
            "due": due and not _is_said(due, said),
            "owner": actor and not all(self._is_owner(n, cited) for n in _JOINED.split(actor) if n),
            "decision": kind == "decisions" and not self._is_settled(main),
            "action": kind == "actions" and not self._is_taken_on(main),
            "denial": kind != "questions" and all(_contradicts(text, s) for s in (main.text, said)),
        }
        return tuple(doubt for doubt, found in failed.items() if found)

    def _speaker_id(self, name: str) -> str | None:
        speakers = self._transcript.speakers.items()
        alike = [id for id, known in speakers if fold(name) in (fold(known), *fold(known).split())]
        return alike[0] if len(alike) == 1 else None

    def _is_owner(self, name: str, cited: list[Sentence]) -> bool:
        """Named in the cited speech, or the speaker who offered or agreed there."""
        named = re.compile(rf"(?<![a-z]){re.escape(fold(name))}(?![a-z])")
        speaker_id = self._speaker_id(name)
        for sentence in cited:
            text = sentence.text
            given_to = addressee(text) or trailing_addressee(text) or assignee(text)
            if named.search(fold(text)) or (given_to and fold(given_to) in fold(name).split()):
                return True
            if fold(name) in _GROUP and not given_to and not acts.is_commitment(text):
                return True
            if speaker_id and sentence.speaker_id == speaker_id:
                if not given_to and not acts.is_request(text) and not acts.is_question(text):
                    return True
            elif speaker_id and not given_to and not acts.is_commitment(text):
                answers = (
                    r for r in replies(self._sentences, sentence) if r.speaker_id == speaker_id
                )
                if any(acts.is_assent(r.text) or acts.is_commitment(r.text) for r in answers):
                    return True
        return False

    def _is_settled(self, sentence: Sentence) -> bool:
        if acts.is_decision(sentence.text):
            return True
        return self._stands(sentence, acts.is_plan, (acts.is_agreement, acts.is_decision))

    def _is_taken_on(self, sentence: Sentence) -> bool:
        def is_work(text: str) -> bool:
            tests = acts.is_commitment, acts.is_request, acts.is_task, acts.is_need, assignee
            return any(test(text) for test in tests)

        return self._stands(sentence, is_work, (is_work, acts.is_agreement))

    def _stands(
        self,
        sentence: Sentence,
        says_so: Callable[[str], bool],
        confirms: tuple[Callable[[str], bool], ...],
    ) -> bool:
        """Whether it says so itself or a reply confirms it, before anyone turns it down."""
        for reply in replies(self._sentences, sentence):
            if acts.is_rejection(reply.text) or has("refusal", reply.text):
                return False
            if any(test(reply.text) for test in confirms):
                return True
            if acts.is_proposal(reply.text):
                break  # what follows answers that
        return says_so(sentence.text)


def _is_said(due: str, said: str) -> bool:
    dates = figures(due)
    words = {term for term in terms(due) if not figures(term, generous=True)}
    if dates:
        return dates <= figures(said, generous=True)
    return fold(due) in fold(said) or (bool(words) and words <= terms(said))


def _contradicts(line: str, said: str) -> bool:
    """Whether one denies a term that they share, while the other denies nothing."""
    shared = terms(line) & terms(said)
    return any(
        term.stem in shared and not acts.is_affirmed(one, term.start)
        for one, other in ((line, said), (said, line))
        if not has("denial", other) and not _LACK.search(other)
        for term in find_terms(one)
    )


_LACK = re.compile(
    r"(?i)\b(?:un|non-|dis|cancel|drop|reject|avoid|lack|without|stop)|[无未缺]|取消|放弃|拒绝"
)

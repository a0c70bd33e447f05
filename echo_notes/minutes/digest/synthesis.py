"""Makes one digest of the stretches' lines: without repeats, with a title and a summary."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from echo_notes.core.lines import Line
from echo_notes.minutes.digest.checks import Checks
from echo_notes.minutes.digest.queries import prompts, spoken_language
from echo_notes.models.llm.client import ChatModel
from echo_notes.models.llm.windows import fitting
from echo_notes.text.figures import figures
from echo_notes.text.lexicon import find, has
from echo_notes.text.terms import overlap

Notes = dict[str, tuple[Line, ...]]

_SAME, _RELATED, _SUMMARISED = 0.75, 0.5, 0.7
# How many earlier lines one is compared with. It keeps the work linear.
_COMPARED = 100
_SUMMED_UP, _NOTES_BYTES, _TITLE_WORDS = 4, 1500, 9


class Synthesis(BaseModel, frozen=True):
    title: str
    notes: Notes
    trace_ids: tuple[str, ...] = ()


@dataclass(frozen=True)
class Synthesiser:
    model: ChatModel
    checks: Checks

    def synthesise(self, found: Mapping[str, Sequence[Line]]) -> Synthesis:
        """`found` holds the lines in the order of the meeting. Own sections may come alone."""
        notes = {key: self._merged(key, lines) for key, lines in found.items()}
        if "topics" not in notes or not any(notes.values()):
            return Synthesis(title="", notes=notes)
        own = prompts(spoken_language(self.checks.sentences))["synthesis"]
        notes["decisions"] = self._standing(notes["decisions"])
        notes["facts"] = self._standing(self._beside(notes["facts"], notes["decisions"]))
        notes["decisions"] = self._beside(notes["decisions"], notes["actions"])
        notes["questions"] = self._beside(notes["questions"], notes["decisions"], _RELATED)
        decisions = [line for line in notes["decisions"] if not line.doubts]
        sources = [*decisions, *notes["topics"]]
        if not sources:
            return Synthesis(title="", notes=notes)
        most_bytes = min(_NOTES_BYTES * self.model.scale, self.model.room(own["instructions"]) // 2)
        topics = [line.text for line in notes["topics"]]
        if sum(len(row.encode()) for row in topics) > most_bytes:
            topics = [line.topic or line.text for line in notes["topics"]]
        rows = [own["decided"], *_spread([line.text for line in decisions], most_bytes)]
        rows = [*(rows if decisions else ()), own["discussed"], *_spread(topics, most_bytes)]
        material = own["material"].format(text="\n".join(rows))
        with self.model.interview(own["instructions"], material) as interview:
            key = "summary" if decisions else "undecided"
            openings = own[f"{key}_openings"]
            drafted = interview.begun_lines(own[key].format(*openings), openings[: len(sources)])
            title = self._title(interview.phrase(own["title"], own["title_label"]), sources)
        summary = [line for text in drafted if (line := self._summary_line(text, sources))]
        fallback = [line.model_copy(update={"topic": None}) for line in sources[:2]]
        notes["summary"] = self._merged("summary", summary or fallback)
        return Synthesis(title=title, notes=notes, trace_ids=tuple(interview.trace_ids[:1]))

    def _likeness(self, first: Line, second: Line) -> float:
        return overlap(*(self.checks.support.matter(line.text) for line in (first, second)))

    def _merged(self, key: str, lines: Sequence[Line]) -> tuple[Line, ...]:
        """Of two that say the same, the later stays, unless the earlier is surer or more exact."""
        kept: list[Line] = []
        for line in lines:
            same = [old for old in kept[-_COMPARED:] if self._repeats(key, old, line)]
            if line.doubts and any(not old.doubts for old in same):
                continue
            for old in same:
                kept.remove(old)
                if not old.doubts and figures(old.text) > figures(line.text):
                    line = old
                if old.due and not line.due:
                    evidence = tuple(dict.fromkeys([*line.evidence, *old.evidence]))
                    dates = {"due": old.due, "due_date": old.due_date, "evidence": evidence}
                    line = line.model_copy(update=dates)
            kept.append(line)
        return tuple(kept)

    def _repeats(self, key: str, old: Line, new: Line) -> bool:
        fewer, more = sorted([figures(old.text), figures(new.text)], key=len)
        if not fewer <= more:
            return False
        if key == "actions":
            owners = {line.owner_id or line.owner for line in (old, new) if not line.doubts}
            least = _RELATED if old.evidence[0] == new.evidence[0] else _SAME
            return len(owners - {None}) < 2 and self._likeness(old, new) >= least
        first, second = (self.checks.support.matter(line.text) for line in (old, new))
        shared = len(first & second)
        is_alike = shared >= _SAME * (min if shared > 3 else max)(len(first), len(second))
        return is_alike and _sense(old) == _sense(new)

    def _beside(
        self, lines: Sequence[Line], others: Sequence[Line], least: float = _SAME
    ) -> tuple[Line, ...]:
        """Those that `others` do not say already."""
        sure = [other for other in others if not other.doubts][-_COMPARED:]

        def repeats(line: Line, other: Line) -> bool:
            shares_quote = other.evidence[0] in line.evidence
            return self._likeness(line, other) >= (_RELATED if shares_quote else least)

        return tuple(own for own in lines if not any(repeats(own, other) for other in sure))

    def _standing(self, lines: Sequence[Line]) -> tuple[Line, ...]:
        """Without those that a later one overrides."""
        kept: list[Line] = []
        for line in sorted(lines, key=lambda line: max(said.start_s for said in line.evidence)):
            recent = kept[-_COMPARED:]
            kept[-_COMPARED:] = [old for old in recent if not self._overrides(line, old)]
            kept.append(line)
        return tuple(kept)

    def _overrides(self, new: Line, old: Line) -> bool:
        """It is on the same matter, and is a change of mind, the opposite, or another figure."""
        if new.doubts and not old.doubts:
            return False
        first, second = (self.checks.support.matter(line.text) for line in (old, new))
        if any(has("revision", said.quote) for said in new.evidence):
            return overlap(first, second) >= _RELATED
        is_same_matter = len(first & second) >= _SAME * max(len(first), len(second), 1)
        return is_same_matter and (_sense(old) != _sense(new) or _differ(old, new))

    def _title(self, title: str, sources: Sequence[Line]) -> str:
        """If it has a word that nobody said, the heading nearest to all the notes serves."""
        matter = self.checks.support.matter
        said = " ".join(f"{line.topic or ''} {line.text}" for line in sources)
        title = title.partition(", ")[0] if len(title.split()) > _TITLE_WORDS else title
        wanted, known = matter(title), matter(said)
        unsaid = (wanted - known).difference(*(own.terms for own in self.checks.sentences))
        # Chinese is cut into terms too roughly for that test.
        is_invented = any(term.isascii() for term in unsaid)
        if wanted & known and not is_invented and figures(title) <= figures(said, generous=True):
            return title
        uses = Counter(term for line in sources for term in matter(line.text))
        headings = [line.topic for line in sources if line.topic]
        return max(headings, key=lambda own: sum(uses[term] for term in matter(own)), default="")

    def _summary_line(self, text: str, sources: Sequence[Line]) -> Line | None:
        """It cites what the notes that it sums up cite."""
        matter = self.checks.support.matter
        wanted = missing = matter(text)
        used: list[Line] = []
        for _ in range(_SUMMED_UP):
            best = max(sources, key=lambda line: len(matter(f"{line.topic} {line.text}") & missing))
            if len(more := matter(f"{best.topic} {best.text}") & missing) < min(2, len(wanted)):
                break
            used, missing = [*used, best], missing - more
        said = " ".join(f"{line.topic} {line.text}" for line in used)
        known = matter(" ".join(f"{line.topic} {line.text}" for line in sources))
        if not used or len(wanted & known) < _SUMMARISED * len(wanted):
            return None
        if figures(text) - figures(said, generous=True):
            return None
        if has("claims_decision", text) and all(line.topic for line in used):
            return None
        if len(used) == 1 and has("denial", text) != _sense(used[0]):
            return None
        evidence = (said for line in used for said in line.evidence[:1])
        return Line(text=text, evidence=tuple(dict.fromkeys(evidence)))


def _sense(line: Line) -> bool:
    return has("denial", line.text)


def _differ(old: Line, new: Line) -> bool:
    """In an amount or a day. "Ship model 10" and "Ship model 11" are two matters."""
    subjects, values = zip(*(_halves(line.text) for line in (old, new)), strict=True)
    if not all(has("quantity", value) for value in values):
        return False
    return figures(subjects[0]) == figures(subjects[1]) and figures(values[0]) != figures(values[1])


def _halves(text: str) -> tuple[str, str]:
    cut = next((verb.start() for verb in find("predicate", text)), 0)
    return text[:cut], text[cut:]


def _spread(rows: Sequence[str], most_bytes: int) -> Iterator[str]:
    """As many as fit, taken evenly from the whole meeting."""
    step = sum(len(row.encode()) + 1 for row in rows) // most_bytes + 1
    return fitting(rows[::step], most_bytes)

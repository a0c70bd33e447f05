"""Makes one digest of the stretches' lines: without repeats, with a title and a summary."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from pydantic import BaseModel

from echo_notes.core.lines import Line
from echo_notes.minutes.digest.checks import DraftChecker
from echo_notes.minutes.digest.queries import prompts, spoken_language
from echo_notes.models.llm.client import ChatModel
from echo_notes.models.llm.windows import fitting
from echo_notes.text.figures import figures, has_figures_of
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
    checks: DraftChecker

    def synthesise(self, found: Mapping[str, Sequence[Line]]) -> Synthesis:
        """Merge the lines, which are in order of time. With topics, add a title and a summary."""
        notes = {key: self._merged(key, lines) for key, lines in found.items()}
        if "topics" not in notes or not any(notes.values()):
            return Synthesis(title="", notes=notes)
        own = prompts(spoken_language(self.checks.sentences))["synthesis"]
        notes["decisions"] = self._without_overridden(notes["decisions"])
        notes["facts"] = self._without_overridden(self._not_in(notes["facts"], notes["decisions"]))
        notes["decisions"] = self._not_in(notes["decisions"], notes["actions"])
        notes["questions"] = self._not_in(notes["questions"], notes["decisions"], _RELATED)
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
        return overlap(*(self.checks.support.key_terms(line.text) for line in (first, second)))

    def _merged(self, key: str, lines: Sequence[Line]) -> tuple[Line, ...]:
        """Merge repeats. The later line stays, unless the earlier is surer or more exact."""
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
        first, second = (self.checks.support.key_terms(line.text) for line in (old, new))
        shared = len(first & second)
        is_alike = shared >= _SAME * (min if shared > 3 else max)(len(first), len(second))
        return is_alike and _is_denial(old) == _is_denial(new)

    def _not_in(
        self, lines: Sequence[Line], others: Sequence[Line], least: float = _SAME
    ) -> tuple[Line, ...]:
        """The lines that `others` do not say already."""
        sure = [other for other in others if not other.doubts][-_COMPARED:]

        def repeats(line: Line, other: Line) -> bool:
            shares_quote = other.evidence[0] in line.evidence
            return self._likeness(line, other) >= (_RELATED if shares_quote else least)

        return tuple(own for own in lines if not any(repeats(own, other) for other in sure))

    def _without_overridden(self, lines: Sequence[Line]) -> tuple[Line, ...]:
        kept: list[Line] = []
        for line in sorted(lines, key=lambda line: max(said.start_s for said in line.evidence)):
            recent = kept[-_COMPARED:]
            kept[-_COMPARED:] = [old for old in recent if not self._overrides(line, old)]
            kept.append(line)
        return tuple(kept)

    def _overrides(self, new: Line, old: Line) -> bool:
        """Whether `new` revises or denies `old`, or gives another figure for the same thing."""
        if new.doubts and not old.doubts:
            return False
        first, second = (self.checks.support.key_terms(line.text) for line in (old, new))
        if any(has("revision", said.quote) for said in new.evidence):
            return overlap(first, second) >= _RELATED
        is_same_matter = len(first & second) >= _SAME * max(len(first), len(second), 1)
        return is_same_matter and (_is_denial(old) != _is_denial(new) or _differ_in_value(old, new))

    def _title(self, title: str, sources: Sequence[Line]) -> str:
        """The model's title or, if it has a word that nobody said, the most central heading."""
        key_terms = self.checks.support.key_terms
        said = " ".join(f"{line.topic or ''} {line.text}" for line in sources)
        title = title.partition(", ")[0] if len(title.split()) > _TITLE_WORDS else title
        wanted, known = key_terms(title), key_terms(said)
        unsaid = (wanted - known).difference(*(own.terms for own in self.checks.sentences))
        # Chinese is cut into terms too roughly for that test.
        is_invented = any(term.isascii() for term in unsaid)
        if wanted & known and not is_invented and has_figures_of(said, title):
            return title
        uses = Counter(term for line in sources for term in key_terms(line.text))
        headings = [line.topic for line in sources if line.topic]
        return max(headings, key=lambda own: sum(uses[term] for term in key_terms(own)), default="")

    def _summary_line(self, text: str, sources: Sequence[Line]) -> Line | None:
        """A summary sentence with the evidence of the lines that it sums up, if they support it."""
        key_terms = self.checks.support.key_terms
        wanted = missing = key_terms(text)
        used: list[Line] = []
        for _ in range(_SUMMED_UP):
            best = max(
                sources, key=lambda line: len(key_terms(f"{line.topic} {line.text}") & missing)
            )
            if len(more := key_terms(f"{best.topic} {best.text}") & missing) < min(2, len(wanted)):
                break
            used, missing = [*used, best], missing - more
        said = " ".join(f"{line.topic} {line.text}" for line in used)
        known = key_terms(" ".join(f"{line.topic} {line.text}" for line in sources))
        if not used or len(wanted & known) < _SUMMARISED * len(wanted):
            return None
        if not has_figures_of(said, text):
            return None
        if has("claims_decision", text) and all(line.topic for line in used):
            return None
        if len(used) == 1 and has("denial", text) != _is_denial(used[0]):
            return None
        evidence = (said for line in used for said in line.evidence[:1])
        return Line(text=text, evidence=tuple(dict.fromkeys(evidence)))


def _is_denial(line: Line) -> bool:
    return has("denial", line.text)


def _differ_in_value(old: Line, new: Line) -> bool:
    """Whether one subject gets two amounts or days. "Model 10" and "11" are two subjects."""
    subjects, values = zip(*(_subject_and_value(line.text) for line in (old, new)), strict=True)
    if not all(has("quantity", value) for value in values):
        return False
    return figures(subjects[0]) == figures(subjects[1]) and figures(values[0]) != figures(values[1])


def _subject_and_value(text: str) -> tuple[str, str]:
    cut = next((verb.start() for verb in find("predicate", text)), 0)
    return text[:cut], text[cut:]


def _spread(rows: Sequence[str], most_bytes: int) -> Iterator[str]:
    """As many rows as fit, taken evenly from the whole meeting."""
    step = sum(len(row.encode()) + 1 for row in rows) // most_bytes + 1
    return fitting(rows[::step], most_bytes)


def translated(model: ChatModel, synthesis: Synthesis, language: str) -> Synthesis:
    """Put the lines into the language that the user set. Quotes stay as they were said."""
    own = prompts("en")["translation"]
    name = own["languages"].get(language, own["other"].format(code=language))

    def translate(text: str) -> str:
        """The translation, or the text itself if the model changes a figure."""
        with model.interview(own["instructions"], "") as interview:
            question = own["question"].format(language=name, text=text)
            new = "".join(interview.lines(question, 1, or_none=False))
        return new if new and has_figures_of(text, new) else text

    def line(old: Line) -> Line:
        topic = old.topic and new[old.topic].rstrip(".。")
        return old.model_copy(update={"text": new[old.text], "topic": topic})

    lines = [line for lines in synthesis.notes.values() for line in lines]
    texts = [synthesis.title, *(text for line in lines for text in (line.text, line.topic))]
    old = list(dict.fromkeys(filter(None, texts)))
    with ThreadPoolExecutor(model.interviews_at_once) as pool:
        new = dict(zip(old, pool.map(translate, old), strict=True))
    notes = {key: tuple(map(line, lines)) for key, lines in synthesis.notes.items()}
    title = new.get(synthesis.title, "").rstrip(".。")
    return synthesis.model_copy(update={"title": title, "notes": notes})
